"""Checks of importance weights, and of the moments that weighted points give."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from bayesbench.core.density import Density
from bayesbench.core.findings import Check, Finding
from bayesbench.core.posteriors import Posterior
from bayesbench.integrate.importance.delta_method import StandardErrors
from bayesbench.numerics import Array, weighted
from bayesbench.numerics.pareto import pareto_k
from bayesbench.numerics.weighted import Moments
from bayesbench.verdict import thresholds as limit
from bayesbench.verdict.comparison import promised, worst_of


def few_points(weights: Array) -> Finding:
    """The figure is the standard error that so many independent draws would leave in a mean."""
    size = weighted.effective_size(weights)
    return Finding(Check.FEW_POINTS, size**-0.5, how=f"{size:,.0f}")


def pareto(log_weights: Array, least_share: float = 0.0) -> Finding:
    """Weights that hardly vary have no tail worth the name, whatever shape is fitted to it."""
    heaviest = weighted.normalise(log_weights)[0].max()
    slight = heaviest <= max(least_share, limit.TELLING_WEIGHT / len(log_weights))
    return Finding(Check.PARETO, -np.inf if slight else pareto_k(log_weights))


def independent_scatter(
    density: Density, moments: Moments, errors: StandardErrors, weights: Array
) -> Finding:
    """For independent draws, whose standard errors are known."""
    multiple = limit.TRUSTED_ERROR / limit.TRUSTED_STANDARD_ERROR
    sizes = multiple * np.maximum(np.maximum(*errors), few_points(weights).size)
    how = f"which is {multiple:g} standard errors"
    return worst_of(Check.SCATTER, density, sizes, promised(density, moments), how)


@dataclass(frozen=True)
class Scatter:
    """How the moments vary between consecutive blocks of a posterior's points.

    That overstates the errors of Sobol points, whose blocks make up for each other. `errors` are
    in sds, and `largest` is the share of each variance that one point carries.
    """

    density: Density
    posterior: Posterior
    moments: Moments
    errors: Array
    largest: Array
    count: int

    @classmethod
    def of(cls, density: Density, posterior: Posterior, moments: Moments, kept: Array) -> "Scatter":
        """`kept` marks the points that have weight, which are the rows of the posterior's rule."""
        blocks = (np.arange(len(kept)) * limit.BLOCKS // len(kept))[kept]
        sums, largest = np.zeros((2, limit.BLOCKS, len(moments.sd))), np.zeros(len(moments.sd))
        start = 0
        with np.errstate(all="ignore"):
            for batch in posterior.rule(density):
                rows = blocks[start : start + len(batch.weights)]
                start += len(batch.weights)
                member = (rows == np.arange(limit.BLOCKS)[:, None]) * batch.weights
                shares = member.sum(axis=1)[:, None]
                squares = batch.squared_offsets(moments.mean)
                sums[0] += (member @ batch.values - shares * moments.mean) / moments.sd
                sums[1] += (member @ squares / moments.sd**2 - shares) / 2
                squares *= batch.weights[:, None]
                largest = np.maximum(largest, squares.max(axis=0, initial=0) / moments.sd**2)
            variances = sums.var(axis=1, ddof=1).max(axis=0) * limit.BLOCKS
        errors = limit.STANDARD_ERRORS * np.sqrt(variances)
        return cls(density, posterior, moments, errors, largest, len(kept))

    def error(self, check: Check = Check.SCATTER, at_least: float = 0.0) -> Finding:
        among, sizes = promised(self.density, self.moments), np.maximum(self.errors, at_least)
        return worst_of(check, self.density, sizes, among, "going by parts of the points")

    def far_points(self) -> Finding:
        """The Pareto shape of the terms of the variance that rests most on one point."""
        among = promised(self.density, self.moments)
        suspect = int(np.argmax(np.where(among, np.nan_to_num(self.largest), 0)))
        telling = max(2 * limit.TELLING_SHARE, limit.TELLING_SQUARE / self.count)
        if not (among[suspect] and self.largest[suspect] > telling):
            return Finding(Check.FAR_POINTS, -np.inf)
        terms = [
            batch.weights * batch.squared_offsets(self.moments.mean)[:, suspect]
            for batch in self.posterior.rule(self.density)
        ]
        with np.errstate(divide="ignore"):
            shape = pareto_k(np.log(np.concatenate(terms)))
        return Finding(Check.FAR_POINTS, shape, self.density.layout.labels[suspect])

    def tails_of(self, log_weights: Array) -> Iterator[Finding]:
        yield pareto(log_weights, limit.TELLING_SHARE)
        yield self.far_points()
