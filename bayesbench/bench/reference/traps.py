"""Finds the chains that left their warm-up stuck, or had not yet reached the posterior."""

import numpy as np

from bayesbench.numerics import Array

# A chain whose region has this much less log mass than another's is in a trap, not in a mode.
TRAP_DEPTH = 30.0
FEWEST_DRAWS = 250
# A draw is astray if it lies outside the range of the later ones by this share of that range.
ASTRAY = 0.25


def trapped_chains(points: Array, log_densities: Array) -> Array:
    """A flag for each chain, from its (chain, draw, coordinate) points and their log densities."""
    thin = log_densities.shape[1] // points.shape[1]
    # Only the first tenth, since the later draws of a chain that escapes would hide its trap.
    opening = max(FEWEST_DRAWS // thin, points.shape[1] // 10)
    heights = log_densities[:, : opening * thin].mean(axis=1)
    with np.errstate(divide="ignore"):
        entropies = np.array([np.log(chain[:opening].std(axis=0)).sum() for chain in points])
    log_masses = heights + entropies
    # Both tests, since an entropy from the sds alone overstates a correlated region's.
    low = (log_masses < log_masses.max() - TRAP_DEPTH) & (heights < heights.max() - TRAP_DEPTH)
    return np.asarray(low | np.isneginf(entropies))


def late_warm_up(points: Array) -> int:
    """The first draws to drop from every chain, because some chain had not yet arrived.

    A few such draws can decide an sd, while R-hat and the ESS, which look at ranks, stay good.
    """
    first, second = np.array_split(points, 2, axis=1)
    if not second.size:
        return 0
    low, high = second.min(axis=(0, 1)), second.max(axis=(0, 1))
    margin = ASTRAY * (high - low)
    astray = ((first < low - margin) | (first > high + margin)).any(axis=2)
    # Twice the time, since a chain that has just come within the range is still at its edge.
    return min(2 * int(astray.cumprod(axis=1).sum(axis=1).max()), first.shape[1])
