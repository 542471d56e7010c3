import numpy as np
import pytest
from scipy import stats

from bayesbench.numerics import warp
from bayesbench.numerics.coupled_quantiles import mixture_quantiles, read_off
from bayesbench.numerics.elliptical import Frame


def test_the_log_of_a_half_normal_gets_its_normal_scores():
    def log_density(points):
        return points[:, 0] - np.exp(2 * points[:, 0]) / 2

    found = warp.fitted(log_density, Frame(np.zeros(1), np.full((1, 1), 0.5**0.5)), -0.5)
    scores = np.linspace(-2, 2, 9)[:, None]
    reached = stats.norm.ppf(stats.halfnorm.cdf(np.exp(found.points(scores))))
    np.testing.assert_allclose(reached, scores, atol=0.1)

    wide = np.linspace(-6, 6, 25)[:, None]
    slopes = (found.points(wide + 0.005) - found.points(wide - 0.005)) / 0.01
    np.testing.assert_allclose(np.log(slopes), found.log_slopes(wide), atol=2e-3)
    np.testing.assert_allclose(found.scores(found.points(wide)), wide, atol=1e-9)


def test_few_draws_of_a_monotone_function_give_its_quantiles():
    rng, levels = np.random.default_rng(0), np.array([0.05, 0.5, 0.95])
    parts = [stats.Normal(mu=0.0, sigma=0.3), stats.Normal(mu=0.5, sigma=1.0)]
    mixture = stats.Mixture(parts, weights=[0.6, 0.4])
    exact = mixture_quantiles(
        np.array([[0.0], [0.5]]), np.array([[0.3], [1.0]]), np.array([0.6, 0.4]), levels
    )
    assert exact[:, 0] == pytest.approx(mixture.icdf(levels), abs=1e-4)
    companions = np.sort(mixture.sample((1, 400), rng=rng))
    found = read_off(np.exp(companions), companions, exact)
    assert found[:, 0] == pytest.approx(np.exp(mixture.icdf(levels)), rel=2e-3)
