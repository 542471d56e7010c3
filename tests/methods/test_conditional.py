import numpy as np
import pymc as pm
import pytest
from scipy import special, stats

import bayesbench as bb
from bayesbench.cases.example17 import ALPHA, TAU, X
from tests import reducible
from tests.hard_models import funnel_no_mode, heavy_tails


def scale_mixture(x, sigma=1.0, shrinkage=None):
    with pm.Model() as m:
        z = pm.InverseGamma("z", ALPHA / 2, ALPHA / 2)
        variance = sigma**2 + TAU**2 * z
        pm.Normal("x", 0, pm.math.sqrt(variance), observed=x)
        right = TAU**2 * z / variance
        pm.Normal("theta", (shrinkage(z) if shrinkage else right) * x, sigma * pm.math.sqrt(right))
    return m


def student_means(x, sigma=1.0):
    """Example 17 without a k by k matrix."""
    k = len(x)
    constant = special.gammaln((ALPHA + k) / 2) - special.gammaln(ALPHA / 2)
    constant -= k / 2 * np.log(ALPHA * np.pi * TAU**2)
    with pm.Model() as m:
        theta = pm.Flat("theta", shape=k)
        decay = (ALPHA + k) / 2 * pm.math.log1p((theta**2).sum() / (ALPHA * TAU**2))
        pm.Potential("prior", constant - decay)
        pm.Normal("x", theta, sigma, observed=x)
    return m


@pytest.mark.slow
def test_example17_has_its_reference_values():
    reducible.assert_example17(reducible.fitted("example17", "conditional"), 1e-8)


@pytest.mark.parametrize("name", ["example17", "eight_schools", "pumps"])
def test_every_scalar_is_near_the_exact_answer(name):
    fit = reducible.fitted(name, "conditional")
    errors = reducible.errors(fit, name)
    assert fit.trusted, fit.reason
    assert fit.log_evidence == pytest.approx(reducible.exact(name)[0], abs=1e-5)
    free = errors.drop([f"theta[{j}]" for j in range(8)] if name == "eight_schools" else [])
    assert (free[["mean", "sd"]] < 1e-4).all(axis=None)
    assert (errors[["mean", "sd"]] < 0.005).all(axis=None)
    assert (errors < 0.05).all(axis=None)


@pytest.mark.slow
def test_draws_agree_with_the_closed_forms():
    fit = reducible.fitted("pumps", "conditional")
    draws = fit.to_datatree().posterior
    sampled = np.corrcoef(draws["b"].values.ravel(), draws["rate"].values[..., 6].ravel())[0, 1]
    assert sampled == pytest.approx(fit.correlation(["b", "rate[6]"]).iloc[0, 1], abs=0.05)
    assert fit.expect(lambda v: v["rate"][9]) == pytest.approx(1.98983491, abs=2e-3)


@pytest.mark.slow
def test_ten_thousand_means():
    x = np.random.default_rng(1).normal(0, 1.3, 10_000)
    fit = bb.approximate(student_means(x), "conditional", conditional=scale_mixture(x))
    z = np.linspace(0.1, 0.7, 4001)
    s = 1 + TAU**2 * z
    logs = stats.invgamma.logpdf(z, ALPHA / 2, scale=ALPHA / 2) - 5000 * np.log(s) - x @ x / 2 / s
    shrinkage = special.softmax(logs) @ (1 - 1 / s)
    np.testing.assert_allclose(fit.summary()["mean"], shrinkage * x, atol=1e-8)
    assert fit.summary().notna().all(axis=None)
    assert fit.trusted, fit.reason


@pytest.mark.slow
def test_a_funnel_without_a_joint_mode():
    def results():
        with pm.Model() as m:
            tau = pm.HalfNormal("tau", 1.0)
            pm.Normal("y", 0, pm.math.sqrt(1 + tau**2), observed=funnel_no_mode.Y)
            shrinkage = tau**2 / (1 + tau**2)
            pm.Normal("theta", shrinkage * funnel_no_mode.Y, pm.math.sqrt(shrinkage))
        return m

    fit = bb.approximate(funnel_no_mode.model(), "conditional", conditional=results)
    assert fit.trusted, fit.reason
    for column in ("mean", "sd"):
        assert dict(fit.summary()[column]) == pytest.approx(funnel_no_mode.EXPECT[column], abs=1e-6)


