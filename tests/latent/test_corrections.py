"""Each correction of Laplace's method, against gamma functions."""

from dataclasses import replace
from functools import cache, partial

import numpy as np
import pymc as pm
import pytest
from scipy import special, stats

import bayesbench as bb
from bayesbench.model.compiled import target_of
from bayesbench.nested.field import chains
from bayesbench.nested.field.planning import field_of
from bayesbench.nested.inner import Schedule
from bayesbench.nested.marginal import Exact
from bayesbench.nested.split import find_field

pytestmark = pytest.mark.slow

SIZE = 4
SHAPES = np.array([4.0, 16.0, 64.0])


@cache
def log_gammas():
    """x[k] is the log of a Gamma(shape) variable, without the constant."""
    with pm.Model() as model:
        shape, x = pm.math.exp(pm.Flat("log_shape")), pm.Flat("x", shape=SIZE)
        pm.Potential("kernel", shape * x - pm.math.exp(x))
    return model


def exact_of(model, latent=None):
    target = target_of(model)
    return Exact(field_of(target, find_field(target, latent)))


def modes_at(shapes):
    exact = exact_of(log_gammas(), ["x"])
    return exact.inner, exact.modes(np.log(shapes)[:, None], 1e-14)


def rates(errors):
    """Of the fall with the shape, which plays the part of the sample size."""
    return np.diff(np.log(np.abs(errors))) / np.diff(np.log(SHAPES))


def test_the_errors_of_the_integral_the_mode_and_the_mean_fall_at_their_known_rates():
    field, modes = modes_at(SHAPES)
    logs, means, _ = field.moments(modes)
    assert logs - SIZE * special.gammaln(SHAPES) == pytest.approx(-SIZE / (12 * SHAPES), rel=0.01)
    assert rates(modes.centres[:, 0] - special.digamma(SHAPES)) == pytest.approx(-1, abs=0.03)
    assert rates(means[:, 1] - special.digamma(SHAPES)) == pytest.approx(-2, abs=0.03)


def test_chains_reach_the_log_gamma_distribution_and_are_seldom_rejected():
    (field, modes), rng = modes_at([16.0]), np.random.default_rng(0)
    remainder, shape = partial(field.remainder, modes), (1, 8192, SIZE)
    before, _ = chains.annealed(remainder, shape, Schedule(4, 0, 3), rng, False)
    after, chances = chains.proposed(remainder, before, rng.standard_normal(shape), 3)
    after = after.unless(rng.random(chances.shape) >= chances, before)
    draws = np.log(16) + after.standard.ravel() / 4
    assert stats.kstest(draws, stats.loggamma(16).cdf).statistic < 0.008
    assert (before.remainder == after.remainder).mean() < 0.01


def test_both_ends_of_each_move_give_the_log_gamma_moments_with_less_noise_than_the_draws():
    (field, modes), rng = modes_at(np.full(400, 4.0)), np.random.default_rng(0)
    found = field.simulate(modes, Schedule(6, 6, 1), rng)  # with one step, many are rejected
    shares = found.shares / found.shares.sum(axis=1, keepdims=True)
    truths = special.digamma(4), special.polygamma(1, 4) + special.digamma(4) ** 2
    for power, truth in enumerate(truths, 1):
        weighed = np.einsum("rd,rds->rs", shares, found.visited[..., 1:] ** power)
        drawn, twins = ((part[..., 1:] ** power).mean(axis=(1, 2)) for part in found[:2])
        assert weighed.mean() == pytest.approx(truth, abs=0.008 * power)
        assert (weighed - twins).std() < (drawn - twins).std()


def test_annealing_and_bridges_find_the_error_of_laplaces_integral():
    shapes = np.array([0.5, 1.0, 4.0])
    (field, modes), rng = modes_at(shapes), np.random.default_rng(0)
    truth = SIZE * special.gammaln(shapes) - modes.log_integrals
    remainder = partial(field.remainder, modes)
    state, logs = chains.annealed(remainder, (3, 1024, SIZE), Schedule(96, 0, 5), rng, True)
    assert truth[0] > 0.6
    assert np.log(np.exp(logs).mean(axis=1)) == pytest.approx(truth, abs=0.06)
    rises = chains.rises(remainder, state.standard, state.remainder)
    assert rises == pytest.approx(np.roll(truth, -1) - truth, abs=0.06)


