"""Finds the chains that left their warm-up stuck where the posterior has no mass."""

import numpy as np

from bayesbench.numerics import Array

# A chain whose region has this much less log mass than another's is in a trap, not in a mode.
TRAP_DEPTH = 30.0
FEWEST_DRAWS = 250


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
