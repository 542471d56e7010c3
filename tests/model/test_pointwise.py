"""The log likelihood of each observation, against SciPy's."""

import numpy as np
import pymc as pm
import pytest
from scipy import stats

from bayesbench.graphs.function import Function
from bayesbench.model.pointwise import log_likelihood_of


@pytest.mark.slow
def test_jax_takes_many_draws_at_once(monkeypatch):
    counts, rng = np.arange(70), np.random.default_rng(0)
    with pm.Model() as model:
        rate = pm.Gamma("rate", 2, 1, shape=2)[pm.Bernoulli("label", 0.5)]
        pm.NegativeBinomial("seen", rate, pm.Gamma("size", 5, 1), observed=pm.Data("y", counts))
    rates, size = rng.gamma(20, size=(2, 300, 2)), rng.gamma(5, size=(2, 300))
    label = rng.integers(2, size=(2, 300))
    size[1, 7] = np.nan
    calls, call = [], Function.__call__
    monkeypatch.setattr(Function, "__call__", lambda *given: calls.append(1) or call(*given))
    found = log_likelihood_of(model)({"rate": rates, "label": label, "size": size})["seen"]
    mean, size = np.take_along_axis(rates, label[..., None], 2), size[..., None]
    expected = stats.nbinom.logpmf(counts, size, size / (size + mean))
    usual = np.isfinite(expected)
    np.testing.assert_allclose(found[usual], expected[usual], rtol=1e-11)
    assert not np.isfinite(found[~usual]).any()
    assert len(calls) <= 2
