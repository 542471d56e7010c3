"""Bambi models, against Bambi's own `fit`."""

import arviz as az
import numpy as np
import pandas as pd
import pytest

import bayesbench as bb
from bayesbench.model.from_bambi import source_of

bambi = pytest.importorskip("bambi")
models = pytest.importorskip("tests.formulas.models")
pytestmark = pytest.mark.filterwarnings("ignore::FutureWarning", "ignore:The intercept is omitted")


def assert_alike(ours, theirs):
    assert sorted(ours.index) == sorted(theirs.index)
    errors = (ours - theirs)[["mean", "sd"]].abs().div(theirs["sd"], axis=0)
    assert errors.max(axis=None) < 0.1, errors


def table_of(tree, **options):
    return az.summary(tree, kind="stats", round_to="none", **options)


@pytest.fixture(scope="module")
def grouped():
    spec = bambi.Model("y ~ x + (1|g)", models.data())
    fit = bb.approximate(spec)
    return spec, fit, models.by_nuts(spec, 3000)


def test_the_intercept_and_the_predictions_are_bambis_own(grouped):
    spec, fit, theirs = grouped
    assert fit.trusted, fit.reason
    assert_alike(fit.summary(), table_of(theirs))
    ours = bb.sample(spec)
    assert_alike(table_of(ours), table_of(theirs))
    new = pd.DataFrame({"x": [0, 36, 44], "g": ["g0", "g3", "g7"]})
    predicted = (spec.predict(tree, data=new, inplace=False) for tree in (ours, theirs))
    assert_alike(*(table_of(tree, var_names="mu") for tree in predicted))


def test_loo_is_that_of_nuts(grouped):
    spec, fit, theirs = grouped
    trees = {
        "ours": fit.to_datatree(log_likelihood=True),
        "theirs": spec.compute_log_likelihood(theirs, inplace=False),
    }
    found, wanted = (az.loo(tree, pointwise=True) for tree in trees.values())
    assert found.elpd == pytest.approx(wanted.elpd, abs=0.3)
    np.testing.assert_allclose(found.elpd_i, wanted.elpd_i, atol=0.08)
    assert az.compare(trees)["elpd_diff"].abs().max() <= 0.3


def test_the_model_inside_gets_a_warning(grouped):
    with pytest.warns(bb.BayesBenchWarning, match="Pass the Bambi model"):
        source_of(grouped[0].backend.model)


@pytest.mark.parametrize("name", models.FORMULAS)
def test_families_and_terms(name):
    spec = models.model(name)
    fit = bb.approximate(spec)
    assert fit.trusted, fit.reason
    assert_alike(fit.summary(), pd.read_csv(models.RECORDED, index_col=[0, 1]).loc[name])
    assert fit.evidence_trusted == (name != "ordinal")
    tree = fit.to_datatree(5, 2)
    spec.predict(tree, kind="response")
    assert tree["posterior_predictive"].sizes == {"chain": 2, "draw": 5, "__obs__": 120}


def test_new_priors_are_taken_up():
    spec = bambi.Model("y ~ 1", models.data())
    bb.approximate(spec, "laplace")
    spec.set_priors({"Intercept": bambi.Prior("Normal", mu=-7, sigma=1e-3)})
    mean = bb.approximate(spec, "laplace").summary().loc["Intercept", "mean"]
    assert mean == pytest.approx(-7, abs=1e-3)
