"""Checks of the 5% and 95% quantiles, which `trusted` promises too."""

import numpy as np

from bayesbench.core.answer import Answer
from bayesbench.core.density import Density
from bayesbench.core.findings import Check, Finding
from bayesbench.numerics import Array, weighted
from bayesbench.numerics.weighted import Moments, Sample
from bayesbench.verdict.comparison import promised, worst_of
from bayesbench.verdict.thresholds import (
    BLOCKS,
    ERROR_ESTIMATES,
    QUANTILE_OVER_MOMENT,
    QUANTILE_STANDARD_ERRORS,
    STANDARD_ERRORS,
)

TAIL, STEP = 0.05, 0.01
# The quantiles that the checks need: each promised one, and one on either side for the slope.
LEVELS = np.array([TAIL - STEP, TAIL, TAIL + STEP, 1 - TAIL - STEP, 1 - TAIL, 1 - TAIL + STEP])


def inherited_error(answer: Answer) -> float:
    """In sds: the error of the moments, which points that come from the answer itself share."""
    misfit = answer.size_of(Check.MISFIT) / 2  # a bound, which is held to twice the limit
    tails = answer.size_of(Check.TAILS) / 2  # a share of a variance
    return max(answer.size_of(*ERROR_ESTIMATES, Check.CROSS_CHECK), misfit, tails)


def quantile_error(
    density: Density,
    moments: Moments,
    columns: Array,
    sample: Sample,
    at_levels: Array,
    rule_error: float | None,
    withheld: Array,
) -> Finding:
    """The largest error of the quantiles of the `columns` in `sample`, in sds: noise and bias.

    The noise is large where a tail has few, heavy points, or where the density at a quantile is
    low. Rows that miss the answer's `moments` have missed some mass. Rows from an interpolant share
    `rule_error`, and they miss the quantiles by more than the moments.
    """
    mean, sd = moments.mean[columns], moments.sd[columns]
    sd = np.where(withheld[columns], (at_levels[4] - at_levels[1]) / 2, sd)
    beyond = sample.values < at_levels[1], sample.values > at_levels[4]
    noise = np.array([_noise(sample.weights, side) for side in beyond])
    with np.errstate(all="ignore"):
        errors = QUANTILE_STANDARD_ERRORS * (noise * _slopes(at_levels)).max(axis=0)
        own = weighted.moments([sample])
        gaps = np.maximum(np.abs(own.mean - mean), np.abs(own.sd - sd))
        gaps[withheld[columns]] = 0
        if rule_error is None:
            errors = np.maximum(errors, gaps)
        else:
            errors = np.hypot(errors, QUANTILE_OVER_MOMENT * (gaps + rule_error * sd))
        sizes = np.zeros(density.layout.size)
        # The quantiles of a count or an indicator move in steps, and have no slope.
        sizes[columns] = np.where((at_levels == at_levels.round()).all(axis=0), 0, errors / sd)
    among = promised(density, moments)
    return worst_of(Check.QUANTILES, density, sizes, among, confine=len(columns) == len(among))


def _slopes(at_levels: Array) -> Array:
    return (at_levels[[2, 5]] - at_levels[[0, 3]]) / (2 * STEP)


def _noise(weights: Array, beyond: Array) -> Array:
    """The standard error of the mass of the rows that are `beyond`, for each column.

    Sobol points do better than independent ones, unless their weights are uneven. The scatter
    between blocks tells which, but it is too rough to be believed far from that bound.
    """
    members = np.arange(len(weights)) * BLOCKS // len(weights) == np.arange(BLOCKS)[:, None]
    rows = np.vstack([members * weights, weights**2])
    sums, totals = rows @ beyond, rows.sum(axis=1, keepdims=True)
    independent = np.sqrt((1 - 2 * TAIL) * sums[-1] + TAIL**2 * totals[-1])
    scatter = np.sqrt(BLOCKS * (sums - TAIL * totals)[:-1].var(axis=0, ddof=1))
    return np.clip(STANDARD_ERRORS * scatter, independent / 2, independent)
