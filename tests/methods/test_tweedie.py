import numpy as np
import pymc as pm
import pytest
from scipy import special

import bayesbench as bb
from tests import reducible
from tests.hard_models import deterministics_nested, potential_likelihood


def test_example17_has_its_reference_values():
    fit = reducible.fitted("example17", "tweedie")
    reducible.assert_example17(fit, 1e-6)
    assert fit.summary()[["q05", "q50", "q95"]].isna().all(axis=None)
    with pytest.raises(bb.NotApplicable, match="theta"):
        fit.estimate("theta", "absolute")


@pytest.mark.slow
def test_pumps_has_its_rates_and_nothing_else():
    fit = reducible.fitted("pumps", "tweedie")
    assert (reducible.errors(fit, "pumps").drop(["a", "b"])[["mean", "sd"]] < 1e-5).all(axis=None)
    assert fit.summary().loc[["a", "b"]].isna().all(axis=None)
    assert not fit.trusted


@pytest.mark.slow
def test_misprint_the_marginal_is_of_the_data_and_the_parameter_is_the_natural_one():
    with pm.Model() as model:
        rate = pm.Gamma("rate", 2.0, 1.0)
        pm.Deterministic("log_rate", pm.math.log(rate))
        pm.Poisson("x", rate, observed=3)

    def marginal(count):
        with pm.Model() as m:
            pm.NegativeBinomial("x", n=2.0, p=0.5, observed=count)
        return m

    fit = bb.approximate(model, "tweedie", tweedie=marginal(3))
    np.testing.assert_allclose(fit.summary()["mean"], [2.5, 0.8129704879], atol=1e-8)
    np.testing.assert_allclose(fit.summary()["sd"] ** 2, [1.25, special.polygamma(1, 5)], atol=1e-8)
    assert "cannot be checked" in fit.reason
    with pytest.raises(bb.BayesBenchError, match="not the model's"):
        bb.approximate(model, "tweedie", tweedie=marginal(4))


def test_binomial_observations_give_the_log_odds():
    hits = np.array([0, 4, 9])
    with pm.Model() as model:
        p = pm.Beta("p", 2.0, 3.0, shape=3)
        pm.Deterministic("odds", pm.math.logit(p))
        pm.Binomial("x", 9, p, observed=hits)
    with pm.Model() as marginal:
        pm.BetaBinomial("x", n=9, alpha=2.0, beta=3.0, observed=hits)
    fit = bb.approximate(model, "tweedie", tweedie=marginal)
    wanted = special.digamma(2 + hits) - special.digamma(12 - hits)
    np.testing.assert_allclose(fit.estimate("odds"), wanted, atol=1e-8)


def test_a_gaussian_model_needs_no_supplied_marginal():
    summary = bb.approximate(deterministics_nested.model(), "tweedie").summary()
    labels = [f"fitted[{row}]" for row in range(5)]
    for column in ("mean", "sd"):
        wanted = [deterministics_nested.EXPECT[column][label] for label in labels]
        np.testing.assert_allclose(summary[column][labels], wanted, atol=1e-6)
    assert summary.loc["growth"].isna().all()


def test_it_declines_other_models():
    with pytest.raises(bb.NotApplicable, match="normal with a known sd"):
        bb.approximate(potential_likelihood.model(), "tweedie")
    with pm.Model() as bent:
        pm.Normal("y", pm.math.minimum(pm.Normal("m"), 5.0), observed=6.0)
    with pytest.raises(bb.NotApplicable, match="Deterministic"):
        bb.approximate(bent, "tweedie")
