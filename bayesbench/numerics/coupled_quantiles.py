"""Quantiles of some draws, corrected by twins whose distribution is a known Gaussian mixture.

The twins' exact quantile is read off the plot of one sorted set against the other. That has no
error at all for a draw that is a monotone function of its twin.
"""

import numpy as np
from scipy.special import ndtr, ndtri

from bayesbench.numerics import Array

# The 95% quantile of the standard normal.
TAIL_SCORE = 1.645
# The search for a quantile ends with a step of this many sds.
MOST_STEPS, LAST_STEP = 60, 2e-3


def mixture_quantiles(means: Array, sds: Array, weights: Array, probabilities: Array) -> Array:
    """Of the mixture down each column. Newton's method on the normal score suits any tail.

    Between two modes it may overshoot, so a step that leaves the known bracket halves it instead.
    """
    centre, scores = weights @ means, ndtri(probabilities)[:, None]
    spread = np.sqrt(weights @ (sds**2 + (means - centre) ** 2))
    # A component with no width would leave no slope to follow.
    sds = np.maximum(sds, 0.02 * spread)
    found = centre + spread * scores
    own = means + sds * scores[:, None]
    low, high = own.min(axis=1), own.max(axis=1)
    going = np.arange(len(centre))
    for _ in range(MOST_STEPS):
        at, widths = found[:, going], sds[:, going]
        standard = (at[:, None] - means[:, going]) / widths
        reached = ndtri(np.clip(weights @ ndtr(standard), 1e-15, 1 - 1e-15))
        slopes = (weights @ (np.exp(-(standard**2) / 2) / widths)) * np.exp(reached**2 / 2)
        low, high = np.where(reached < scores, at, low), np.where(reached > scores, at, high)
        with np.errstate(all="ignore"):
            ahead = at + (scores - reached) / slopes
        found[:, going] = np.where((low <= ahead) & (ahead <= high), ahead, (low + high) / 2)
        moving = (np.abs(found[:, going] - at) > LAST_STEP * spread[going]).any(axis=0)
        if not len(going := going[moving]):
            break
        low, high = low[:, moving], high[:, moving]
    return found


def read_off(draws: Array, twins: Array, weights: Array, levels: Array) -> Array:
    """The draws that have as much weight below them as `levels` have among the twins.

    Each scalar is a row of the first two, and a column of `levels`.
    """
    rows, order = np.arange(len(draws)), draws.argsort(axis=1)
    totals, slack = weights.take(order).cumsum(axis=1), weights.min() / 2
    result = np.empty(levels.shape)
    for place, level in enumerate(levels):
        below = twins < level[:, None]
        low = twins.max(axis=1, where=below, initial=-np.inf)
        high = twins.min(axis=1, where=~below, initial=np.inf)
        share = np.nan_to_num((level - low) / (high - low))
        above = np.count_nonzero(totals < (below @ weights + slack)[:, None], axis=1)
        ends = draws[rows, order[rows, np.clip([above - 1, above], 0, len(weights) - 1)]]
        result[place] = (1 - share) * ends[0] + share * ends[1]
    return result
