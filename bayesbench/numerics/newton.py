"""Newton ascent from many starts at once, indifferent to the scale of each coordinate."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from bayesbench.numerics import Array

# Eigenvalues of the unit-diagonal Hessian below this are rounding error.
SINGULAR = 1e-13
# Squared distances to the top, in sds: within NEAR a line search sees only rounding error.
NEAR, CONVERGED = 1e-5, 1e-17
MOST_POLISHING_STEPS = 4


class Density(Protocol):
    def log_density(self, points: Array) -> Array: ...

    def derivatives(self, points: Array) -> tuple[Array, Array, Array]: ...


@dataclass(frozen=True)
class Search:
    """How to climb a density. `converged` is as close to the top as its derivatives allow.

    A coordinate moves by at most its `strides`, or half its own size if that is more, in one step.
    """

    converged: float = CONVERGED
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
    merged: Array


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


def _on_slope(points: Array, values: Array, top: Array, height: float, hessian: Array) -> Array:
    """Which points are on the Gaussian slope of a mode, so that they would only reach it too."""
    offsets = points - top
    distances = -np.einsum("ni,ni->n", offsets @ hessian, offsets)
    gaussian = np.abs(height - values - distances / 2) < 0.1 + distances / 8
    return gaussian & (distances >= 0) & (distances < 9 + 2 * points.shape[1])


def ascend(
    density: Density,
    starts: Array,
    iterations: int = 200,
    search: Search = Search(),
    merge: bool = False,
) -> Ascent:
    """Climb from each start. With `merge`, a climb stops once it is following another one up."""
    lengths = np.array(search.step_lengths)
    whole = search.step_lengths.index(1)
    points = np.array(starts, dtype=float)
    count, dim = points.shape
    values, hessians = np.full(count, -np.inf), np.zeros((count, dim, dim))
    stationary, merged, on_top = np.zeros((3, count), bool)
    damping, polished = np.ones(count), np.zeros(count, int)
    active = np.arange(count)
    with np.errstate(all="ignore"):
        for _ in range(iterations):
            if not len(active):
                break
            value, gradient, hessian = density.derivatives(points[active])
            values[active] = value
            usable = np.isfinite(value + np.square(gradient).sum(1) + hessian.sum((1, 2)))
            if not usable.all():
                active, value, gradient, hessian = (
                    a[usable] for a in (active, value, gradient, hessian)
                )
            hessians[active] = hessian
            step, decrement = _steps(value, gradient, hessian)

            near = decrement < NEAR
            polished[active] = (polished[active] + 1) * near
            done = (decrement < search.converged) | (polished[active] > MOST_POLISHING_STEPS)
            stationary[active[done]] = True
            if merge:
                on_top[active] = decrement < 0.1
                for leader in sorted(np.flatnonzero(on_top), key=lambda row: -values[row]):
                    if not merged[leader]:
                        mode = points[leader], values[leader], hessians[leader]
                        follows = _on_slope(points[active], value, *mode) & (active != leader)
                        merged[active[follows & ~done]] = True
                on_top &= ~merged
                done |= merged[active]
            active, value, step, near = active[~done], value[~done], step[~done], near[~done]
            if not len(active):
                break

            if search.strides is not None:
                strides = np.maximum(search.strides, np.abs(points[active]) / 2)
                step /= np.maximum(1, np.abs(step / strides).max(axis=1, keepdims=True))
            step *= np.where(near, 1, damping[active])[:, None]
            trials = points[active, None] + lengths[:, None] * step[:, None]
            heights = density.log_density(trials.reshape(-1, dim)).reshape(trials.shape[:2])
            polish = near & (heights[:, whole] > value - NEAR)
            best = np.where(polish, whole, heights.argmax(axis=1))
            rows = np.arange(len(active))
            height = heights[rows, best]
            rose = polish | (height > value + 1e-14 * np.abs(value))
            points[active[rose]], values[active[rose]] = trials[rows, best][rose], height[rose]
            change = np.where(rose, 20 * lengths[best], lengths[-1] / 10)
            damping[active] = np.minimum(1, damping[active] * change)
            active = active[damping[active] > search.least_damping]
    return Ascent(points, values, hessians, stationary, merged)
