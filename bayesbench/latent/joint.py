"""What the posteriors of groups and of a field share: an outer posterior, and draws given it."""

import numpy as np

from bayesbench.core.density import Density
from bayesbench.core.gaussians import Mixture
from bayesbench.core.posteriors import Posterior, Quadrature
from bayesbench.latent.marginal import Marginal
from bayesbench.latent.split import NO_GROUP
from bayesbench.numerics import Array, weighted
from bayesbench.numerics.weighted import Sample

# Effective size over size, above which the first points of a set serve better than a resample.
EVEN_ENOUGH = 0.6


class JointPosterior(Posterior):
    """Subclasses draw the latent variables at some outer points, the anchors."""

    def __init__(self, marginal: Marginal, outer: Quadrature | Mixture) -> None:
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
        rows = weighted.resample(self._dense.weights, count, self.seed)
        return Sample(self._dense.values[rows], np.full(count, 1 / count))

    def shape_sample(self, target: Density) -> Sample:
        """Draws that give each scalar's shape. They need not be joint."""
        raise NotImplementedError

    def quantiles(self, target: Density, probabilities: Array) -> Array:
        sample = self.shape_sample(target)
        result = weighted.quantiles(sample, probabilities)
        # The draws give the shape. Their location and scale are known better from the rule.
        drawn, known = weighted.moments([sample]), self.moments(target)
        with np.errstate(all="ignore"):
            ratio = known.sd / drawn.sd
            moved = known.mean + ratio * (result - drawn.mean)
        # Moments that are far apart rest on a tail, and say nothing of the quantiles. A scalar
        # that takes whole values keeps them.
        close = (np.abs(ratio - 1) < 0.2) & (result != np.round(result)).any(axis=0)
        moved = np.clip(moved, sample.values.min(axis=0), sample.values.max(axis=0))
        result = np.where(close, moved, result)
        if self.is_outer.any():
            points, weights = self._dense.values, self._dense.weights
            values = self.marginal.blocks.outer_scalars(points[weights > 0], self.is_outer)
            outer = Sample(values, weights[weights > 0])
            result[:, self.is_outer] = weighted.quantiles(outer, probabilities)
        return result


def power_of_two(near: int, least: int, most: int) -> int:
    return min(most, max(least, 1 << max(near, 1).bit_length() - 1))