@pytest.mark.slow
def test_moments_that_do_not_exist_are_doubted_and_the_quantiles_hold():
    with pm.Model() as results:
        precision = pm.Gamma("precision", 0.5, 0.5)
        pm.Normal("location", heavy_tails.Y, tau=precision)
    fit = bb.approximate(heavy_tails.model(), "conditional", conditional=results)
    assert not fit.trusted
    assert "location" in fit.reason
    assert fit.summary()["q95"]["location"] == pytest.approx(stats.cauchy.ppf(0.95, 1.5), abs=1e-3)


@pytest.mark.slow
def test_a_conjugate_regression_needs_no_outer_variable():
    design, y = np.array([[1.0, 0], [1, 1], [1, 3]]), np.array([0.2, 1.1, 2.7])
    covariance = np.linalg.inv(design.T @ design + np.eye(2))
    mean, sd = covariance @ design.T @ y, np.sqrt(np.diag(covariance))
    with pm.Model() as model:
        pm.Normal("y", design @ pm.Normal("b", shape=2), observed=y)
    with pm.Model() as results:
        pm.MvNormal("y", np.zeros(3), design @ design.T + np.eye(3), observed=y)
        pm.MvNormal("b", mean, covariance)
    fit = bb.approximate(model, "conditional", conditional=results)
    assert fit.trusted, fit.reason
    np.testing.assert_allclose(fit.summary()["q95"], stats.norm.ppf(0.95, mean, sd))
    np.testing.assert_allclose(fit.correlation(), covariance / np.outer(sd, sd))


@pytest.mark.slow
def test_misprint_the_outer_weight_is_the_posterior_and_not_the_prior():
    with pm.Model() as model:
        pm.Normal("x", pm.Normal("phi", pm.Normal("psi")), observed=1.5)

    def results(with_data):
        with pm.Model() as m:
            psi = pm.Normal("psi")
            if with_data:
                pm.Normal("x", psi, np.sqrt(2), observed=1.5)
            pm.Normal("phi", (psi + 1.5) / 2, np.sqrt(0.5))
        return m

    right = bb.approximate(model, "conditional", conditional=results(True))
    printed = bb.approximate(model, "conditional", conditional=results(False))
    assert (right.trusted, right.estimate("phi")) == (True, pytest.approx(1.0))
    assert (printed.trusted, printed.estimate("phi")) == (False, pytest.approx(0.75))


@pytest.mark.slow
def test_misprint_the_student_constant_has_tau_to_the_minus_k():
    model, supplied = student_means(X), reducible.built("example17")[1]
    reducible.assert_example17(bb.approximate(model, "conditional", conditional=supplied), 1e-8)
    with model:
        pm.Potential("printed", pm.math.constant(len(X) * np.log(TAU)))
    printed = bb.approximate(model, "conditional", conditional=supplied)
    assert "constant" in printed.reason
    assert printed.log_evidence + printed.diagnostics["density_gap"] == pytest.approx(
        -7.549481, abs=1e-3
    )


@pytest.mark.slow
def test_misprint_the_shrinkage_is_not_its_complement():
    printed = scale_mixture(X, shrinkage=lambda z: 1 / (1 + TAU**2 * z))
    fit = bb.approximate(reducible.built("example17")[0], "conditional", conditional=printed)
    assert fit.estimate("theta[0]") == pytest.approx(0.390782, abs=1e-6)
    assert "not this model's" in fit.reason


@pytest.mark.slow
def test_misprint_sigma_does_not_vanish():
    model = student_means(X, sigma=2.0)
    fit = bb.approximate(model, "conditional", conditional=scale_mixture(X, sigma=2.0))
    assert fit.trusted, fit.reason
    np.testing.assert_allclose(fit.summary()["mean"] / X, 0.354684, atol=1e-6)
    printed = reducible.built("example17")[1]
    assert not bb.approximate(model, "conditional", conditional=printed).trusted


def test_refusals_name_the_cause():
    model, supplied = reducible.built("pumps")
    with pytest.raises(bb.NotApplicable, match="conditional="):
        bb.approximate(model, "conditional")
    with pytest.raises(bb.NotApplicable, match="1,089 evaluations"):
        bb.approximate(model, "conditional", conditional=supplied, max_evaluations=1000)
    with pytest.raises(bb.BayesBenchError, match="got dict"):
        bb.approximate(model, "conditional", conditional={})
    with pm.Model() as partial:
        pm.Exponential("a", 1.0)
    with pytest.raises(bb.BayesBenchError, match="leave out 'b', 'rate'"):
        bb.approximate(model, "conditional", conditional=partial)
    with partial:
        pm.Gamma("rate", 1.0, 1.0, shape=3)
    with pytest.raises(bb.BayesBenchError, match=r"'rate' has shape \(10,\)"):
        bb.approximate(model, "conditional", conditional=partial)
