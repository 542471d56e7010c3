"""Stretches each coordinate by itself, so that a skewed posterior becomes nearly Gaussian.

The log of an sd that may be near zero has a long tail on one side and a cliff on the other. No
Gaussian rule or proposal suits that, and every one suits its normal scores.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import scipy
from numpy.polynomial import polynomial

from bayesbench.numerics import Array
from bayesbench.numerics.elliptical import Frame

# The log slope is a polynomial in the score up to RANGE, and level beyond it.
RANGE, DEGREE = 3.5, 3
SCORES = np.linspace(-RANGE, RANGE, 1401)
# In sds of the mode. A side is followed further until the log density has fallen by DEEP.
NEAR_RADII, FAR_RADII, DEEP = (1.5, 3.0, 4.5), (7.0, 12.0, 22.0, 45.0), 7.0


@dataclass(frozen=True)
class Warp:
    """For each coordinate: its values at SCORES, and the coefficients of its log slope."""

    values: Array
    coefficients: Array

    def log_slopes(self, scores: Array) -> Array:
        return polynomial.polyval(np.clip(scores, -RANGE, RANGE), self.coefficients.T, tensor=False)

    def points(self, scores: Array) -> Array:
        inside = np.clip(scores, -RANGE, RANGE)
        columns = [np.interp(u, SCORES, row) for u, row in zip(inside.T, self.values, strict=True)]
        return np.transpose(columns) + (scores - inside) * np.exp(self.log_slopes(scores))

    def scores(self, points: Array) -> Array:
        inside = np.clip(points, self.values[:, 0], self.values[:, -1])
        columns = [np.interp(x, row, SCORES) for x, row in zip(inside.T, self.values, strict=True)]
        found = np.transpose(columns)
        return found + (points - inside) * np.exp(-self.log_slopes(found))


def fitted(log_density: Callable[[Array], Array], frame: Frame, top: float) -> Warp:
    """From the fall of the density along each coordinate, on each side of the mode.

    The others follow at their conditional means or, far out, stay put if that is higher.
    """
    dim, sd = len(frame.centre), frame.sd
    sides = np.array([1, -1])[:, None, None]
    along, alone = sides * frame.covariance / sd[:, None], sides * np.diag(sd)
    radii = np.array([*NEAR_RADII, *FAR_RADII])
    falls = np.full((2, dim, len(radii)), np.inf)

    def fall(rays: Array, radii: Array) -> Array:
        offsets = rays[..., None, :] * radii[:, None]
        heights = log_density(frame.centre + offsets.reshape(-1, dim))
        return top - heights.reshape(offsets.shape[:-1])

    near = len(NEAR_RADII)
    falls[..., :near] = fall(along, radii[:near])
    if (long := falls[..., near - 1] < DEEP).any():
        falls[long, near:] = fall(along[long], radii[near:])
        if dim > 1:
            falls[long] = np.minimum(falls[long], fall(alone[long], radii))
    parts = [_normal_scores(radii, *falls[:, axis]) for axis in range(dim)]
    offsets, coefficients = map(np.array, zip(*parts, strict=True))
    coefficients[:, 0] += np.log(sd)
    return Warp(frame.centre[:, None] + sd[:, None] * offsets, coefficients)


def _normal_scores(radii: Array, above: Array, below: Array) -> tuple[Array, Array]:
    """A profile's quantiles at SCORES, smoothed. One that does not fall steadily is not warped."""
    roots, places = [0.0], [0.0]
    for sign, falls in ((1, above), (-1, below)):
        depths = np.sqrt(2 * np.maximum(falls[np.cumprod(np.isfinite(falls)) > 0], 0))
        depths = depths[: np.count_nonzero(depths < 2 * RANGE) + 1]
        if not len(depths) or (np.diff(np.r_[0, depths]) <= 0).any() or depths[-1] < 2:
            return SCORES, np.zeros(DEGREE + 1)
        roots, places = [*roots, *sign * depths], [*places, *sign * radii[: len(depths)]]
    # The signed root of the fall is nearly linear in the coordinate, whatever the shape.
    order = np.argsort(roots)
    curve = scipy.interpolate.PchipInterpolator(np.take(roots, order), np.take(places, order))
    grid = np.linspace(-6, 6, 241)
    slopes = np.maximum(curve(np.clip(grid, min(roots), max(roots)), 1), 1e-3)
    masses = slopes * np.exp(-(grid**2) / 2)
    scores = scipy.special.ndtri((np.cumsum(masses) - masses / 2) / masses.sum())
    used = np.abs(scores) < RANGE
    total = masses.sum() * (grid[1] - grid[0]) / np.sqrt(2 * np.pi)
    logs, weights = np.log(total) + (grid**2 - scores**2) / 2, np.exp(-(scores**2) / 8)
    coefficients = polynomial.polyfit(scores[used], logs[used], DEGREE, w=weights[used])
    slopes = np.exp(polynomial.polyval(SCORES, coefficients))
    values = scipy.integrate.cumulative_trapezoid(slopes, SCORES, initial=0)
    median = float(curve(np.interp(0, scores[used], grid[used])))
    return values - values[len(SCORES) // 2] + median, coefficients
