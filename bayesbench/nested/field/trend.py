"""Means from a few points, with polynomials whose means a larger rule knows as control variates."""

import numpy as np

from bayesbench.numerics import Array, weighted
from bayesbench.numerics.weighted import Sample

# Points for each term. With fewer, the fit would add more noise than it takes away.
POINTS_A_TERM = 5


class PolynomialTrend:
    def __init__(self, few: Sample, rule: Sample) -> None:
        mean, sd = weighted.moments([rule])
        dim, room = len(mean), len(few.weights) // POINTS_A_TERM

        def design(points: Array) -> Array:
            # Polynomials of a bounded score, so that no far point has much leverage.
            scores = np.tanh((points - mean) / (3 * sd))
            first, second = np.triu_indices(dim, 1)
            kinds = [
                np.ones((len(points), 1)),
                scores,
                scores**2,
                scores[:, first] * scores[:, second],
                scores**3,
            ]
            fitting = np.cumsum([kind.shape[1] for kind in kinds]) <= max(room, 1)
            return np.hstack(kinds[: fitting.sum()])

        self._design, roots = design(few.values), np.sqrt(few.weights)
        self._fit = np.linalg.pinv(roots[:, None] * self._design) * roots
        self._means = rule.weights @ design(rule.values)
        self.terms = len(self._means)

    def split(self, values: Array) -> tuple[Array, Array]:
        """Each column's mean under the rule, and what its trend leaves at the few points."""
        coefficients = self._fit @ values
        return self._means @ coefficients, values - self._design @ coefficients
