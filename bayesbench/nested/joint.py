"""What the posteriors of groups and of a field share: an outer posterior, and draws given it."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from bayesbench.core.density import Density
from bayesbench.core.posteriors import Posterior, Quadrature
from bayesbench.nested.marginal import Marginal
from bayesbench.nested.split import NO_GROUP
from bayesbench.numerics import Array, product, weighted
from bayesbench.numerics.sizes import power_of_two
from bayesbench.numerics.weighted import Moments, Sample

# Effective size over size, above which the first points of a set serve better than a resample.
EVEN_ENOUGH = 0.6
# Where the outer rule watched only some scalars, at most so many points are visited for the rest.
MOST_REVISITED = 512
# Doubles that the outer points behind one set of draws may cost, and the most draws at one of them.
DRAWING_WORK, MOST_SHARING = 2**26, 16
# Even the smallest costs as much as this many.
LEAST_COST = 2**13


class Whole(NamedTuple):
    """Over the outer rule: the conditional means' moments, and the mean conditional variance."""

    between: Moments
    within: Array

    @property
    def moments(self) -> Moments:
        return Moments(self.between.mean, np.sqrt(self.between.sd**2 + self.within))


class Shape(NamedTuple):
    """Quantiles from some draws, with the moments and the range of those draws."""

    quantiles: Array
    moments: Moments
    least: Array
    most: Array


class JointPosterior(Posterior):
    """Subclasses draw the latent variables at some outer points, the anchors."""

    def __init__(self, marginal: Marginal, outer: Quadrature) -> None:
        self.marginal, self.outer = marginal, outer
        self.seed = marginal.context.stream(5)
        assert outer.smooth is not None
        self._dense = outer.smooth(self.seed)
        self.is_outer = marginal.split.scalar_groups == NO_GROUP

    def anchors(self, count: int) -> Sample:
        """Up to `count` weighted outer points."""
        points, weights = self._dense.values[:count], self._dense.weights[:count]
        if (total := weights.sum()) > 0:
            weights = weights / total
            if weighted.effective_size(weights) > EVEN_ENOUGH * count:
                return Sample(points[weights > 0], weights[weights > 0])
        rows = np.zeros(count, int)
        if self.marginal.dim:
            rows = weighted.stratified(self._dense, count, self.seed)
        return Sample(self._dense.values[rows], np.full(count, 1 / count))

    def fresh_anchors(self, count: int, seed: int, cost: int) -> tuple[Sample, int]:
        """Outer points for `count` draws, and the draws at each: one, unless they are too dear."""
        if not self.marginal.dim:
            return self.anchors(1), count
        each = power_of_two(count * max(cost, LEAST_COST) // DRAWING_WORK, 1, MOST_SHARING)
        drawn = self.outer.fresh_points(-(-count // each), seed)
        return Sample(drawn.values[drawn.weights > 0], drawn.weights[drawn.weights > 0]), each

    @cached_property
    def whole(self) -> Whole:
        marginal, rule = self.marginal, Sample(self.outer.points[:], self.outer.weights)
        if not isinstance(marginal.watched, slice):
            marginal = marginal.watching(None)
            rule = rule if len(rule.weights) <= MOST_REVISITED else self.anchors(MOST_REVISITED)
        within = np.zeros(marginal.layout.size)

        def means(rows: slice) -> Sample:
            batch = marginal.sample_at(rule.values[rows], rule.weights[rows])
            within[:] += batch.weights @ batch.variances
            return Sample(batch.values, batch.weights)

        parts = product.batches(len(rule.weights), max(1, 2**21 // marginal.layout.size))
        return Whole(weighted.moments(map(means, parts)), within)

    def shape(self, probabilities: Array) -> Shape:
        raise NotImplementedError

    def quantiles(self, target: Density, probabilities: Array) -> Array:
        result, drawn, least, most = self.shape(probabilities)
        # The draws give the shape. Their location and scale are known better from the rule.
        known = self.moments(target)
        with np.errstate(all="ignore"):
            ratio = known.sd / drawn.sd
            moved = known.mean + ratio * (result - drawn.mean)
        # Moments that are far apart rest on a tail, and say nothing of the quantiles. A scalar
        # that takes whole values keeps them.
        close = (np.abs(ratio - 1) < 0.25) & (result != np.round(result)).any(axis=0)
        result = np.where(close, np.clip(moved, least, most), result)
        if self.is_outer.any():
            points, weights = self._dense.values, self._dense.weights
            values = self.marginal.outer_scalars(points[weights > 0], self.is_outer)
            outer = Sample(values, weights[weights > 0])
            result[:, self.is_outer] = weighted.quantiles(outer, probabilities)
        return result
