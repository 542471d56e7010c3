"""The density over the outer variables that is left when the latent ones are integrated out."""

from collections.abc import Callable
from copy import copy
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from bayesbench.core.layout import Layout
from bayesbench.integrate.modes import finite_starts
from bayesbench.model.target import Target
from bayesbench.nested.blocks import Summits
from bayesbench.nested.split import Split
from bayesbench.nested.warp import Warp
from bayesbench.numerics import Array, product
from bayesbench.numerics.differences import Differences
from bayesbench.numerics.weighted import Sample

if TYPE_CHECKING:
    from bayesbench.nested.latent_density import LatentDensity

# Doubles in the inner points of one batch of outer points, and in the results that are kept.
BATCH_ELEMENTS, KEPT_ELEMENTS = 2**20, 2**24
# A squared distance from the conditional mode, in sds, at which its search may stop. A rule of
# several nodes hardly cares where it is centred. Laplace's determinant does.
FOR_NODES, FOR_LAPLACE, FOR_DERIVATIVES, TO_ROUNDING = 1e-2, 1e-3, 1e-6, 1e-14
FEW_LATENT = 100


@dataclass(frozen=True)
class Precision:
    """How the inner integral is taken.

    Groups get `nodes` on each axis, of which one is Laplace's method. A field gets Laplace's
    method, with or without its `next_term`, plus any `correction` of the log integral. Where that
    is far below `floor` it has no mass, and is found more roughly.
    """

    nodes: int = 1
    next_term: bool = False
    correction: Callable[[Array], Array] | None = None
    converged: float = FOR_LAPLACE
    floor: float = -np.inf


type WarmStart = Callable[[Array], Array]


