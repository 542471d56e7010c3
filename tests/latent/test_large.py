import numpy as np
import pymc as pm
import pytest
from scipy import special

import bayesbench as bb
from bayesbench.cases.large import counts
from bayesbench.nested import inner

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def truth():
    return counts.exact(length=1100)


@pytest.mark.parametrize("elements", [inner.BATCH_ELEMENTS, 1], ids=["together", "one by one"])
def test_counts_over_a_long_chain_match_the_grid_filter(truth, elements, monkeypatch):
    """In a far longer chain, memory allows the draws of only one outer point at a time."""
    monkeypatch.setattr(inner, "BATCH_ELEMENTS", elements)
    fit = bb.approximate(
        counts.model(length=1100), "nested", tolerance=0.02, variables=counts.VARIABLES
    )
    found = fit.summary().loc[list(truth["mean"])]
    mean, sd = (np.array(list(truth[column].values())) for column in ("mean", "sd"))
    assert fit.trusted, fit.reason
    assert np.abs((found["mean"] - mean) / sd).max() < 0.05
    assert np.abs(found["sd"] / sd - 1).max() < 0.05


@pytest.mark.long
def test_rare_binary_outcomes_with_a_large_variance_are_doubted():
    rng, people, items = np.random.default_rng(0), 1200, 30
    person, item = np.repeat(np.arange(people), 2), rng.integers(items, size=2 * people)
    logits = -5 + rng.normal(0, 4, people)[person] + rng.normal(0, 1, items)[item]
    with pm.Model() as model:
        u = pm.Normal("u", 0, pm.HalfNormal("sd", 5), shape=people)
        v = pm.Normal("v", shape=items)
        y = rng.random(len(logits)) < special.expit(logits)
        pm.Bernoulli("y", logit_p=pm.Normal("base", 0, 5) + u[person] + v[item], observed=y)
    fit = bb.approximate(model, "nested", max_evaluations=50_000)
    assert fit.diagnostics["sparse"]
    assert "inner_error" in [doubt.code for doubt in fit.doubts]