def test_the_marginal_does_not_depend_on_its_warm_start_or_on_earlier_calls():
    points, plain = np.log(SHAPES)[:, None], exact_of(log_gammas(), ["x"])
    warm = replace(plain, guess=lambda at: np.repeat(at + 0.5, SIZE, axis=1), eager=True)
    warm.log_density(points[::-1] + 1)
    assert warm.log_density(points) == pytest.approx(plain.log_density(points), abs=2e-3)


def local_level(y, centred, sd=None):
    with pm.Model() as model:
        sd = pm.LogNormal("sd", -1.0, 0.5) if sd is None else sd
        if centred:
            level = pm.GaussianRandomWalk(
                "level", sigma=sd, init_dist=pm.Normal.dist(0, sd), shape=len(y)
            )
        else:
            level = pm.Deterministic("level", (sd * pm.Normal("steps", shape=len(y))).cumsum())
        pm.Normal("y", level, 0.5, observed=y)
    return model


def given_sd(y, sd):
    times = np.arange(1, len(y) + 1)
    prior = sd**2 * np.minimum.outer(times, times)
    noisy = prior + 0.25 * np.eye(len(y))
    gain = np.linalg.solve(noisy, prior).T
    return gain @ y, np.diag(prior - gain @ prior), stats.multivariate_normal(cov=noisy).logpdf(y)


Y = np.sin(np.arange(80) / 7) + 0.5 * np.cos(np.arange(80.0) ** 2)
LABELS = [f"level[{time}]" for time in range(len(Y))]


def test_a_linear_gaussian_model_is_exact_to_rounding():
    fit = bb.approximate(local_level(Y, centred=False, sd=0.25), "nested")
    mean, variances, log_evidence = given_sd(Y, 0.25)
    found = fit.summary().loc[LABELS]
    assert fit.trusted and fit.diagnostics["inner"] == "exact"
    assert fit.log_evidence == pytest.approx(log_evidence, abs=1e-9)
    np.testing.assert_allclose(found["mean"], mean, atol=1e-9)
    np.testing.assert_allclose(found["sd"], np.sqrt(variances), rtol=1e-9)
    np.testing.assert_allclose(
        found["q95"], stats.norm.ppf(0.95, mean, np.sqrt(variances)), atol=1e-8
    )


@pytest.mark.parametrize("centred", [True, False])
def test_both_forms_of_a_random_walk_give_the_true_answer(centred):
    logs = np.linspace(-3, 0, 61)
    means, variances, heights = map(
        np.array, zip(*(given_sd(Y, sd) for sd in np.exp(logs)), strict=True)
    )
    weights = special.softmax(heights + stats.norm.logpdf(logs, -1, 0.5))
    mean = weights @ means
    sd = np.sqrt(weights @ (variances + (means - mean) ** 2))
    fit = bb.approximate(local_level(Y, centred), "nested")
    found = fit.summary().loc[LABELS]
    assert fit.trusted and fit.diagnostics["sparse"]
    assert np.abs((found["mean"] - mean) / sd).max() < 0.005
    np.testing.assert_allclose(found["sd"], sd, rtol=0.01)

    draws = fit.to_datatree(draws=500, chains=2).posterior
    assert len(np.unique(draws["sd"])) > 950
    assert np.abs((draws["level"].mean(("chain", "draw")) - mean) / sd).max() < 0.15


def test_rounding_error_makes_no_spike_in_the_neck_of_a_funnel():
    y, noise = np.array([28.0, 8, -3, 7, -1, 1, 18, 12]), np.linspace(9, 18, 8)
    with pm.Model() as model:
        mu, tau = pm.Normal("mu", 0, 5), pm.HalfCauchy("tau", 5)
        pm.Normal("y", pm.Normal("theta", mu, tau, shape=8), noise, observed=y)
    logs = np.linspace(-30, 2, 321)
    found = exact_of(model).log_density(logs[:, None])
    covariances = [25 + np.diag(noise**2 + np.exp(2 * log)) for log in logs]
    truth = [stats.multivariate_normal(cov=covariance).logpdf(y) for covariance in covariances]
    truth += stats.halfcauchy.logpdf(np.exp(logs), scale=5) + logs
    assert np.isfinite(found[logs > -10]).all()
    assert np.abs(found - truth)[np.isfinite(found)].max() < 0.5
