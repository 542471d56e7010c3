"""Newton ascent from many starts at once, indifferent to the scale of each coordinate.

It is written for the arrays of NumPy and of JAX alike, so that it can also be compiled whole.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import numpy as np

from bayesbench.numerics import Array
from bayesbench.numerics.rows import PickedRows, Rows

# Eigenvalues of the unit-diagonal Hessian below this are rounding error.
SINGULAR = 1e-13
# Squared distances to the top, in sds: within NEAR a line search sees only rounding error.
NEAR, ARRIVED = 1e-5, 1e-17
MOST_POLISHING_STEPS, MOST_ROUNDS = 4, 200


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
    merged: Array


class Progress(NamedTuple):
    """An ascent so far, and its cost. JAX can carry a tuple through a loop."""

    points: Array
    values: Array
    hessians: Array
    stationary: Array
    merged: Array
    rounds: Any = 0
    evaluations: Any = 0

    @property
    def ascent(self) -> Ascent:
        return Ascent(self.points, self.values, self.hessians, self.stationary, self.merged)


class _Climbs(NamedTuple):
    """An ascent under way. `polished` counts each climb's steps since it came near the top."""

    progress: Progress
    rows: Rows
    on_top: Array
    damping: Array
    polished: Array


def curvature(hessians: Array, ridge: Array | float = 0.0) -> tuple[Array, Array, Array]:
    """Units u, eigenvalues l and vectors V with ridge - H = diag(u) V diag(l) V' diag(u)."""
    xp: Any = hessians.__array_namespace__()
    diagonal = -hessians.diagonal(0, -2, -1)
    diagonal = diagonal + xp.where(diagonal < 0, -ridge, ridge)
    matrix = xp.where(xp.eye(hessians.shape[-1], dtype=bool), diagonal[..., None], -hessians)
    units = xp.sqrt(abs(diagonal))
    # A zero diagonal entry beside a cross term, as in a * b at the origin, is left in its units.
    units = xp.where(units < 1e-150, 1.0, units)
    scaled = matrix / units[..., :, None] / units[..., None, :]
    eigenvalues, vectors = xp.linalg.eigh(xp.minimum(xp.maximum(scaled, -1e100), 1e100))
    return units, eigenvalues, vectors


def _steps(values: Array, gradients: Array, hessians: Array) -> tuple[Array, Array]:
    """Uphill steps and their Newton decrements. Negative curvature is followed, not inverted."""
    xp: Any = values.__array_namespace__()
    # The ridge bounds the step where the density is nearly linear, and vanishes at the top.
    ridge = gradients * (gradients / (1e3 + 1e2 * abs(values))[:, None])
    units, eigenvalues, vectors = curvature(hessians, ridge)
    slopes = ((gradients / units)[:, None] @ vectors)[:, 0]
    sizes = xp.maximum(abs(eigenvalues), SINGULAR)
    lengths = slopes / sizes
    decrements = (lengths * slopes).sum(1)
    saddle = (eigenvalues[:, 0] < -1e-6) & (decrements < 1e-2)
    escape = xp.where(saddle, xp.copysign(sizes[:, 0] ** -0.5, slopes[:, 0]), 0.0)
    steps = (vectors @ lengths[..., None])[..., 0] + escape[:, None] * vectors[..., 0]
    return steps / units, xp.where(saddle, 1.0, decrements)


def _on_slope(points: Array, values: Array, top: Array, height: float, hessian: Array) -> Array:
    """Which points are on the Gaussian slope of a summit, so that they would only reach it too."""
    offsets = points - top
    distances = -(offsets @ hessian * offsets).sum(1)
    gaussian = abs(height - values - distances / 2) < 0.1 + distances / 8
    return gaussian & (distances >= 0) & (distances < 9 + 2 * points.shape[1])


def ascend(
    density: Density,
    starts: Array,
    iterations: int = MOST_ROUNDS,
    search: Search = Search(),
    merge: bool = False,
) -> Ascent:
    """Climb from each start. With `merge`, a climb stops once it is following another one up."""
    rows = PickedRows(np.arange(len(starts)))
    return ascend_rows(density, np.asarray(starts), rows, iterations, search, merge).ascent


def ascend_rows(
    density: Density,
    starts: Array,
    rows: Rows,
    iterations: int = MOST_ROUNDS,
    search: Search = Search(),
    merge: bool = False,
) -> Progress:
    xp: Any = starts.__array_namespace__()
    count, dim = starts.shape
    stationary, merged, on_top = xp.zeros((3, count), bool)
    values, hessians = xp.full(count, -np.inf, float), xp.zeros((count, dim, dim))
    progress = Progress(starts.astype(float), values, hessians, stationary, merged)
    with np.errstate(all="ignore"):
        return rows.repeat(
            lambda climbs: (climbs.rows.size() > 0) & (climbs.progress.rounds < iterations),
            lambda climbs: _round(density, climbs, search, merge),
            _Climbs(progress, rows, on_top, xp.ones(count), xp.zeros(count, int)),
        ).progress


