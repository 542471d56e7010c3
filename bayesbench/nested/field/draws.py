"""The joint posterior that an outer rule and a field's conditional Gaussians stand for."""

from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np

from bayesbench.core.density import Density
from bayesbench.core.posteriors import LARGEST_SAMPLE, Quadrature
from bayesbench.nested.field.expansion import Whitened
from bayesbench.nested.field.hamiltonian import Sampler, corrected, mirrored
from bayesbench.nested.field.marginal import FieldMarginal
from bayesbench.nested.field.tally import Tally, tally
from bayesbench.nested.field.trend import PolynomialTrend
from bayesbench.nested.joint import JointPosterior, Shape
from bayesbench.nested.split import whole_valued
from bayesbench.numerics import Array, product, weighted
from bayesbench.numerics.coupled_quantiles import mixture_quantiles, read_off
from bayesbench.numerics.sizes import power_of_two
from bayesbench.numerics.weighted import Moments, Sample

# Behind correlations: the draws at each anchor, and the least and the most anchors.
JOINT_DRAWS, FEWEST_JOINT_ANCHORS, MOST_JOINT_ANCHORS = 16, 128, 1024
# A scalar has no use for its linear part where that has less than this share of its variance.
SLIGHT = 1e-3


class Size(NamedTuple):
    """Outer points, and the rounds of 16 draws at each."""

    anchors: int
    rounds: int


class Estimate(NamedTuple):
    """Standard errors are in sds. `of_draws` is the part that more rounds would remove."""

    moments: Moments
    standard_errors: Array
    of_draws: Array


