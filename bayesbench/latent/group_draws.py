"""The joint posterior that an outer rule and the quadratures within groups stand for."""

from functools import lru_cache

import numpy as np

from bayesbench.core.posteriors import Posterior, Quadrature
from bayesbench.latent.collapsed import Collapsed
from bayesbench.latent.split import MANY_GROUPS, NO_GROUP
from bayesbench.model.target import Target
from bayesbench.numerics import Array, hermite, product, weighted
from bayesbench.numerics.weighted import Moments, Sample


@lru_cache(maxsize=8)
def _candidates(nodes: int, size: int) -> tuple[Array, Array, float]:
    """Standard points, the rule's cardinal functions there, and the width of a cell if any."""
    if size == 1:
        reach = hermite.rule(nodes)[0][-1] + 4 / nodes**0.25
        edges, width = np.linspace(-reach, reach, max(48, 5 * nodes) + 1, retstep=True)
        points = edges[1:] - width / 2
        return points[:, None], hermite.cardinal(points, nodes).T, float(width)
    points, bases, inverse_density = hermite.probe(nodes, size, 1024)
    return points, product.row_products(bases, len(points)).T * np.sqrt(inverse_density), 0.0


def _invert(masses: Array, levels: Array, nodes: int, size: int) -> Array:
    """Standard points at `levels` (rows, draws) of the interpolant of each row of `masses`."""
    points, basis, width = _candidates(nodes, size)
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


class GroupedPosterior(Posterior):
    """Moments come from the quadratures, and quantiles and draws from their interpolants.

    Scalars that depend on several groups have only the draws to go by.
    """

    def __init__(self, target: Collapsed, outer: Quadrature, rows: int, trusted: bool) -> None:
        self.collapsed, self.outer, self.rows, self.trusted = target, outer, rows, trusted
        self.shared = target.split.scalar_groups == MANY_GROUPS
        assert outer.smooth is not None
        self._dense = outer.smooth()
        self._joint: Sample | None = None

    def _draw(self, anchors: int, rows: int, joint: bool) -> Sample:
        """`rows` draws that share `anchors` outer points, stratified within each group."""
        target, (groups, size) = self.collapsed, self.collapsed.split.blocks.shape
        points, weights = self._dense.values[:anchors], self._dense.weights[:anchors]
        points, weights = points[weights > 0], weights[weights > 0]
        each = max(1, rows // len(points))
        rng = np.random.default_rng(0)
        strata = np.broadcast_to(np.arange(len(points))[:, None], (len(points), groups))
        offsets = (rng.permuted(strata, axis=0) + 0.5) / len(points)
        values = np.empty((len(points), each, target.layout.size))
        usable = np.ones(len(points), bool)
        for part in target.batches(len(points), max(each, 8 if size == 1 else 256)):
            given = target.integrate(points[part], target.summits(points[part]))
            usable[part] = np.isfinite(given.log_marginal)
            masses = given.masses.swapaxes(1, 2).reshape(-1, given.masses.shape[1])
            levels = (np.arange(each) + offsets[part].reshape(-1, 1)) / each
            standard = _invert(np.nan_to_num(masses, nan=1), levels, target.nodes, size)
            if joint:
                order = rng.random(levels.shape).argsort(axis=1)
                standard = np.take_along_axis(standard, order[..., None], axis=1)
            latent = given.summits.place(standard.reshape(-1, groups, each, size).swapaxes(1, 2))
            outer = np.repeat(points[part], each, axis=0)
            whole = target.density.join(outer, latent.reshape(-1, groups, size))
            values[part] = target.full.scalars(whole).reshape(-1, each, target.layout.size)
        if not usable.all():
            values, weights = values[usable], weights[usable]
        weights = np.repeat(weights / (each * weights.sum()), each)
        return Sample(values.reshape(len(weights), -1), weights)

    def sample(self, target: Target) -> Sample:
        if self._joint is None:
            rows = min(self.rows, _power_of_two(2**24 // target.layout.size, 512, self.rows))
            anchors = _power_of_two(2**26 // self.collapsed.cost, 256, rows)
            self._joint = self._draw(anchors, rows, joint=True)
        return self._joint

    def moments(self, target: Target) -> Moments:
        exact = self.outer.moments(self.collapsed)
        if not self.shared.any():
            return exact
        drawn = weighted.moments([self.sample(target)])
        return Moments(*(np.where(self.shared, *pair) for pair in zip(drawn, exact, strict=True)))

    def quantiles(self, target: Target, probabilities: Array) -> Array:
        if self.shared.any():
            sample = self.sample(target)
        else:
            rows = _power_of_two(2**20 // target.layout.size, 256, 8192)
            anchors = _power_of_two(2**21 // self.collapsed.cost, 16, rows // 16)
            sample = self._draw(anchors, rows, joint=False)
        result = weighted.quantiles(sample, probabilities)
        if self.trusted:
            # The draws give the shape. Their location and scale are known better from the rule.
            drawn, exact = weighted.moments([sample]), self.moments(target)
            ratio = np.divide(exact.sd, drawn.sd, out=np.ones_like(drawn.sd), where=drawn.sd > 0)
            result = exact.mean + ratio * (result - drawn.mean)
            result = np.clip(result, sample.values.min(axis=0), sample.values.max(axis=0))
        outer = self.collapsed.split.scalar_groups == NO_GROUP
        if outer.any():
            result[:, outer] = weighted.quantiles(self._outer_scalars(outer), probabilities)
        return result

    def _outer_scalars(self, columns: Array) -> Sample:
        points, weights = self._dense.values, self._dense.weights
        values = self.collapsed.density.outer_scalars(points[weights > 0], columns)
        return Sample(values, weights[weights > 0])


def _power_of_two(near: int, least: int, most: int) -> int:
    return min(most, max(least, 1 << max(near, 1).bit_length() - 1))