def _round(density: Density, climbs: _Climbs, search: Search, merge: bool) -> _Climbs:
    """One step of each climb that has not ended."""
    progress, rows, on_top, damping, polished = climbs
    points, values, hessians, stationary, merged, rounds, evaluations = progress
    xp: Any = points.__array_namespace__()
    value, gradient, hessian = rows.each(density.derivatives, rows.of(points))
    values, evaluations = rows.put(values, value), evaluations + rows.size()
    usable = xp.isfinite(value + (gradient * gradient).sum(1) + hessian.sum((1, 2)))
    rows, (value, gradient, hessian) = rows.where(usable, value, gradient, hessian)
    hessians = rows.put(hessians, hessian)
    step, decrement = rows.each(_steps, value, gradient, hessian)

    near = decrement < NEAR
    polish = (rows.of(polished) + 1) * near
    done = (decrement < search.arrived) | (polish > MOST_POLISHING_STEPS)
    polished, stationary = rows.put(polished, polish), rows.put(stationary, done)
    if merge:
        on_top = rows.put(on_top, decrement < 0.1)
    rows, (value, step, near) = rows.where(~done, value, step, near)
    progress = Progress(points, values, hessians, stationary, merged, rounds + 1, evaluations)
    if merge:
        progress = progress._replace(merged=_merged(progress, rows, on_top))
        rows, (value, step, near) = rows.where(~rows.of(progress.merged), value, step, near)
    climbs = _Climbs(progress, rows, on_top, damping, polished)
    return rows.if_any(lambda: _advance(density, climbs, value, step, near, search), climbs)


def _merged(progress: Progress, rows: Rows, on_top: Array) -> Array:
    """Each climb near a top, the highest first, takes up those on its slope."""
    points, values, hessians = progress[:3]
    xp: Any = points.__array_namespace__()
    numbers = xp.arange(len(points))

    def take_up(state: tuple[Array, Array]) -> tuple[Array, Array]:
        leading, merged = state
        leader = xp.where(leading, values, -np.inf).argmax()
        others, summit = numbers != leader, (points[leader], values[leader], hessians[leader])
        follows = _on_slope(rows.of(points), rows.of(values), *summit) & rows.of(others)
        merged = rows.put(merged, rows.of(merged) | follows)
        return leading & others & ~merged, merged

    # A climb whose density has since become undefined leads nowhere.
    first = on_top & ~progress.merged & (values > -np.inf), progress.merged
    return rows.repeat(lambda state: state[0].any() & (rows.size() > 0), take_up, first)[1]


def _advance(
    density: Density, climbs: _Climbs, value: Array, step: Array, near: Array, search: Search
) -> _Climbs:
    """A line search along each step. A climb ends when ever shorter steps no longer raise it."""
    progress, rows = climbs.progress, climbs.rows
    xp: Any = value.__array_namespace__()
    lengths, whole = xp.asarray(search.step_lengths), search.step_lengths.index(1)
    here, damping = rows.of(progress.points), rows.of(climbs.damping)
    if search.strides is not None:
        strides = xp.maximum(search.strides, abs(here) / 2)
        step = step / xp.maximum(1, abs(step / strides).max(axis=1, keepdims=True))
    step = step * xp.where(near, 1, damping)[:, None]
    trials = here[:, None] + lengths[:, None] * step[:, None]

    def heights_of(trials: Array) -> tuple[Array]:
        return (density.log_density(trials.reshape(-1, here.shape[1])).reshape(trials.shape[:2]),)

    [heights] = rows.each(heights_of, trials)
    polish = near & (heights[:, whole] > value - NEAR)
    best = xp.where(polish, whole, heights.argmax(axis=1))
    chosen = xp.arange(len(best)), best
    height = heights[chosen]
    rose = polish | (height > value + 1e-14 * abs(value))
    damping = xp.minimum(1, damping * xp.where(rose, 20 * lengths[best], lengths[-1] / 10))
    progress = progress._replace(
        points=rows.put(progress.points, xp.where(rose[:, None], trials[chosen], here)),
        values=rows.put(progress.values, xp.where(rose, height, value)),
        evaluations=progress.evaluations + rows.size() * len(lengths),
    )
    going, _ = rows.where(damping > search.least_damping)
    return _Climbs(
        progress, going, climbs.on_top, rows.put(climbs.damping, damping), climbs.polished
    )