class FieldPosterior(JointPosterior):
    """Draws from each anchor's shifted Gaussian, skewed or else corrected by `sampler`.

    The anchors are few. Their control variates are the stand-in moments and polynomials in the
    outer point, whose means over the whole outer rule are known.
    """

    marginal: FieldMarginal

    def __init__(
        self, marginal: FieldMarginal, outer: Quadrature, sampler: Sampler, size: Size
    ) -> None:
        super().__init__(marginal, outer)
        self.sampler, self.size = sampler, size

    def resized(self, size: Size) -> "FieldPosterior":
        other = FieldPosterior(self.marginal, self.outer, self.sampler, size)
        other.whole = self.whole
        return other

    @cached_property
    def tally(self) -> Tally:
        anchors, origin = self.anchors(self.size.anchors), self.whole.between.mean
        return tally(self.marginal, anchors, self.size.rounds, self.sampler, origin, self.seed)

    @cached_property
    def estimate(self) -> Estimate:
        found, whole = self.tally, self.whole
        weights, count = found.weights, len(found.weights)
        rule = self.outer.points[:], self.outer.weights
        trend = PolynomialTrend(Sample(found.points, weights), Sample(*rule))
        with np.errstate(all="ignore"):
            shift, mean_misses = trend.split(found.means - found.stand_in_means)
            squares = found.squares - 2 * shift * found.means + shift**2
            rest, misses = trend.split(squares - found.stand_in_means**2)
            # The stand-in variances are off by a factor that hardly changes between outer points.
            level, own = trend.split(found.stand_in_variances)
            spread = weights @ own**2
            factor = np.clip(weights @ (own * misses) / spread, 0, 2 * np.abs(rest / level))
            factor = np.where(spread > 1e-12 * whole.within**2, factor, 0)
            rest, misses = rest + factor * (whole.within - level), misses - factor * own
            variance = np.where(self.is_outer, 0, rest) + whole.between.sd**2
            shares = weights**2 * count / max(count - trend.terms - 1, 1)
            errors = np.maximum(shares @ mean_misses**2, shares @ misses**2 / 4 / variance)
            of_draws = weights**2 @ found.noise / 4 / variance
            errors, of_draws = np.where(self.is_outer, 0, np.sqrt([errors, of_draws] / variance))
            mean = whole.between.mean + np.where(self.is_outer, 0, shift)
            return Estimate(Moments(mean, np.sqrt(variance)), errors, of_draws)

    def moments(self, target: Density) -> Moments:
        return self.estimate.moments

    @cached_property
    def drawn(self) -> Moments:
        """Of the anchors' own draws, with no help from the outer rule."""
        found = self.tally
        mean = found.weights @ found.means
        with np.errstate(all="ignore"):
            return Moments(
                self.whole.between.mean + mean, np.sqrt(found.weights @ found.squares - mean**2)
            )

    def shape(self, probabilities: Array) -> Shape:
        found, origin, drawn = self.tally, self.whole.between.mean, self.drawn
        count, each = found.draws.shape[1:]
        weights = np.repeat(found.weights / each, each)
        result, ends = np.empty((len(probabilities), len(origin))), np.empty((2, len(origin)))
        with np.errstate(all="ignore"):
            for part in product.batches(len(origin), max(1, 2**20 // (count * each))):
                means, variances = found.means[:, part], found.linear_variances[:, part]
                draws = found.draws[part].reshape(-1, count * each)
                companions = found.companions[part] + means.T[..., None].astype(np.float32)
                companions = companions.reshape(draws.shape)
                levels = mixture_quantiles(means, np.sqrt(variances), found.weights, probabilities)
                linear = np.abs(draws - companions).max(axis=1) < 1e-4 * drawn.sd[part]
                bent = ~linear
                levels[:, bent] = read_off(draws[bent], companions[bent], weights, levels[:, bent])
                if (plain := ~(found.weights @ variances > SLIGHT * drawn.sd[part] ** 2)).any():
                    sample = Sample(draws[plain].T, weights)
                    levels[:, plain] = weighted.quantiles(sample, probabilities)
                result[:, part] = levels
                extremes = draws.min(axis=1), draws.max(axis=1)
                ends[:, part] = np.where(linear, [[-np.inf], [np.inf]], extremes)
        result += origin
        # The draws are kept in single precision, about an origin, which would spoil whole values.
        whole_values = whole_valued(self.marginal.full)
        return Shape(np.where(whole_values, np.round(result), result), drawn, *ends + origin)

    def _rows(self, anchors: Sample, each: int, seed: int, mirror: bool) -> Iterator[Sample]:
        """`each` draws at each anchor, in batches."""
        marginal, rng = self.marginal, np.random.default_rng(seed)
        for rows in marginal.batches(len(anchors.weights), max(each, JOINT_DRAWS)):
            summits = marginal.summits(anchors.values[rows])
            if not (found := np.isfinite(summits.heights)).any():
                continue
            field = Whitened(marginal.field, summits[found])
            field = field if marginal.split.quadratic else field.shifted()
            shape = found.sum(), each // (1 + mirror), marginal.field.size
            standard = (
                mirrored(rng.standard_normal(shape)) if mirror else rng.standard_normal(shape)
            )
            if self.sampler.burn_in:
                standard = corrected(field, self.sampler, None, standard, rng, mirror).standard
            elif not marginal.split.quadratic:
                standard = field.skewed(standard)
            values = field.scalars(standard)[0].reshape(found.sum() * each, -1)
            yield Sample(values, np.repeat(anchors.weights[rows][found] / each, each))

    def rule(self, target: Density) -> Iterator[Sample]:
        if self._small_sample is not None:
            return iter([self._small_sample])
        return self._rows(self.anchors(FEWEST_JOINT_ANCHORS), JOINT_DRAWS, self.seed, True)

    @cached_property
    def _small_sample(self) -> Sample | None:
        fitting = LARGEST_SAMPLE // (JOINT_DRAWS * self.marginal.full.layout.size)
        if fitting < FEWEST_JOINT_ANCHORS:
            return None
        anchors = self.anchors(power_of_two(fitting // 8, FEWEST_JOINT_ANCHORS, MOST_JOINT_ANCHORS))
        return _pooled(self._rows(anchors, JOINT_DRAWS, self.seed, True))

    def sample(self, target: Density) -> Sample:
        rows = max(256, LARGEST_SAMPLE // target.layout.size)
        return self._small_sample or self.draws(target, rows, self.seed)

    def draws(self, target: Density, count: int, seed: int) -> Sample:
        cost = self.marginal.field.row_size + JOINT_DRAWS * target.layout.size
        return _pooled(self._rows(*self.fresh_anchors(count, seed, cost), seed, False))


def _pooled(batches: Iterator[Sample]) -> Sample:
    parts = list(batches)
    weights = np.concatenate([part.weights for part in parts])
    return Sample(np.concatenate([part.values for part in parts]), weights / weights.sum())
