"""Refuses posteriors that have no finite integral.

Each test looks for a path that runs off for ever while the density does not fall.
"""

from typing import TYPE_CHECKING, NoReturn

import numpy as np

from bayesbench.core.density import Density
from bayesbench.core.errors import ModelError
from bayesbench.numerics import Array, newton

if TYPE_CHECKING:
    from bayesbench.integrate.modes import Mode

# A far distance along a coordinate. A transformed one overflows much sooner.
FAR, FAR_IF_TRANSFORMED = 1e20, 100.0
# A plateau this far below the peak is beyond the reach of any method, MCMC included.
DEEPEST_PLATEAU = 50.0
RIDGE_STEPS, MOST_WALKS = 12, 16


def require_proper(density: Density, modes: list["Mode"], starts: Array) -> None:
    main = modes[0]
    bases = [main.frame.centre]
    if main.defect:
        # A run to infinity leaves no usable summit, and exact zeros keep a funnel's neck open.
        nudge = 1e-3 * (starts[-1] - density.starts[0]) + 1e-6
        bases = [main.frame.centre + nudge, starts[-1] + nudge]
    for base in bases:
        require_falling(density, base, np.arange(density.dim))
    _along_ridges(density, main, starts[0])
    _along_curves(density, modes)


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
    if np.isfinite(heights[0]) and level.any():
        _refuse(density, np.abs(axes[level]).sum(axis=0))


def _along_ridges(density: Density, mode: "Mode", start: Array) -> None:
    """The principal axes at the summit, and the way that the climb was heading."""
    centre, sd = mode.frame.centre, mode.frame.sd
    axes, lengths, _ = np.linalg.svd(mode.frame.scale / sd[:, None])
    directions = np.concatenate([(axes * lengths).T, -(axes * lengths).T]) * sd
    directions = np.concatenate([directions, [centre - start]])
    radii = np.array([3.0, 30.0, 300.0])
    points = centre + radii[:, None, None] * directions
    heights = density.log_density(points.reshape(-1, density.dim)).reshape(len(radii), -1)
    level = (np.abs(heights - mode.log_density) < 0.05).all(axis=0)
    # The last direction has no natural length, so it counts only if it is a long way.
    level[-1] = np.isfinite(heights[:, -1]).all() and (
        (np.abs(heights[:, -1] - mode.log_density) < 1e-4).all()
        and mode.log_density > density.log_density(start[None])[0] + 0.1
    )
    if level.any():
        row = int(np.argmax(level))
        _refuse(density, directions[row] / (1 if row == len(level) - 1 else sd))


def _along_curves(density: Density, modes: list["Mode"]) -> None:
    """Summits of one height in many places are a ridge. Is there more of it far away?"""
    top = max(mode.log_density for mode in modes)
    tied = np.array([mode.frame.centre for mode in modes if mode.log_density > top - 1e-7])
    if len(tied) < 3:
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
