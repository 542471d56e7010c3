"""Finds the modes of Laplace's marginal, whose gradient is exact but whose Hessian is dear."""

from dataclasses import dataclass, replace

import numpy as np
import scipy

from bayesbench.core.density import Density
from bayesbench.integrate.modes import ModeSearch, find_modes
from bayesbench.nested.marginal import Marginal
from bayesbench.numerics import Array, newton
from bayesbench.numerics.elliptical import Frame

QUASI_NEWTON_STEPS, NEWTON_STEPS = 60, 12
# BFGS hands over to Newton's method once a step gains less than this.
SMALL_GAIN = 0.01
# Shares of the way from a summit to a start, at which the path between them is looked at.
PATH = np.array([1, 0.7, 0.4, 0.15])
# In sds. A straight line predicts the conditional mode well only this near.
LINEAR_RANGE = 3.0
# This far below the highest log density, a rough value serves.
NO_MASS = 12.0


@dataclass(frozen=True)
class LinearGuess:
    """Conditional modes as a straight-line function of the outer point, in the frame's sds."""

    frame: Frame
    coefficients: Array

    @classmethod
    def through(cls, frame: Frame, points: Array, modes: Array) -> "LinearGuess":
        design = np.column_stack([np.ones(len(points)), frame.standardise(points)])
        fitted = np.linalg.lstsq(design, modes.reshape(len(points), -1))[0]
        return cls(frame, fitted.reshape(-1, *modes.shape[1:]))

    def __call__(self, points: Array) -> Array:
        scores = np.clip(self.frame.standardise(points), -LINEAR_RANGE, LINEAR_RANGE)
        return self.coefficients[0] + np.tensordot(scores, self.coefficients[1:], 1)


def polished(marginal: Marginal, start: Array) -> newton.Ascent:
    """Newton's method, to within a tenth of an sd."""
    strides = np.where(marginal.transformed, 3, np.inf)
    search = newton.Search(1e-2, (2.5, 1, 0.3), strides, 1e-4)
    return newton.ascend(marginal, start[None], NEWTON_STEPS, search)


def climbed(marginal: Marginal, start: Array) -> newton.Ascent:
    """BFGS, with each inner search started from the modes at the highest point so far."""
    highest, last = -np.inf, -np.inf

    def cost(point: Array) -> tuple[float, Array]:
        nonlocal marginal, highest, start
        summits = marginal.summits(point[None])
        [value], gradient = summits.log_integrals, np.zeros(len(point))
        if np.isfinite(value):
            [gradient] = marginal.laplace_gradient(summits)
        if not np.isfinite(value + gradient.sum()):
            # A finite cost lets the line search step back.
            return 1e3 - max(highest, -1e300), np.zeros(len(point))
        if value > highest:
            marginal, highest, start = marginal.at(lambda _: summits.centres), value, point.copy()
        return -value, -gradient

    def stop_when_slow(_: Array) -> None:
        nonlocal last
        if highest < last + SMALL_GAIN:
            raise StopIteration
        last = highest

    options = {"maxiter": QUASI_NEWTON_STEPS}
    with np.errstate(all="ignore"):
        scipy.optimize.minimize(
            cost, start, jac=True, method="L-BFGS-B", callback=stop_when_slow, options=options
        )
    return polished(marginal, start)


def find_outer_modes(laplace: Marginal) -> ModeSearch:
    """A start from which a straight path to a known summit is uphill all the way has reached it."""
    tops: list[newton.Ascent] = []

    def climb(_: Density, starts: Array) -> newton.Ascent:
        ends: list[newton.Ascent] = []
        while len(starts):
            for top in tops[len(tops) - 1 if ends else 0 :]:
                converged = _uphill(laplace, starts, top)
                ends += [replace(top, merged=np.ones(1, bool))] * int(converged.sum())
                starts = starts[~converged]
            if len(starts):
                tops.append(climbed(laplace, starts[0]))
                ends.append(tops[-1])
                starts = starts[1:]
        return newton.Ascent(
            *map(np.concatenate, zip(*(vars(e).values() for e in ends), strict=True))
        )

    return find_modes(laplace, climb=climb)


def _uphill(marginal: Marginal, starts: Array, top: newton.Ascent) -> Array:
    if not len(starts) or not top.stationary[0]:
        return np.zeros(len(starts), bool)
    centres = marginal.summits(top.points).centres
    marginal = marginal.at(lambda _: centres, floor=top.values[0] - NO_MASS)
    points = top.points + PATH[:, None, None] * (starts - top.points)
    heights = marginal.log_density(points.reshape(-1, marginal.dim)).reshape(len(PATH), -1)
    return (heights[1:] >= heights[:-1]).all(axis=0) & (heights[-1] < top.values + SMALL_GAIN)
