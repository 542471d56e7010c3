"""The trapezoid rule in t, for u = 2 sinh(t / 2).

It converges exponentially for smooth densities, and its nodes spread out fast enough to follow
the long tails that the logarithm of a scale parameter has.
"""

from dataclasses import dataclass

import numpy as np
import scipy

from bayesbench.numerics import Array

FINE_CELLS = 1024


def stretch(steps: Array) -> Array:
    return 2 * np.sinh(steps / 2)


def log_slope(steps: Array) -> Array:
    return np.log(np.cosh(steps / 2))


@dataclass(frozen=True)
class StretchedGrid:
    """A product rule. `steps` holds the evenly spaced t of each axis, in rows."""

    steps: Array

    @classmethod
    def reaching(cls, reach: Array, nodes: int) -> "StretchedGrid":
        """Axis i runs from -reach[0, i] to reach[1, i]."""
        below, above = 2 * np.arcsinh(reach / 2)
        return cls(np.linspace(-below, above, nodes, axis=1))

    @property
    def digits(self) -> Array:
        """For each point, the number of its node on each axis."""
        dim, nodes = self.steps.shape
        return np.indices((nodes,) * dim).reshape(dim, -1).T

    def rule(self) -> tuple[Array, Array]:
        """Points and log weights."""
        steps = self.steps[np.arange(len(self.steps)), self.digits]
        log_cell = np.log(self.steps[:, 1] - self.steps[:, 0]).sum()
        return stretch(steps), log_slope(steps).sum(axis=1) + log_cell

    def margins(self, weights: Array) -> Array:
        return np.array([np.bincount(digit, weights) for digit in self.digits.T])

    def spread(self, weights: Array, cube: Array) -> tuple[Array, Array]:
        """Uniform points moved to follow the margins of `weights`, and their log density."""
        steps, log_density = np.empty(cube.shape), np.zeros(len(cube))
        for axis, margin in enumerate(self.margins(weights)):
            nodes = self.steps[axis]
            edges, width = np.linspace(nodes[0], nodes[-1], FINE_CELLS + 1, retstep=True)
            # The power fattens the tails, which keeps the weights bounded.
            logs = scipy.interpolate.PchipInterpolator(nodes, 0.8 * np.log(margin + 1e-30))
            masses = np.exp(logs(edges[1:] - width / 2))
            masses /= masses.sum()
            steps[:, axis] = np.interp(cube[:, axis], np.append(0, masses.cumsum()), edges)
            cells = np.clip(np.searchsorted(edges, steps[:, axis]) - 1, 0, FINE_CELLS - 1)
            log_density += np.log(masses[cells] / width)
        return stretch(steps), log_density - log_slope(steps).sum(axis=1)
