import numpy as np
import pytest
from scipy import stats

from bayesbench.numerics import sobol, weighted
from bayesbench.numerics.coupled_quantiles import mixture_quantiles
from bayesbench.numerics.pareto import pareto_k
from bayesbench.numerics.weighted import Sample


def test_moments_in_batches_keep_their_digits_beside_a_large_mean():
    rng = np.random.default_rng(0)
    offsets, weights = rng.normal(size=(300, 2)), np.sort(rng.dirichlet(np.ones(300)))
    found = weighted.moments(
        Sample(1e9 + offsets[i : i + 70], weights[i : i + 70]) for i in range(0, 300, 70)
    )
    np.testing.assert_allclose(found.mean - 1e9, weights @ offsets, atol=1e-6)
    np.testing.assert_allclose(
        found.sd**2, np.diag(np.cov(offsets.T, aweights=weights, ddof=0)), 1e-6
    )


def test_quantiles_of_reweighted_points_are_those_of_the_new_distribution():
    points = sobol.normal(2**13, 1, 0)
    weights, _ = weighted.normalise(
        stats.norm.logpdf(points[:, 0], 0.5, 0.7) - stats.norm.logpdf(points[:, 0])
    )
    levels = np.array([0.05, 0.5, 0.95])
    found = weighted.quantiles(Sample(points, weights), levels)
    np.testing.assert_allclose(found[:, 0], stats.norm.ppf(levels, 0.5, 0.7), atol=2e-3)
    level = weighted.quantiles(Sample(points, np.full(2**13, 2.0**-13)), levels)
    np.testing.assert_allclose(level, np.quantile(points, levels, axis=0, method="hazen"))


@pytest.mark.parametrize("shape", [0.2, 0.8])
def test_pareto_k_has_the_right_sign_and_size(shape):
    log_weights = -shape * np.log(sobol.uniform(2**14, 1, 0)[:, 0])
    assert pareto_k(log_weights) == pytest.approx(shape, abs=0.05)


def test_level_weights_have_no_tail():
    assert pareto_k(np.zeros(500)) < 0


@pytest.mark.parametrize("dim", [1, 2, 5])
def test_a_stratified_resample_gives_each_half_of_each_axis_its_share(dim):
    rng = np.random.default_rng(0)
    sample = Sample(rng.normal(size=(4096, dim)), rng.dirichlet(np.ones(4096)))
    [medians] = weighted.quantiles(sample, np.array([0.5]))
    for seed in range(10):
        rows = weighted.stratified(sample, 256, seed)
        # Independent picks would miss 128 by 8, in root mean square.
        assert np.abs((sample.values[rows] > medians).sum(axis=0) - 128).max() <= 1 + dim


def test_the_quantiles_of_a_mixture_are_found_between_and_beside_its_modes():
    rng, levels = np.random.default_rng(0), np.array([0.01, 0.05, 0.5, 0.95])
    means, sds = rng.normal(0, 10, (3, 200)), rng.uniform(0.5, 3, (3, 200))
    weights = np.array([0.06, 0.9, 0.04])
    found = mixture_quantiles(means, sds, weights, levels)
    reached = weights @ stats.norm.cdf(found[:, None], means, sds)
    assert np.abs(reached - levels[:, None]).max() < 0.003
