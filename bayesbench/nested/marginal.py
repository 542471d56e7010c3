"""The density over the outer variables that is left when the latent ones are integrated out."""

from collections.abc import Callable, Iterator
from copy import copy
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import compress
from typing import Any, Protocol, Self

import numpy as np

from bayesbench.core.layout import Layout
from bayesbench.nested.inner import Inner, Modes
from bayesbench.nested.split import NO_GROUP, cold_start
from bayesbench.nested.warp import Warp
from bayesbench.numerics import Array, product
from bayesbench.numerics.differences import Differences
from bayesbench.numerics.weighted import Sample

# Doubles in the results that are kept, and the points in a surrogate.
KEPT_ELEMENTS, USUAL_POINTS = 2**24, 128

type Function = Callable[[Array], Array]


class Source(Protocol):
    def log_density(self, points: Array) -> Array: ...

    def moments_of(self, columns: Array) -> Function:
        """From points to (2, points, columns): those scalars' conditional means and variances."""


@dataclass(frozen=True, eq=False)
class Exact:
    """The inner integral, taken anew at each point. With a `warp`, points are normal scores.

    `guess` starts the search for each mode, and only saves work. So does `floor`, below which there
    is no mass. A rule asks for densities and then for moments, so `eager` finds both at once.
    """

    inner: Inner
    guess: Function | None = None
    floor: float = -np.inf
    warp: Warp | None = None
    eager: bool = False
    _kept: dict[bool, dict[bytes, Array]] = field(default_factory=dict, init=False)

    def starting_at(self, centre: Array) -> Self:
        return replace(self, guess=lambda _: centre)

    def outer(self, points: Array) -> Array:
        """In the target's own coordinates."""
        return points if self.warp is None else self.warp.points(points)

    @cached_property
    def cold_start(self) -> Array:
        return self.inner.part_of(cold_start(self.inner.target)[None])

    def modes(self, points: Array, converged: float = np.inf) -> Modes:
        inner, outer = self.inner, self.outer(points)
        settings = min(converged, inner.converged), self.floor
        if self.guess is None:
            return inner.climb(outer, self.cold_start, *settings)
        modes = inner.climb(outer, self.guess(points), *settings)
        if (lost := ~modes.found).any():
            modes[lost] = inner.climb(outer[lost], self.cold_start, *settings)
        return modes

    def log_density(self, points: Array) -> Array:
        logs = np.empty(len(points))
        for rows in self._batches(points):
            logs[rows] = self._table(points[rows], self.eager)[:, 0]
        return logs if self.warp is None else logs + self.warp.log_slopes(points).sum(axis=1)

    def moments_of(self, columns: Array) -> Function:
        def moments(points: Array) -> Array:
            found = np.empty((len(points), 2, len(columns)))
            for rows in self._batches(points):
                table = self._table(points[rows], True)
                found[rows] = table[:, 1:].reshape(len(rows), 2, -1)[..., columns]
            return found.swapaxes(0, 1)

        return moments

    def _batches(self, points: Array) -> list[Array]:
        # Rows climb in step with their neighbours, and those further out take longer.
        order = np.argsort(np.square(points).sum(axis=1), kind="stable")
        return [order[rows] for rows in self.inner.batches(len(points))]

    def _table(self, points: Array, moments: bool) -> Array:
        """For each point: the log integral, and perhaps the conditional means and variances."""
        keys, kept = [point.tobytes() for point in points], self._kept.setdefault(moments, {})
        if new := [row for row, key in enumerate(keys) if key not in kept]:
            modes, inner = self.modes(points[new]), self.inner
            rows = np.zeros((len(new), 1 + 2 * moments * inner.target.layout.size))
            rows[:, 0] = -np.inf if moments else inner.log_integrals(modes)
            if moments and (found := modes.found).any():
                rows[found] = np.column_stack(inner.moments(modes[found]))
            kept.update(zip((keys[row] for row in new), rows, strict=True))
        table = np.array([kept[key] for key in keys])
        if len(kept) * table.shape[1] > KEPT_ELEMENTS:
            kept.clear()
            kept.update(zip(keys, table, strict=True))
        return table


class Marginal:
    """A Density whose scalars are the target's own, as conditional means and variances.

    Its values come from `source`, which is `exact` itself or a surrogate for it. `correction` is
    added to the log density, and `unseen` to the variances: the part that only draws can show.
    """

    def __init__(
        self,
        exact: Exact,
        source: Source | None = None,
        correction: Function | None = None,
        unseen: Array | float = 0.0,
    ) -> None:
        self.exact, self.source, self.correction = exact, source or exact, correction
        self.inner, target, split = exact.inner, exact.inner.target, exact.inner.split
        shapes = target.coordinates.shapes
        self.coordinates = Layout({n: s for n, s in shapes.items() if n not in split.latent})
        self.dim, self.context = self.coordinates.size, target.context
        self.layout, self.covered = target.layout, target.covered
        self.columns = np.arange(target.layout.size)
        self.unseen = np.broadcast_to(unseen, self.columns.shape)
        self.transformed, self.elementwise = target.transformed[split.outer], np.full(self.dim, -1)
        self.rugged, self.surely_proper = target.rugged, target.surely_proper
        # Steps of a fifth of an sd, well above the error that the inner search leaves.
        self._differences = Differences(0.05, 0.02)

    def watching(self, columns: Array) -> Self:
        """With only these of the target's scalars."""
        other, target = copy(self), self.inner.target
        vars(other).pop("_moments", None)
        other.columns, other.covered = columns, target.covered[columns]
        labels = [target.labels[column] for column in columns.tolist()]
        whole = frozenset(compress(labels, target.layout.is_whole[columns]))
        other.layout = Layout(dict.fromkeys(labels, ()), whole=whole)
        return other

    def in_parts(self, columns: Array, points: int = USUAL_POINTS) -> Iterator[Self]:
        """Each watches as many of the columns as fit in memory at so many points."""
        return (self.watching(columns[part]) for part in product.batches_of(len(columns), points))

    @cached_property
    def starts(self) -> Array:
        starts, warp = self.inner.target.starts[:, self.inner.split.outer], self.exact.warp
        return starts if warp is None else warp.scores(starts)

    def log_density(self, points: Array) -> Array:
        logs = self.source.log_density(points)
        return logs if self.correction is None else logs + self.correction(points)

    @cached_property
    def _moments(self) -> Function:
        return self.source.moments_of(self.columns)

    def sample_at(self, points: Array, weights: Array) -> Sample:
        points, weights = points[weights != 0], weights[weights != 0]
        means, variances = self._moments(points)
        is_outer = self.inner.split.scalar_groups == NO_GROUP
        if self.source is not self.exact and (own := is_outer[self.columns]).any():
            places = np.cumsum(is_outer)[self.columns[own]] - 1
            means[:, own] = self.inner.outer_scalars(self.exact.outer(points))[:, places]
        return Sample(means, weights, variances + self.unseen[self.columns])

    def scalars(self, points: Array) -> Array:
        return self.sample_at(points, np.ones(len(points))).values

    def derivatives(self, points: Array) -> tuple[Any, Any, Any]:
        return self._differences(self.log_density, points)

    def cut_off(self, points: Array) -> Array:
        """Wherever there is no density, it may only be that the inner search failed."""
        return np.isneginf(self.log_density(points))

    def culprit(self, point: Array) -> str:
        [whole] = self.inner.join(self.exact.outer(point[None]), self.exact.cold_start)
        return self.inner.target.culprit(whole)