class Marginal:
    """A Density whose scalars are the target's own, as conditional means and variances.

    Its value at a point does not depend on earlier calls. Recent results are kept, because a
    rule asks for the density first and for the scalars at the same points afterwards.
    """

    def __init__(
        self,
        full: Target,
        split: Split,
        density: "LatentDensity",
        precision: Precision,
        warm_start: WarmStart | None,
    ) -> None:
        self.full, self.split, self.precision, self.warm_start = full, split, precision, warm_start
        shapes = full.coordinates.shapes
        self.coordinates = Layout({n: s for n, s in shapes.items() if n not in split.latent})
        self.dim, self.context = self.coordinates.size, full.context
        self.layout, self.covered = full.layout, full.covered
        self.starts, self.transformed = full.starts[:, split.outer], full.transformed[split.outer]
        self.elementwise = np.full(self.dim, -1)
        self.rugged, self.surely_proper = full.rugged, full.surely_proper
        self.warp: Warp | None = None
        self.watched: Array | slice = slice(None)
        self._density, self._cold_start = density, density.part_of(cold_start(full)[None])[0]
        self._kept: dict[bytes, Array] = {}

    def at(self, warm_start: WarmStart | None = None, **precision: Any) -> Self:
        """The same marginal with another warm start, or with another precision."""
        other = copy(self)
        other.precision = replace(self.precision, **precision)
        other.warm_start = warm_start or self.warm_start
        if (
            warm_start
            or replace(other.precision, correction=self.precision.correction) != self.precision
        ):
            other._kept = {}
        return other

    def warped(self, warp: Warp) -> Self:
        """Of the normal scores of the outer variables. It needs a new warm start."""
        other = copy(self)
        other.warp, other.starts, other._kept = warp, warp.scores(self.starts), {}
        if (guess := self.warm_start) is not None:
            other.warm_start = lambda scores: guess(warp.points(scores))
        return other

    def watching(self, columns: Array | None) -> Self:
        """With only these of the target's scalars, or with all of them."""
        other, full = copy(self), self.full
        other.watched, other.layout, other._kept = slice(None), full.layout, {}
        if columns is not None:
            other.watched = columns
            other.layout = Layout({full.labels[column]: () for column in columns})
        other.covered = full.covered[other.watched]
        return other

    @property
    def evaluations_each(self) -> int:
        """About how many evaluations of the target one outer point costs."""
        raise NotImplementedError

    def batches(self, count: int, points_each: int = 1) -> list[slice]:
        raise NotImplementedError

    def integrals(self, summits: Any) -> tuple[Array, Array, Array]:
        """The log integrals without any `correction`, and every scalar's mean and variance."""
        raise NotImplementedError

    def outer(self, points: Array) -> Array:
        """In the target's own coordinates."""
        return points if self.warp is None else self.warp.points(points)

    def summits(self, points: Array, converged: float | None = None) -> Any:
        from bayesbench.nested.block_newton import QUADRATIC

        converged = converged or self.precision.converged
        if self.split.quadratic:
            converged = QUADRATIC
        elif self.precision.nodes == 1:
            # The determinant's errors add up over the groups, and in quadrature within one.
            groups, size = self.split.blocks.shape
            converged = min(converged, FOR_LAPLACE * min(1, FEW_LATENT / (groups**2 * size)))

        def climbed(outer: Array, starts: Array) -> Summits:
            return self._density.summits(outer, starts, converged, self.precision.floor)

        if self.warm_start is None:
            return climbed(self.outer(points), self._cold_start)
        found = climbed(self.outer(points), self.warm_start(points))
        if (lost := np.isinf(found.heights)).any():
            found[lost] = climbed(found.outer[lost], self._cold_start)
        return found

    def _table(self, points: Array) -> Array:
        """For each point: the log density, the conditional means and the conditional variances."""
        keys = [point.tobytes() for point in points]
        table = np.empty((len(points), 1 + 2 * self.layout.size))
        new = np.array([row for row, key in enumerate(keys) if key not in self._kept], int)
        for row, key in enumerate(keys):
            if key in self._kept:
                table[row] = self._kept[key]
        # Rows climb in step with their neighbours, and those further out take longer.
        new = new[np.argsort(np.square(points[new]).sum(axis=1), kind="stable")]
        for rows in (new[part] for part in self.batches(len(new))):
            logs, means, variances = self.integrals(self.summits(points[rows]))
            logs = logs + self._log_slopes(points[rows]).sum(axis=1)
            found = np.column_stack([logs, means[:, self.watched], variances[:, self.watched]])
            table[rows] = found
            self._kept.update(zip((keys[row] for row in rows), found, strict=True))
        for key in list(self._kept)[: max(0, len(self._kept) - KEPT_ELEMENTS // table.shape[1])]:
            del self._kept[key]
        return table

    def _log_slopes(self, points: Array) -> Array:
        return np.zeros(points.shape) if self.warp is None else self.warp.log_slopes(points)

    def log_density(self, points: Array) -> Array:
        parts = product.batches(len(points), max(1, BATCH_ELEMENTS // self.layout.size))
        heights = np.concatenate([np.empty(0), *(self._table(points[r])[:, 0] for r in parts)])
        return heights + self.precision.correction(points) if self.precision.correction else heights

    def sample_at(self, points: Array, weights: Array) -> Sample:
        means, variances = np.hsplit(self._table(points[weights != 0])[:, 1:], 2)
        return Sample(means, weights[weights != 0], variances)

    def scalars(self, points: Array) -> Array:
        return self.sample_at(points, np.ones(len(points))).values

    def outer_scalars(self, points: Array, columns: Array) -> Array:
        return self._density.outer_scalars(self.outer(points), columns)

    def laplace_gradient(self, summits: Summits) -> Array:
        """Exact, in the target's own coordinates, whatever the precision."""
        return self._density.outer_gradients(summits)

    def derivatives(self, points: Array) -> tuple[Array, Array, Array]:
        """The Hessian is from differences: of Laplace's gradient, or else of the values."""
        # Steps of a fifth of an sd, well above the error that the inner search leaves.
        differences, precision = Differences(bend=0.05, first_step=0.02), self.precision
        if precision.nodes > 1 or precision.next_term or precision.correction or self.warp:
            return differences(self.log_density, points)

        def gradient(at: Array) -> Array:
            converged = min(precision.converged, FOR_DERIVATIVES)
            parts = self.batches(len(at))
            return np.vstack([self.laplace_gradient(self.summits(at[r], converged)) for r in parts])

        return differences(self.log_density, points, gradient)

    def cut_off(self, points: Array) -> Array:
        """Wherever there is no density, it may only be that the inner search failed."""
        return np.isneginf(self.log_density(points))

    def culprit(self, point: Array) -> str:
        whole = self._density.join(self.outer(point[None]), self._cold_start[None])
        return self.full.culprit(whole[0])


def cold_start(target: Target) -> Array:
    """The initial point, moved off any saddle that its symmetry would leave it on."""

    def found() -> Array:
        counted = target.evaluations  # this is done once for each model, so no fit counts it
        first = target.starts[0] + 1e-3 * np.tanh(target.starts[3] - target.starts[0])
        if not np.isfinite(target.log_density(first[None])[0]):
            first = finite_starts(target, 1)[0]
        target.context.evaluations = counted
        return first

    return target.part(("cold start", target.context.seed), found, of_data=True)
