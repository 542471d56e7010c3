"""Quantiles of some draws, corrected by companions whose distribution is a known Gaussian mixture.

The companions' exact quantile is read off the plot of one sorted set against the other. That has no
error at all for a draw that is a monotone function of its companion.
"""

import numpy as np
from scipy.special import ndtr, ndtri

from bayesbench.numerics import Array

NEWTON_STEPS = 4


def mixture_quantiles(means: Array, sds: Array, weights: Array, probabilities: Array) -> Array:
    """Of the mixture down each column. Newton's method on the normal score suits any tail."""
    centre, scores = weights @ means, ndtri(probabilities)[:, None]
    spread = np.sqrt(weights @ (sds**2 + (means - centre) ** 2))
    # A component with no width would leave no slope to follow.
    sds = np.maximum(sds, 0.02 * spread)
    found = centre + spread * scores
    for _ in range(NEWTON_STEPS):
        standard = (found[:, None] - means) / sds
        reached = ndtri(np.clip(weights @ ndtr(standard), 1e-15, 1 - 1e-15))
        slopes = (weights @ (np.exp(-(standard**2) / 2) / sds)) * np.exp(reached**2 / 2)
        found += np.clip((scores - reached) / slopes, -spread / 2, spread / 2)
    return found


def read_off(draws: Array, companions: Array, levels: Array) -> Array:
    """Each row of the first two is sorted, and `levels` has a column for each."""
    rows, last = np.arange(len(draws)), draws.shape[1] - 1
    result = np.empty(levels.shape)
    for place, level in enumerate(levels):
        above = np.clip(np.count_nonzero(companions < level[:, None], axis=1), 1, last)
        low, high = companions[rows, above - 1], companions[rows, above]
        share = np.clip(np.nan_to_num((level - low) / (high - low)), 0, 1)
        result[place] = (1 - share) * draws[rows, above - 1] + share * draws[rows, above]
    return result
