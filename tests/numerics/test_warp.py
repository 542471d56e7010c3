import numpy as np
from scipy import stats

from bayesbench.nested import warp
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
