"""L-BFGS from many points at once, each only up to a ceiling.

A chain sheds a few units of log density in an iteration, and may start millions below the bulk.
The ceiling keeps a climb out of the neck of a funnel, where the density rises for ever.
"""

from collections.abc import Callable

import numpy as np

from bayesbench.numerics import Array

MEMORY, ITERATIONS, STALLED = 8, 48, 0.5

type Slopes = Callable[[Array], tuple[Array, Array]]


def climb(slopes: Slopes, starts: Array, ceilings: Array) -> Array:
    """For coordinates whose units are about one sd."""
    points, (heights, gradients) = starts.copy(), slopes(starts)
    moves, changes = np.zeros((2, MEMORY, *points.shape))
    with np.errstate(all="ignore"):
        units, lengths = 1 / np.maximum(_norm(gradients), 1), np.ones(len(points))
        before = heights.copy()
        for number in range(1, ITERATIONS + 1):
            if number % MEMORY == 0:  # a climb that has stalled is at its mode, or at a kink
                lengths[heights < before + STALLED], before = 0, heights.copy()
            if not len(rows := np.flatnonzero((heights < ceilings) & (lengths > 1e-6))):
                break
            step = _direction(gradients[rows], moves[:, rows], changes[:, rows], units[rows])
            promised = _dot(step, gradients[rows])
            shares = np.minimum(lengths[rows], (2 * (ceilings - heights)[rows] + 1) / promised)
            step *= shares[:, None]
            found, slope = slopes(points[rows] + step)
            rose, change = found > heights[rows], gradients[rows] - slope
            curved = rose & (_dot(step, change) > 1e-10 * _norm(step) * _norm(change))
            # Where the density is not concave there is no curvature to learn, and the step grows.
            lengths[rows] = np.where(
                curved, np.minimum(4 * shares, 1), shares * np.where(rose, 3, 0.2)
            )
            learnt = rows[curved]
            for memory, new in ((moves, step), (changes, change)):
                memory[:, learnt] = np.concatenate([memory[1:, learnt], new[None, curved]])
            units[learnt] = (_dot(step, change) / _dot(change, change))[curved]
            up = rows[rose]
            points[up], heights[up], gradients[up] = (
                points[up] + step[rose],
                found[rose],
                slope[rose],
            )
    return points


def _direction(gradients: Array, moves: Array, changes: Array, units: Array) -> Array:
    """Nocedal's two loops. A pair of zeros counts for nothing."""
    products = np.maximum(_dot(moves, changes), 1e-300)
    step, shares = gradients.copy(), np.zeros(products.shape)
    for k in reversed(range(MEMORY)):
        shares[k] = _dot(moves[k], step) / products[k]
        step -= shares[k, :, None] * changes[k]
    step *= units[:, None]
    for k in range(MEMORY):
        step += (shares[k] - _dot(changes[k], step) / products[k])[:, None] * moves[k]
    return step


def _dot(first: Array, second: Array) -> Array:
    return np.einsum("...i,...i->...", first, second)


def _norm(rows: Array) -> Array:
    return np.sqrt(_dot(rows, rows))
