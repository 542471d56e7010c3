"""Newton ascent from many starts at once, indifferent to the scale of each coordinate."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from bayesbench.numerics import Array

# Eigenvalues of the unit-diagonal Hessian below this are rounding error.
SINGULAR = 1e-13
# Squared distances to the top, in sds: within NEAR a line search sees only rounding error.
NEAR, ARRIVED = 1e-5, 1e-17
MOST_POLISHING_STEPS = 4


class Density(Protocol):
    def log_density(self, points: Array) -> Array: ...

    def derivatives(self, points: Array) -> tuple[Array, Array, Array]: ...


@dataclass(frozen=True)
class Search:
    """How to climb a density. `arrived` is as close to the top as its derivatives allow.

    A coordinate moves by at most its `strides`, or half its own size if that is more, in one step.
    """

    arrived: float = ARRIVED
    step_lengths: tuple[float, ...] = (8, 3, 1.5, 1, 0.5, 0.2, 0.05, 0.01)
    strides: Array | None = None
    least_damping: float = 1e-13


@dataclass(frozen=True)
class Ascent:
    """Where each start ended. `stationary` is False at a wall, a kink or the iteration limit."""

    points: Array
    values: Array
    hessians: Array
    stationary: Array
    abandoned: Array


def curvature(hessians: Array, ridge: Array | float = 0.0) -> tuple[Array, Array, Array]:
    """Units u, eigenvalues l and vectors V with ridge - H = diag(u) V diag(l) V' diag(u)."""
    axis = np.arange(hessians.shape[-1])
    matrix = -hessians
    diagonal = matrix[..., axis, axis]
    matrix[..., axis, axis] = diagonal + np.where(diagonal < 0, -ridge, ridge)
    units = np.sqrt(np.abs(matrix[..., axis, axis]))
    # A zero diagonal entry beside a cross term, as in a * b at the origin, is left in its units.
    units[units < 1e-150] = 1.0
    scaled = matrix / units[..., :, None] / units[..., None, :]
    eigenvalues, vectors = np.linalg.eigh(np.clip(scaled, -1e100, 1e100))
    return units, eigenvalues, vectors


def _steps(values: Array, gradients: Array, hessians: Array) -> tuple[Array, Array]:
    """Uphill steps and their Newton decrements. Negative curvature is followed, not inverted."""
    # The ridge bounds the step where the density is nearly linear, and vanishes at the top.
    ridge = gradients * (gradients / (1e3 + 1e2 * np.abs(values))[:, None])
    units, eigenvalues, vectors = curvature(hessians, ridge)
    slopes = np.einsum("nij,ni->nj", vectors, gradients / units)
    sizes = np.maximum(np.abs(eigenvalues), SINGULAR)
    lengths = slopes / sizes
    decrements = np.einsum("nj,nj->n", lengths, slopes)
    saddle = (eigenvalues[:, 0] < -1e-6) & (decrements < 1e-2)
    lengths[saddle, 0] += np.copysign(sizes[saddle, 0] ** -0.5, slopes[saddle, 0])
    decrements[saddle] = 1.0
    return np.einsum("nij,nj->ni", vectors, lengths) / units, decrements


def ascend(
    density: Density,
    starts: Array,
    iterations: int = 200,
    abandon: Callable[[Array, Array], Array] | None = None,
    search: Search = Search(),  # noqa: B008
) -> Ascent:
    """Climb from each start. `abandon(points, values)` marks climbs that need not go on."""
    lengths = np.array(search.step_lengths)
    points = np.array(starts, dtype=float)
    count, dim = points.shape
    values, hessians = np.full(count, -np.inf), np.zeros((count, dim, dim))
    stationary, abandoned = np.zeros(count, bool), np.zeros(count, bool)
    damping, polished = np.ones(count), np.zeros(count, int)
    active = np.arange(count)
    with np.errstate(all="ignore"):
        for _ in range(iterations):
            if not len(active):
                break
            value, gradient, hessian = density.derivatives(points[active])
            usable = np.isfinite(value + np.square(gradient).sum(1) + hessian.sum((1, 2)))
            values[active] = value
            active, value = active[usable], value[usable]
            hessians[active] = hessian[usable]
            step, decrement = _steps(value, gradient[usable], hessian[usable])

            near = decrement < NEAR
            polished[active] = np.where(near, polished[active] + 1, 0)
            done = (decrement < search.arrived) | (polished[active] > MOST_POLISHING_STEPS)
            stationary[active[done]] = True
            active, value, step, near = active[~done], value[~done], step[~done], near[~done]
            if not len(active):
                break

            if search.strides is not None:
                strides = np.maximum(search.strides, np.abs(points[active]) / 2)
                step /= np.maximum(1, np.abs(step / strides).max(axis=1, keepdims=True))
            step *= np.where(near, 1, damping[active])[:, None]
            trials = points[active, None] + lengths[:, None] * step[:, None]
            heights = density.log_density(trials.reshape(-1, dim)).reshape(trials.shape[:2])
            rows, whole = np.arange(len(active)), int(np.argmax(lengths == 1))
            polish = near & (heights[:, whole] > value - NEAR)
            best = np.where(polish, whole, heights.argmax(axis=1))
            height = heights[rows, best]
            rose = polish | (height > value + 1e-14 * np.abs(value))
            points[active[rose]], values[active[rose]] = trials[rows, best][rose], height[rose]
            eased = np.minimum(1, damping[active] * lengths[best] * 20)
            damping[active] = np.where(rose, eased, damping[active] * lengths[-1] / 10)
            active = active[damping[active] > search.least_damping]
            if abandon is not None and len(active):
                leaving = abandon(points[active], values[active])
                abandoned[active[leaving]] = True
                active = active[~leaving]
    return Ascent(points, values, hessians, stationary, abandoned)
