"""Follows the marginal density far out along a coordinate, by chains that are held there.

The other coordinates settle wherever suits that value, so a scout finds a plateau or a curved arm,
which no straight ray would, and which free chains seldom enter. The held coordinate's mean gradient
is the slope of its log marginal density, in any dimension (thermodynamic integration).
"""

import numpy as np

from bayesbench.integrate.chains.descent import settled
from bayesbench.integrate.chains.dynamics import CHAINS, Dynamics
from bayesbench.numerics import Array
from bayesbench.numerics.weighted import Sample

# In sds beyond where so many chains have been: one or two visits say little of a region's mass.
DISTANCES, VISITORS = np.array([0, 1, 3.5, 8]), 8
MOST_TAILS = CHAINS // (len(DISTANCES) - 1)
# A held coordinate's unit, as a share of its sd.
HELD = 1e-9


def scouted(dynamics: Dynamics, draws: Sample, units: Array, tails: Array) -> tuple[Array, Array]:
    """(distances, tails) points, and a low estimate of the log marginal density in sds at each.

    A tail is side * dim + coordinate. The draws are in the order of their iterations.
    """
    density, values = dynamics.density, draws.values
    (sides, entries), columns = np.divmod(tails, density.dim), np.arange(len(tails))
    signs, sd = 2 * sides - 1, values[:, entries].std(axis=0) + 1e-300
    scores = signs * values[:, entries] / sd
    by_chain = scores.reshape(-1, CHAINS, len(tails))
    chains = np.argsort(-by_chain.max(axis=0), axis=0)[VISITORS - 1]
    rows = by_chain.argmax(axis=0)[chains, columns] * CHAINS + chains
    # Within the last sd that the chains have covered, and less what an exponential would fall.
    inside = [(scores > scores[rows, columns] - width).T @ draws.weights for width in (1, 0)]
    fall = np.log(inside[0] / np.maximum(inside[1], draws.weights.min())).clip(0.1)
    level = np.log(np.maximum(inside[1], draws.weights.min()) * fall)

    points = np.tile(values[rows], (len(DISTANCES), 1, 1))
    points[:, columns, entries] += DISTANCES[:, None] * signs * sd
    count = points[1:, :, 0].size
    starts = np.resize(points[1:], (CHAINS, density.dim))
    held = np.arange(CHAINS), np.resize(entries, count)[np.arange(CHAINS) % count]
    scales = np.tile(units, (CHAINS, 1))
    scales[held] = HELD * values[:, held[1]].std(axis=0) + 1e-300
    window = settled(
        dynamics, starts, scales, np.random.default_rng(density.context.stream(42)), held
    )

    shape = len(DISTANCES) - 1, len(tails)
    seen = window.gradients[:, *held][:, :count].reshape(-1, *shape) * signs * sd
    with np.errstate(all="ignore"):
        # A scout's iterations are worth about two draws, so this is less 1.4 standard errors.
        slopes = np.vstack([-fall, np.nan_to_num(seen.mean(axis=0) - seen.std(axis=0), nan=-1e100)])
    slopes[1:][~np.isfinite(window.heights[-1, :count].reshape(shape))] = -1e100
    rises = (slopes[1:] + slopes[:-1]).clip(-1e100, 0) / 2 * np.diff(DISTANCES)[:, None]
    points[1:] = window.points[-1, :count].reshape(*shape, -1)
    return points, level + np.vstack([0 * fall, rises.cumsum(axis=0)])
