"""The joint posterior that an outer rule and the conditional posteriors at its points stand for."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from bayesbench.core.density import Density
from bayesbench.core.findings import Check, Finding
from bayesbench.core.posteriors import LARGEST_SAMPLE, Posterior, Quadrature
from bayesbench.nested.marginal import Marginal
from bayesbench.nested.quantiles import Quantiles, latent_quantiles
from bayesbench.nested.split import NO_GROUP, whole_valued
from bayesbench.nested.tally import Tally, spread_out
from bayesbench.numerics import Array, product, weighted
from bayesbench.numerics.sizes import power_of_two
from bayesbench.numerics.weighted import Moments, Sample
from bayesbench.verdict import thresholds as limit
from bayesbench.verdict.comparison import promised, worst_of

SUMMARY = np.array([0.05, 0.5, 0.95])
# Of the mixture behind the quantiles: its numbers in all, and its least and most points.
MIXTURE_ELEMENTS, FEWEST_MIXED, MOST_MIXED = 2**17, 128, 512
# Behind correlations: the draws at each outer point, and the least and the most points.
JOINT_DRAWS, FEWEST_JOINT, MOST_JOINT = 16, 128, 1024
# The work that the outer points behind one set of draws may cost, and the least that one counts as.
DRAWING_WORK, LEAST_WORK = 2**30, 2**16


@dataclass(frozen=True, eq=False)
class Outer:
    """A rule, with many points from it, some of those, and the moments of the twins under it."""

    marginal: Marginal
    rule: Quadrature
    dense: Sample
    mixture: Sample
    gaussian: Moments


def outer_of(marginal: Marginal, rule: Quadrature) -> Outer:
    assert rule.smooth is not None
    seed, scalars = marginal.context.stream(5), marginal.layout.size
    dense = rule.smooth(seed)
    dense = Sample(dense.values[dense.weights > 0], dense.weights[dense.weights > 0])
    count = power_of_two(MIXTURE_ELEMENTS // scalars, FEWEST_MIXED, MOST_MIXED)
    mixture = dense if len(dense.weights) <= count else spread_out(dense, count, seed)

    def moments_of(part: Marginal) -> Moments:
        batches = product.batches_of(len(rule.weights), len(part.columns))
        return weighted.moments(part.sample_at(rule.points[b], rule.weights[b]) for b in batches)

    # Without a surrogate, each part would search for the latent modes again.
    parts = [marginal] if marginal.source is marginal.exact else marginal.in_parts(marginal.columns)
    return Outer(marginal, rule, dense, mixture, Moments(*np.hstack([*map(moments_of, parts)])))


class NestedPosterior(Posterior):
    def __init__(self, outer: Outer, tally: Tally) -> None:
        self.outer, self.tally, self.inner = outer, tally, outer.marginal.inner
        self.seed = outer.marginal.context.stream(5)
        if chains := tally.schedule:
            self.draw_cost = (chains.temperatures + 1) * chains.steps

    @cached_property
    def _estimate(self) -> tuple[Moments, Array]:
        """The moments, and their standard errors in sds."""
        exact, gaussian = self.inner.exact, self.outer.gaussian
        moments, errors = self.tally.moments(gaussian)
        return Moments(*np.where(exact, gaussian, moments)), np.where(exact, 0, errors)

    def moments(self, target: Density) -> Moments:
        return self._estimate[0]

    def quantiles(self, target: Density, probabilities: Array) -> Array:
        usual = np.array_equal(probabilities, SUMMARY)
        return (self._summary if usual else self._quantiles(probabilities)).values

    @cached_property
    def _summary(self) -> Quantiles:
        return self._quantiles(SUMMARY)

    def _quantiles(self, probabilities: Array) -> Quantiles:
        outer, is_outer = self.outer, self.inner.split.scalar_groups == NO_GROUP
        values, errors = np.empty((len(probabilities), len(is_outer))), np.zeros((2, len(is_outer)))
        given = outer.mixture, self.tally, (outer.gaussian, self._estimate[0]), probabilities
        for part in outer.marginal.in_parts(np.flatnonzero(~is_outer), len(outer.mixture.weights)):
            found = latent_quantiles(part, *given)
            values[:, part.columns], errors[:, part.columns] = found.values, found[1:]
        if is_outer.any():
            own = self.inner.outer_scalars(outer.marginal.exact.outer(outer.dense.values))
            sample = replace(outer.dense, values=own)
            values[:, is_outer] = weighted.quantiles(sample, probabilities)
        # The quantiles of a count or an indicator move in steps, and have no error to speak of.
        whole = whole_valued(self.inner.target)
        return Quantiles(np.where(whole, values.round(), values), *np.where(whole, 0, errors))

    def scatter(self, confine: bool = False) -> Finding:
        moments, errors = self._estimate
        multiple, target = limit.TRUSTED_ERROR / limit.TRUSTED_STANDARD_ERROR, self.inner.target
        how = f"which is {multiple:g} standard errors"
        among = promised(target, moments)
        return worst_of(Check.DRAWS, target, multiple * errors, among, how, confine)

    def quantile_errors(self, confine: bool = False) -> tuple[Finding, float]:
        """The finding, and the most of it that is noise."""
        target, (_, errors, noises) = self.inner.target, self._summary
        among = promised(target, self._estimate[0])
        noise = worst_of(Check.QUANTILES, target, noises, among).size
        return worst_of(Check.QUANTILES, target, errors, among, confine=confine), noise

    def _rows(self, points: Sample, each: int, seed: int) -> Iterator[Sample]:
        """`each` draws at each outer point, in batches."""
        rng, exact = np.random.default_rng(seed), self.outer.marginal.exact
        values, weights = points.values[points.weights > 0], points.weights[points.weights > 0]
        for rows in self.inner.batches(len(weights), max(each, 2)):
            modes = exact.modes(values[rows])
            if modes.found.any():
                draws = self.inner.draws(modes[modes.found], each, self.tally.schedule, rng)
                shares = np.repeat(weights[rows][modes.found] / each, each)
                yield Sample(np.concatenate(draws), shares)

    def _joint(self, count: int) -> Iterator[Sample]:
        return self._rows(spread_out(self.outer.dense, count, self.seed), JOINT_DRAWS, self.seed)

    @cached_property
    def _small_sample(self) -> Sample | None:
        fitting = LARGEST_SAMPLE // (JOINT_DRAWS * self.inner.target.layout.size)
        if fitting < FEWEST_JOINT:
            return None
        most = MOST_JOINT if self.tally.schedule is None else 2 * FEWEST_JOINT
        return _pooled(self._joint(power_of_two(fitting // 8, FEWEST_JOINT, most)))

    def rule(self, target: Density) -> Iterator[Sample]:
        return iter([self._small_sample]) if self._small_sample else self._joint(FEWEST_JOINT)

    def sample(self, target: Density) -> Sample:
        rows = max(256, LARGEST_SAMPLE // target.layout.size)
        return self._small_sample or self.draws(target, rows, self.seed)

    def draws(self, target: Density, count: int, seed: int) -> Sample:
        """Each at an outer point of its own, unless those are too dear."""
        dim, work = self.outer.marginal.dim, max(self.inner.work, LEAST_WORK)
        each = 1 if dim and count * work <= DRAWING_WORK else JOINT_DRAWS
        count = -(-count // each)
        fresh = self.outer.rule.fresh_points if dim else lambda *a: spread_out(self.outer.dense, *a)
        return _pooled(self._rows(fresh(count, seed), each, seed))


def _pooled(batches: Iterator[Sample]) -> Sample:
    parts = list(batches)
    weights = np.concatenate([part.weights for part in parts])
    return Sample(np.concatenate([part.values for part in parts]), weights / weights.sum())
