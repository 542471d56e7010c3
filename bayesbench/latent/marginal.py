"""Integrates the latent variables out of a target, which leaves a density over the outer ones."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from bayesbench.core.layout import Layout
from bayesbench.latent import expansion
from bayesbench.latent.split import MANY_GROUPS, Split
from bayesbench.model.target import Target
from bayesbench.numerics import Array, hermite, product
from bayesbench.numerics.blocks import Summits
from bayesbench.numerics.differences import Differences
from bayesbench.numerics.weighted import Sample
from bayesbench.search.modes import finite_starts

# Doubles in the inner points of one batch of outer points, and in the results that are kept.
BATCH_ELEMENTS, KEPT_ELEMENTS = 2**20, 2**24
# Mirrored pairs behind a field's conditional moments. They serve the outer rule's checks, and as a
# control variate for the draws, so they need to be the same at every point but not accurate.
STAND_IN_PAIRS = 8
# A squared distance from the conditional mode, in sds, at which its search may stop. A rule of
# several nodes hardly cares where it is centred. Laplace's determinant does.
FOR_NODES, FOR_LAPLACE, FOR_DERIVATIVES, TO_ROUNDING = 1e-2, 1e-3, 1e-6, 1e-14


@dataclass(frozen=True)
class Precision:
    """How the inner integral is taken.

    Groups get `nodes` on each axis, of which one is Laplace's method. A field gets Laplace's
    method, with or without its `next_term`, plus any `correction` of the log integral.
    """

    nodes: int = 1
    next_term: bool = False
    correction: Callable[[Array], Array] | None = None
    arrived: float = FOR_LAPLACE


@dataclass(frozen=True)
class Conditionals:
    """The latent variables given each outer point, as points with masses (rows, points, groups)."""

    summits: Summits
    latent: Array
    masses: Array
    log_marginal: Array


type WarmStart = Callable[[Array], Array]


def marginalise(
    target: Target, split: Split, precision: Precision, warm_start: WarmStart | None = None
) -> "Marginal":
    """`warm_start` guesses the conditional modes at some outer points. It only saves work."""
    return Marginal(target, split, precision, warm_start)


@lru_cache
def inner_rule(nodes: int, size: int) -> tuple[Array, Array]:
    """Standard nodes (nodes^size, 1, size) and their log weights."""
    roots, log_weights = hermite.rule(nodes)
    points = product.ProductGrid([roots] * size)[:]
    return points[:, None], product.log_product_weights([log_weights] * size)


class Marginal:
    """A Density whose scalars are the target's own, as conditional means and variances.

    Its value at a point does not depend on earlier calls. Recent results are kept, because a
    rule asks for the density first and for the scalars at the same points afterwards.
    """

    def __init__(
        self, full: Target, split: Split, precision: Precision, warm_start: WarmStart | None
    ) -> None:
        from bayesbench.model.latent import BlockDensity

        self.full, self.split, self.precision, self.warm_start = full, split, precision, warm_start
        shapes = full.coordinates.shapes
        self.coordinates = Layout({n: s for n, s in shapes.items() if n not in split.latent})
        self.dim, self.context = self.coordinates.size, full.context
        self.layout, self.covered = full.layout, full.covered
        self.starts, self.transformed = full.starts[:, split.outer], full.transformed[split.outer]
        self.elementwise = np.full(self.dim, -1)
        self.rugged, self.surely_proper = full.rugged, full.surely_proper
        self.blocks = BlockDensity(full, split.outer, split.blocks, split.term_groups)
        self._cold_start = full.part(
            ("cold start", self.context.seed), lambda: _cold_start(full), of_data=True
        )[split.blocks]
        self._kept: dict[bytes, Array] = {}

    def at(self, warm_start: WarmStart | None = None, **precision: object) -> "Marginal":
        """The same marginal with another warm start, or with another precision."""
        changed = replace(self.precision, **precision)  # type: ignore[arg-type]
        other = marginalise(self.full, self.split, changed, warm_start or self.warm_start)
        if (
            not warm_start
            and replace(changed, correction=self.precision.correction) == self.precision
        ):
            other._kept = self._kept
        return other

    @property
    def evaluations_each(self) -> int:
        """About how many evaluations of the target one outer point costs."""
        nodes = 0 if self.split.is_field else self.precision.nodes ** self.split.blocks.shape[1]
        return 3 + nodes + 2 * expansion.PAIRS * self.precision.next_term

    def batches(self, count: int, points_each: int = 1) -> list[slice]:
        groups, size = self.split.blocks.shape
        points = 2 * STAND_IN_PAIRS if self.split.is_field else self.precision.nodes**size
        each = max(points, points_each) * max(self.full.dim, self.layout.size)
        return list(product.batches(count, max(1, BATCH_ELEMENTS // max(each, groups * size**2))))

    def summits(self, points: Array, arrived: float | None = None) -> Summits:
        from bayesbench.numerics.block_newton import QUADRATIC

        arrived = QUADRATIC if self.split.quadratic else arrived or self.precision.arrived
        if self.warm_start is None:
            return self.blocks.summits(points, self._cold_start, arrived)
        found = self.blocks.summits(points, self.warm_start(points), arrived)
        if (lost := np.isinf(found.heights)).any():
            again = self.blocks.summits(points[lost], self._cold_start, arrived)
            found.centres[lost], found.lower[lost] = again.centres, again.lower
            found.heights[lost] = again.heights
        return found

    def conditionals(self, points: Array, summits: Summits | None = None) -> Conditionals:
        """Without the precision's `correction`."""
        summits = summits or self.summits(points)
        given = (self._in_field if self.split.is_field else self._in_groups)(points, summits)
        given.log_marginal[~np.isfinite(given.log_marginal + summits.heights)] = -np.inf
        return given

    def stand_ins(self, summits: Summits) -> Conditionals:
        """A few draws of a field's Gaussian, the same at every outer point."""
        half = expansion.directions(STAND_IN_PAIRS, self.split.blocks.size, self.context.stream(4))
        latent = summits.place(np.concatenate([half, -half])[:, None])
        masses = np.full((*latent.shape[:2], 1), 1 / latent.shape[1])
        return Conditionals(summits, latent, masses, summits.log_integrals)

    def _in_field(self, points: Array, summits: Summits) -> Conditionals:
        given = self.stand_ins(summits)
        if self.precision.next_term:
            field = expansion.Whitened(self.blocks, points, summits)
            given.log_marginal[:] += expansion.next_term(field, self.context.stream(4))
        return given

    def _in_groups(self, points: Array, summits: Summits) -> Conditionals:
        standard, log_weights = inner_rule(self.precision.nodes, self.split.blocks.shape[1])
        latent = summits.place(standard)
        values = self.blocks.values(points, latent)
        with np.errstate(all="ignore"):
            logs = values[:, :, :-1] + log_weights[:, None]
            peaks = logs.max(axis=1, keepdims=True)
            masses = np.exp(logs - peaks)
            totals = masses.sum(axis=1, keepdims=True)
            groups = (np.log(totals) + peaks)[:, 0] + summits.log_volumes
            log_marginal = groups.sum(axis=1) + values[:, :, -1].max(axis=1)
            return Conditionals(summits, latent, masses / totals, log_marginal)

    def moments_given(self, points: Array, given: Conditionals) -> tuple[Array, Array]:
        """Each scalar's mean and variance. They are zero for one that depends on several groups."""
        values, groups = self.blocks.scalars(points, given.latent), self.split.scalar_groups
        with np.errstate(all="ignore"):
            if self.split.is_field:
                return values.mean(axis=1), (values - values[:, :1]).var(axis=1)
            masses, middle = (
                given.masses[:, :, np.maximum(groups, 0)],
                values[:, values.shape[1] // 2],
            )
            offsets = np.where(masses > 0, values - middle[:, None], 0)
            shift = np.einsum("nks,nks->ns", masses, offsets)
            variances = np.einsum("nks,nks,nks->ns", masses, offsets, offsets) - shift**2
        shared = groups == MANY_GROUPS
        return np.where(shared, 0, middle + shift), np.where(shared, 0, np.maximum(variances, 0))

    def _table(self, points: Array) -> Array:
        """For each point: the log density, the conditional means and the conditional variances."""
        keys = [point.tobytes() for point in points]
        table = np.empty((len(points), 1 + 2 * self.layout.size))
        new = np.array([row for row, key in enumerate(keys) if key not in self._kept], int)
        for row, key in enumerate(keys):
            if key in self._kept:
                table[row] = self._kept[key]
        for rows in (new[part] for part in self.batches(len(new))):
            given = self.conditionals(points[rows])
            found = np.column_stack([given.log_marginal, *self.moments_given(points[rows], given)])
            table[rows] = found
            self._kept.update(zip((keys[row] for row in rows), found, strict=True))
        for key in list(self._kept)[: max(0, len(self._kept) - KEPT_ELEMENTS // table.shape[1])]:
            del self._kept[key]
        return table

    def log_density(self, points: Array) -> Array:
        parts = product.batches(len(points), max(1, BATCH_ELEMENTS // self.layout.size))
        heights = np.concatenate([np.empty(0), *(self._table(points[r])[:, 0] for r in parts)])
        return heights + self.precision.correction(points) if self.precision.correction else heights

    def sample_at(self, points: Array, weights: Array) -> Sample:
        means, variances = np.hsplit(self._table(points[weights != 0])[:, 1:], 2)
        return Sample(means, weights[weights != 0], variances)

    def scalars(self, points: Array) -> Array:
        return self.sample_at(points, np.ones(len(points))).values

    def laplace_gradient(self, points: Array) -> tuple[Array, Array]:
        """Laplace's log marginal, whatever the precision, and its exact gradient."""
        summits = self.summits(points, min(self.precision.arrived, FOR_DERIVATIVES))
        return summits.log_integrals, self.blocks.outer_gradients(points, summits)

    def derivatives(self, points: Array) -> tuple[Array, Array, Array]:
        """The Hessian is from differences: of Laplace's gradient, or else of the values."""
        # Steps of a fifth of an sd, well above the error that the inner search leaves.
        differences, precision = Differences(bend=0.05, first_step=0.02), self.precision
        if precision.nodes > 1 or precision.next_term or precision.correction:
            return differences(self.log_density, points)
        return differences(self.log_density, points, lambda at: self.laplace_gradient(at)[1])

    def cut_off(self, points: Array) -> Array:
        """Wherever there is no density, it may only be that the inner search failed."""
        return np.isneginf(self.log_density(points))

    def culprit(self, point: Array) -> str:
        return self.full.culprit(self.blocks.join(point[None], self._cold_start[None, None])[0])


def _cold_start(target: Target) -> Array:
    """The initial point, moved off any saddle that its symmetry would leave it on."""
    counted = target.evaluations  # this is done once for each model, so no fit counts it
    first = target.starts[0] + 1e-3 * np.tanh(target.starts[3] - target.starts[0])
    if not np.isfinite(target.log_density(first[None])[0]):
        first = finite_starts(target, 1)[0]
    target.context.evaluations = counted
    return first
