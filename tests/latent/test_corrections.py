"""Each correction of Laplace's method, against gamma functions."""

from functools import cache

import numpy as np
import pymc as pm
import pytest
from scipy import special, stats

import bayesbench as bb
from bayesbench.model.compiled import target_of
from bayesbench.nested.field.annealing import Annealed, anneal
from bayesbench.nested.field.checks import net_of_noise
from bayesbench.nested.field.expansion import Whitened, next_term
from bayesbench.nested.field.hamiltonian import Chains, fresh, transition
from bayesbench.nested.marginal import TO_ROUNDING, Precision
from bayesbench.nested.marginalise import marginalise
from bayesbench.nested.split import find_field

SIZE = 4
SHAPES = np.array([4.0, 16.0, 64.0])


@cache
def log_gammas():
    """x[k] is the log of a Gamma(shape) variable, without the constant."""
    with pm.Model() as model:
        shape, x = pm.math.exp(pm.Flat("log_shape")), pm.Flat("x", shape=SIZE)
        pm.Potential("kernel", shape * x - pm.math.exp(x))
    return model


def marginal(**precision):
    target = target_of(log_gammas())
    return marginalise(
        target, find_field(target, ["x"]), Precision(converged=TO_ROUNDING, **precision)
    )


def rates(errors):
    """Of the fall with the shape, which plays the part of the sample size."""
    return np.diff(np.log(np.abs(errors))) / np.diff(np.log(SHAPES))


def test_the_log_integral_gains_an_order_with_the_next_term():
    points, truth = np.log(SHAPES)[:, None], SIZE * special.gammaln(SHAPES)
    laplace = marginal().log_density(points) - truth
    assert laplace == pytest.approx(-SIZE / (12 * SHAPES), rel=0.01)
    # The term is an average over directions, so its mean over seeds is what converges.
    plain = marginal()
    field = Whitened(plain.field, plain.summits(points))
    terms = np.mean([next_term(field, 4 * seed) for seed in range(400)], axis=0)
    assert np.abs((laplace + terms) / laplace).max() < 0.06
    assert rates(terms) == pytest.approx(-1, abs=0.03)


def test_the_mean_gains_an_order_with_the_shift():
    plain = marginal()
    summits = plain.summits(np.log(SHAPES)[:, None])
    shifted = Whitened(plain.field, summits).shifted().scalars(np.zeros((1, SIZE)))[0][:, 0, 1]
    truth = special.digamma(SHAPES)
    assert rates(summits.centres[:, 0] - truth) == pytest.approx(-1, abs=0.03)
    assert rates(shifted - truth) == pytest.approx(-2, abs=0.03)


def test_the_quantiles_gain_an_order_with_the_skew():
    plain = marginal()
    field = Whitened(plain.field, plain.summits(np.log(SHAPES)[:, None])).shifted()
    standard = np.full((1, SIZE), stats.norm.ppf(0.05))
    truth, sds = stats.loggamma.ppf(0.05, SHAPES), stats.loggamma.std(SHAPES)
    gaussian, skewed = (
        (field.scalars(points)[0][:, 0, 1] - truth) / sds
        for points in (standard, field.skewed(standard))
    )
    assert rates(gaussian)[-1] == pytest.approx(-0.5, abs=0.15)
    assert rates(skewed) == pytest.approx(-1, abs=0.1)
    assert (np.abs(skewed) < np.abs(gaussian) / 2).all()


def test_transitions_reach_the_log_gamma_distribution_and_are_seldom_rejected():
    plain, rng = marginal(), np.random.default_rng(0)
    field = Whitened(plain.field, plain.summits(np.log([[16.0]]))).shifted()
    chains = Chains.at(field, fresh(rng, (8192, SIZE))[0])
    for _ in range(5):
        before, chains = chains, transition(field, chains, *fresh(rng, (1, 8192, SIZE)), 3)
    draws = field.scalars(chains.standard)[0][0, :, 1:].ravel()
    assert stats.kstest(draws, stats.loggamma(16).cdf).statistic < 0.008
    assert (before.remainder == chains.remainder).mean() < 0.005


def test_annealing_converges_where_the_expansion_does_not():
    plain = marginal()
    summits = plain.summits(np.log([[0.5]]))
    truth = SIZE * special.gammaln(0.5) - summits.log_integrals[0]
    field = Whitened(plain.field, summits).shifted()
    short, long = (Annealed(anneal(field, 512, count, 5, seed=0)[0]) for count in (4, 128))
    assert truth > 0.6
    assert long.log_ratios[0] == pytest.approx(truth, abs=0.06)
    assert long.log_weights.std() < short.log_weights.std() / 2


def test_the_gradient_is_that_of_stirlings_formula():
    plain = marginal()
    found = plain.laplace_gradient(plain.summits(np.log(SHAPES)[:, None]))[:, 0]
    assert found == pytest.approx(SIZE * (SHAPES * np.log(SHAPES) - 0.5), rel=1e-7)


def test_the_marginal_does_not_depend_on_its_warm_start_or_on_earlier_calls():
    points, plain = np.log(SHAPES)[:, None], marginal()
    warm = plain.at(lambda at: np.repeat(at + 0.5, SIZE, axis=1))
    warm.log_density(points[::-1] + 1)
    assert warm.log_density(points) == pytest.approx(plain.log_density(points), abs=1e-6)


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
    fit = bb.approximate(local_level(Y, centred))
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
    target, logs = target_of(model), np.linspace(-30, 2, 321)
    found = marginalise(target, find_field(target), Precision()).log_density(logs[:, None])
    covariances = [25 + np.diag(noise**2 + np.exp(2 * log)) for log in logs]
    truth = [stats.multivariate_normal(cov=covariance).logpdf(y) for covariance in covariances]
    truth += stats.halfcauchy.logpdf(np.exp(logs), scale=5) + logs
    assert np.isfinite(found[logs > -10]).all()
    assert np.abs(found - truth)[np.isfinite(found)].max() < 0.5


def test_a_gap_that_stands_out_from_its_noise_keeps_more_of_its_size():
    net = net_of_noise(np.array([0.009, 0.018]), np.full(2, 0.005))
    assert net[0] < 0
    assert net[1] == pytest.approx(0.018 - 0.005)
