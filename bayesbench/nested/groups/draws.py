"""The joint posterior that an outer rule and the quadratures within groups stand for."""

from functools import cached_property, lru_cache

import numpy as np

from bayesbench.core.density import Density
from bayesbench.core.posteriors import Quadrature
from bayesbench.nested.groups.marginal import GroupMarginal
from bayesbench.nested.joint import JointPosterior, Shape
from bayesbench.nested.split import MANY_GROUPS
from bayesbench.numerics import Array, hermite, product, weighted
from bayesbench.numerics.sizes import power_of_two
from bayesbench.numerics.weighted import Moments, Sample


@lru_cache(maxsize=8)
def _candidates(nodes: int, size: int, seed: int) -> tuple[Array, Array, float]:
    """Standard points, the rule's cardinal functions there, and the width of a cell if any."""
    if size == 1:
        reach = hermite.rule(nodes)[0][-1] + 4 / nodes**0.25
        edges, width = np.linspace(-reach, reach, max(48, 5 * nodes) + 1, retstep=True)
        points = edges[1:] - width / 2
        return points[:, None], hermite.cardinal(points, nodes).T, float(width)
    points, bases, inverse_density = hermite.probe(nodes, size, 1024, seed)
    return points, product.row_products(bases, len(points)).T * np.sqrt(inverse_density), 0.0


def _invert(masses: Array, levels: Array, nodes: int, size: int, seed: int) -> Array:
    """Standard points at `levels` (rows, draws) of the interpolant of each row of `masses`."""
    points, basis, width = _candidates(nodes, size, seed)
    cells = np.square(np.sqrt(masses) @ basis)
    cells /= cells.sum(axis=1, keepdims=True)
    # Each row sums to one, so one running sum and one search serve all of them.
    cdf = np.cumsum(cells)
    wanted = levels + np.arange(len(cells))[:, None]
    found = np.minimum(np.searchsorted(cdf, wanted), len(cdf) - 1)
    chosen = points[found % len(points)]
    if width:
        within = np.clip((cdf[found] - wanted) / np.maximum(cells.ravel()[found], 1e-300), 0, 1)
        chosen += width * (0.5 - within)[..., None]
    return chosen


class GroupedPosterior(JointPosterior):
    """Moments come from the quadratures, and quantiles and draws from their interpolants.

    Scalars that depend on several groups have only the `rows` draws to go by.
    """

    marginal: GroupMarginal

    def __init__(self, marginal: GroupMarginal, outer: Quadrature, rows: int) -> None:
        super().__init__(marginal, outer)
        self.rows = rows
        self.shared = marginal.split.scalar_groups == MANY_GROUPS
        size = marginal.split.blocks.shape[1]
        self._anchor_cost = marginal.full.cost * (marginal.precision.nodes**size + 6 * size)

    def _stratified(self, anchors: int, rows: int, joint: bool) -> Sample:
        chosen = self.anchors(anchors if self.marginal.dim else 1)
        return self._draw(chosen, max(1, rows // len(chosen.weights)), joint, self.seed)

    def _draw(self, chosen: Sample, each: int, joint: bool, seed: int) -> Sample:
        """`each` draws at each outer point, stratified within each group."""
        marginal, (groups, size) = self.marginal, self.marginal.split.blocks.shape
        points, weights = chosen.values, chosen.weights
        rng = np.random.default_rng(seed)
        strata = np.broadcast_to(np.arange(len(points))[:, None], (len(points), groups))
        offsets = (rng.permuted(strata, axis=0) + rng.random(strata.shape)) / len(points)
        values = np.empty((len(points), each, marginal.full.layout.size))
        usable = np.ones(len(points), bool)
        for part in marginal.batches(len(points), max(each, 8 if size == 1 else 256)):
            summits = marginal.summits(points[part])
            given = marginal.conditionals(summits)
            usable[part] = np.isfinite(given.log_integrals)
            masses = np.nan_to_num(
                given.masses.swapaxes(1, 2).reshape(-1, given.masses.shape[1]), nan=1
            )
            levels = (np.arange(each) + offsets[part].reshape(-1, 1)) / each
            standard = _invert(masses, levels, marginal.precision.nodes, size, seed)
            if joint:
                order = rng.random(levels.shape).argsort(axis=1)
                standard = np.take_along_axis(standard, order[..., None], axis=1)
            latent = summits.place(standard.reshape(-1, groups, each, size).swapaxes(1, 2))
            values[part] = marginal.groups.scalars(summits.outer, latent)
        if not usable.all():
            values, weights = values[usable], weights[usable]
        weights = np.repeat(weights / (each * weights.sum()), each)
        return Sample(values.reshape(len(weights), -1), weights)

    @cached_property
    def _joint(self) -> Sample:
        rows = power_of_two(2**24 // self.marginal.full.layout.size, 512, self.rows)
        return self._stratified(
            power_of_two(2**26 // self._anchor_cost, 256, rows), rows, joint=True
        )

    def sample(self, target: Density) -> Sample:
        return self._joint

    def draws(self, target: Density, count: int, seed: int) -> Sample:
        return self._draw(*self.fresh_anchors(count, seed, self._anchor_cost), True, seed)

    @cached_property
    def shape_sample(self) -> Sample:
        """Draws that give each scalar's shape. They need not be joint."""
        if self.shared.any():
            return self._joint
        rows = power_of_two(2**20 // self.marginal.full.layout.size, 256, 4096)
        anchors = power_of_two(2**21 // self._anchor_cost, 16, rows // 32)
        return self._stratified(anchors, rows, joint=False)

    def shape(self, probabilities: Array) -> Shape:
        sample = self.shape_sample
        ends = sample.values.min(axis=0), sample.values.max(axis=0)
        return Shape(weighted.quantiles(sample, probabilities), weighted.moments([sample]), *ends)

    def moments(self, target: Density) -> Moments:
        exact = self.whole.moments
        if not self.shared.any():
            return exact
        drawn = weighted.moments([self._joint])
        return Moments(*(np.where(self.shared, *pair) for pair in zip(drawn, exact, strict=True)))
