"""Refuses posteriors that are shown to have no finite integral.

Each test looks for a path that runs off for ever while the density does not fall. It must hold all
the way: far out, terms that should cancel leave only rounding error, which can look level.
"""

from typing import NoReturn

import numpy as np

from bayesbench.core.density import Density
from bayesbench.core.errors import ModelError
from bayesbench.numerics import Array, newton
from bayesbench.numerics.elliptical import Frame

# A far distance along a coordinate. A transformed one overflows much sooner.
FAR, FAR_IF_TRANSFORMED = 1e20, 100.0
# A plateau this far below the peak is beyond the reach of any method, MCMC included.
DEEPEST_PLATEAU = 50.0
# A ridge must stay level until a coordinate has grown so many times, or a transformed one so much.
LONG, LONG_IF_TRANSFORMED = 1e3, 25.0
# Beyond this a log density has no digits left after its point.
LARGEST_HEIGHT = 1e13
WAYPOINTS, RIDGE_STEPS, MOST_WALKS = 24, 12, 16


def require_proper(
    density: Density, main: Frame, regular: bool, tied: Array, starts: Array
) -> None:
    """`main` is at the best mode, and `tied` are all the modes that are as high as any."""
    bases = [main.centre]
    if not regular:
        # A run to infinity leaves no usable mode, and exact zeros keep a funnel's neck open.
        nudge = 1e-3 * (starts[-1] - density.starts[0]) + 1e-6
        bases = [main.centre + nudge, starts[-1] + nudge]
    for base in bases:
        require_falling(density, base, np.arange(density.dim))
    _along_ridges(density, main, starts[0])
    _along_curves(density, tied)


def _refuse(density: Density, weights: Array) -> NoReturn:
    involved = np.flatnonzero(np.abs(weights) > 0.2 * np.abs(weights).max())
    names = ", ".join(dict.fromkeys(repr(density.coordinates.name_at(int(at))) for at in involved))
    raise ModelError(
        f"The posterior is improper or unidentified: it does not fall off along {names}. "
        "Give it a proper prior, or remove what the data cannot identify."
    )


def _never_falls(heights: Array, base: float) -> Array:
    """`heights` has a row for each of three evenly spaced distances, and a column for each ray."""
    with np.errstate(invalid="ignore"):
        first, second = np.diff(heights, axis=0)
        # Rounding error can rise too, but not along a straight line.
        straight = np.abs(second - first) <= 1e-6 * (1 + np.abs(first))
    return straight & (first >= -1e-9) & (heights > base - DEEPEST_PLATEAU).all(axis=0)


def require_falling(density: Density, base: Array, coordinates: Array) -> None:
    """From `base`, the density must fall in the end along each of these coordinates."""
    axes = (coordinates[:, None] == np.arange(density.dim)) * 1.0
    axes = np.concatenate([axes, -axes])
    distances = np.outer([1, 2, 3], np.where(density.transformed, FAR_IF_TRANSFORMED, FAR))
    points = (base + distances[:, None] * axes).reshape(-1, density.dim)
    heights = density.log_density(np.concatenate([base[None], points]))
    level = _never_falls(heights[1:].reshape(3, -1), heights[0])
    if not (abs(heights[0]) < LARGEST_HEIGHT and level.any()):
        return
    way = _on_the_way(density, base, (distances[:1] * axes)[level], 1 / distances[0].max())
    lowest = np.minimum(heights[0], heights[1:].reshape(3, -1)[0, level])
    if (shown := (way > lowest - 1).all(axis=0)).any():
        _refuse(density, np.abs(axes[level][shown]).sum(axis=0))


def _on_the_way(density: Density, base: Array, moves: Array, nearest: float) -> Array:
    """The log density at shares of each move: from `nearest` in even ratios, and in even steps."""
    shares = np.r_[np.geomspace(nearest, 1, WAYPOINTS), np.linspace(0, 1, WAYPOINTS)[1:]]
    points = base + shares[:, None, None] * moves
    return density.log_density(points.reshape(-1, density.dim)).reshape(len(shares), -1)


def _long_way(density: Density, centre: Array) -> Array:
    return np.where(density.transformed, LONG_IF_TRANSFORMED, LONG * (1 + np.abs(centre)))


def _along_ridges(density: Density, frame: Frame, start: Array) -> None:
    """The principal axes at the mode, and the way that the climb was heading."""
    centre, sd = frame.centre, frame.sd
    height, first = density.log_density(np.array([centre, start]))
    axes = np.linalg.svd(frame.scale / sd[:, None])[0].T
    directions = np.concatenate(
        [axes * sd, -axes * sd, [centre - start] * int(height > first + 0.1) or axes[:0]]
    )
    moves = directions / np.abs(directions / _long_way(density, centre)).max(axis=1, keepdims=True)
    level = np.abs(density.log_density(centre + moves) - height) < 0.05
    if abs(height) < LARGEST_HEIGHT and level.any():
        level[level] = (
            np.abs(_on_the_way(density, centre, moves[level], 1e-4) - height) < 0.05
        ).all(0)
        if level.any():
            row = int(np.argmax(level))
            _refuse(density, directions[row] / (sd if row < 2 * len(axes) else 1))


def _along_curves(density: Density, tied: Array) -> None:
    """Modes of one height in many places are a ridge. Is there more of it far away?"""
    if len(tied) < 3 or not abs(top := density.log_density(tied).max()) < LARGEST_HEIGHT:
        return
    extent = np.abs(tied).max(axis=0) + np.ptp(tied, axis=0)
    # A walk along the ridge for each coordinate: push it further out, and climb back on.
    axes = np.eye(density.dim, dtype=bool)[:MOST_WALKS]
    ends = tied[np.abs(tied).argmax(axis=0)[:MOST_WALKS]]
    for _ in range(RIDGE_STEPS):
        far = newton.ascend(density, ends * (1 + axes * np.where(density.transformed, 0.5, 3)))
        further = np.abs(far.points[axes]) > 1.01 * np.abs(ends[axes])
        if not (going := further & far.stationary & (np.abs(far.values - top) < 1e-7)).any():
            return
        ends, axes = far.points[going], axes[going]
        if (np.abs(ends) > 3 * extent + 1e-6).any():
            _refuse(density, np.ptp(tied, axis=0) > 1e-4 * extent)
