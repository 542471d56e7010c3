import numpy as np
import pytest
from scipy import stats

from bayesbench.numerics.coupled_quantiles import mixture_quantiles, read_off


def test_few_draws_of_a_monotone_function_give_its_quantiles():
    rng, levels = np.random.default_rng(0), np.array([0.05, 0.5, 0.95])
    parts = [stats.Normal(mu=0.0, sigma=0.3), stats.Normal(mu=0.5, sigma=1.0)]
    mixture = stats.Mixture(parts, weights=[0.6, 0.4])
    exact = mixture_quantiles(
        np.array([[0.0], [0.5]]), np.array([[0.3], [1.0]]), np.array([0.6, 0.4]), levels
    )
    assert exact[:, 0] == pytest.approx(mixture.icdf(levels), abs=1e-4)
    twins = mixture.sample((1, 400), rng=rng)
    found = read_off(np.exp(twins), twins, np.full(400, 1 / 400), exact)
    assert found[:, 0] == pytest.approx(np.exp(mixture.icdf(levels)), rel=2e-3)


def test_unequal_weights_give_the_quantiles_of_the_weighted_mixture():
    levels, shares, sds = np.array([0.05, 0.5, 0.95]), np.array([0.9, 0.1]), np.array([[0.3], [1]])
    twins = sds * stats.norm.ppf((np.arange(4000) + 0.5) / 4000)
    draws = twins + np.array([[0.0], [1.0]])
    exact = mixture_quantiles(0 * sds, sds, shares, levels)
    weights = np.repeat(shares / 4000, 4000)
    found = read_off(draws.reshape(1, -1), twins.reshape(1, -1), weights, exact)
    parts = [stats.Normal(mu=0.0, sigma=0.3), stats.Normal(mu=1.0, sigma=1.0)]
    assert found[:, 0] == pytest.approx(stats.Mixture(parts, weights=shares).icdf(levels), abs=5e-3)
