"""Checks of the 5% and 95% quantiles, which `trusted` promises too."""

import numpy as np

from bayesbench.core.density import Density
from bayesbench.core.findings import Check, Finding
from bayesbench.numerics import Array, weighted
from bayesbench.numerics.weighted import Moments, Sample
from bayesbench.verdict.comparison import promised, worst_of
from bayesbench.verdict.thresholds import QUANTILE_OVER_MOMENT

TAIL, STEP = 0.05, 0.01
# The quantiles that the checks need: each promised one, and one on either side for the slope.
LEVELS = np.array([TAIL - STEP, TAIL, TAIL + STEP, 1 - TAIL - STEP, 1 - TAIL, 1 - TAIL + STEP])


def quantile_error(
    density: Density,
    moments: Moments,
    columns: Array,
    sample: Sample,
    at_levels: Array,
    rule_error: float | None,
) -> Finding:
    """The largest standard error of the `columns` in `sample`, in sds, were its rows independent.

    It is large where a tail has few, heavy points, or where the density at a quantile is low.
    Rows that miss the answer's `moments` have missed some mass. Rows from an interpolant come with
    the error of its rule, which they share, and they miss the quantiles by more than the moments.
    """
    mean, sd = moments.mean[columns], moments.sd[columns]
    squares = np.square(sample.weights)
    beyond = [squares @ (sample.values < at_levels[1]), squares @ (sample.values > at_levels[4])]
    variances = (1 - 2 * TAIL) * np.array(beyond) + TAIL**2 * squares.sum()
    slopes = (at_levels[[2, 5]] - at_levels[[0, 3]]) / (2 * STEP)
    with np.errstate(all="ignore"):
        errors = (np.sqrt(variances) * slopes).max(axis=0)
        own = weighted.moments([sample])
        gaps = np.maximum(np.abs(own.mean - mean), np.abs(own.sd - sd))
        if rule_error is not None:
            gaps = QUANTILE_OVER_MOMENT * (gaps + rule_error * sd)
        errors = np.maximum(errors, gaps)
        sizes = np.zeros(density.layout.size)
        # The quantiles of a count or an indicator move in steps, and have no slope.
        sizes[columns] = np.where((at_levels == at_levels.round()).all(axis=0), 0, errors / sd)
    return worst_of(Check.QUANTILES, density, sizes, promised(density, moments))
