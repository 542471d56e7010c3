"""Finds the chains that left their warm-up stuck, or had not yet reached the posterior."""

from collections.abc import Callable

import numpy as np

from bayesbench.bench.reference.bridge import bridge_evidence
from bayesbench.numerics import Array

# A chain whose region has this much less log mass than another's is in a trap, not in a mode.
TRAP_DEPTH = 30.0
FEWEST_DRAWS = 250
# Chains are weighed only if their means differ by this many sds, since weighing has a cost.
APART = 3.0
# A mode that adds less than this share to the mass, and to every variance, changes no estimate.
NEGLIGIBLE = 1e-4
# A rough mass will do. Its standard error is then too small, so the margin is many of them.
ROUGHEST, MARGIN = 2.0, 10.0
PIECES = 4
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


def in_negligible_modes(
    points: Array, log_densities: Array, log_density: Callable[[Array], Array]
) -> Array:
    """A flag for each chain that explored a mode of its own, which bridge sampling finds light.

    Such a mode can be nearly as high as the main one. A chain that cannot be weighed is kept.
    """
    means, sds = points.mean(axis=1), np.array([chain.std(axis=0) for chain in points])
    length = points.shape[1] // PIECES
    if 2 * length < FEWEST_DRAWS or not (np.ptp(means, axis=0) > APART * sds.min(axis=0)).any():
        return np.zeros(len(points), bool)
    pieces = points[:, : PIECES * length].reshape(len(points), PIECES, length, points.shape[2])
    weighed = (bridge_evidence(log_density, one, most_error=ROUGHEST) for one in pieces)
    log_masses, errors = np.array([found or (0.0, np.inf) for found in weighed]).T
    least, most = log_masses - MARGIN * errors, log_masses + MARGIN * errors
    main = least.argmax()
    if np.isinf(least[main]):
        return np.zeros(len(points), bool)
    leverage = 1 + (((means - means[main]) ** 2 + sds**2) / sds[main] ** 2).max(axis=1)
    light = most - least[main] + np.log(leverage) < np.log(NEGLIGIBLE)
    # A chain that has seen only the top of a heavy mode also seems light, but it is not low.
    heights = log_densities.mean(axis=1)
    return np.asarray(light & (heights < heights[main]))


def late_warm_up(points: Array) -> int:
    """The first draws to drop from every chain, because some chain was still in its transient.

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
