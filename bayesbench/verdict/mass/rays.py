"""Follows every coordinate outwards, to see how much variance lies beyond a method's points."""

from collections.abc import Callable

import numpy as np

from bayesbench.core.density import Density
from bayesbench.core.findings import Check, Finding
from bayesbench.numerics import Array, product
from bayesbench.numerics.elliptical import Frame
from bayesbench.numerics.weighted import Moments
from bayesbench.verdict.comparison import promised, worst_of
from bayesbench.verdict.thresholds import (
    FADED,
    FIRST_LOOK,
    LEAST_REACH,
    LOST_IN_ROUNDING,
    RAY_RADII,
)

# The log of a density that is as good as zero.
NOTHING = -1e3
# Doubles in the table of scalars along one batch of rays.
BATCH_ELEMENTS = 2**21

# In sds: one figure, or a function that gives one for each ray.
type Reach = float | Callable[[Array], Array]


def tails(density: Density, frame: Frame, moments: Moments, reach: Reach) -> Finding:
    """The share of a variance that lies more than `reach` sds out.

    Two rays follow each coordinate each way: one takes the others along at their conditional
    means, and one leaves them where they are.
    """
    sd = frame.sd[:, None]
    rays = frame.covariance / sd
    if density.dim > 1:
        rays = np.concatenate([rays, np.eye(density.dim) * sd])
    level, among = density.log_density(frame.centre[None])[0], promised(density, moments)

    def profile(offsets: Array) -> Array:
        points = frame.centre + offsets
        heights = density.log_density(points) - level
        squares = np.zeros((len(points), density.layout.size))
        if (alive := heights > NOTHING).any():
            with np.errstate(all="ignore"):
                sample = density.sample_at(points[alive], np.ones(alive.sum()))
                squares[alive] = sample.squared_offsets(moments.mean) / moments.sd**2
        return log_variance_density(heights[:, None], squares, among)

    rays, missed = np.concatenate([rays, -rays]), np.zeros(density.layout.size)
    reaches = np.floor(reach(rays)) if callable(reach) else np.full(len(rays), reach)
    for radius in set(reaches.tolist()):
        found = share_beyond(profile, rays[reaches == radius], radius, len(missed))
        missed = np.maximum(missed, found)
    return worst_of(Check.TAILS, density, missed, among)


def log_variance_density(heights: Array, squares: Array, among: Array) -> Array:
    """A scalar that overflows says nothing: the nearer radii show whether it is growing."""
    with np.errstate(all="ignore"):
        logs = heights + np.log(squares)
    return np.where(np.isfinite(logs) & among, logs, NOTHING)


def share_beyond(
    profile: Callable[[Array], Array], rays: Array, reach: float, scalars: int
) -> Array:
    """For each scalar, the largest integral along a ray, whose unit is one sd.

    `profile` gives the log of the density times each scalar's squared score, at some offsets.
    """
    reach = max(reach, LEAST_REACH)
    radii = np.array([reach, *([r for r in RAY_RADII if r > 1.2 * reach] or [2 * reach])])
    missed = np.zeros(scalars)
    for rows in product.batches(len(rays), max(1, BATCH_ELEMENTS // (len(radii) * scalars))):
        alive = rays[rows][profile(max(reach, FIRST_LOOK) * rays[rows]).max(axis=1) > FADED]
        if not len(alive):
            continue
        logs = np.full((len(radii), len(alive), scalars), NOTHING)
        going = np.arange(len(alive))
        # Most rays fade within a few radii, and far points are the dearest to evaluate.
        for some in (np.arange(len(radii))[:3], np.arange(3, len(radii))):
            if len(going) and len(some):
                offsets = np.multiply.outer(radii[some], alive[going]).reshape(-1, *rays.shape[1:])
                logs[some[:, None], going] = profile(offsets).reshape(len(some), len(going), -1)
                going = going[logs[some[-1], going].max(axis=1) >= LOST_IN_ROUNDING]
        used = 4 if (logs[3:] == NOTHING).all() else None
        missed = np.maximum(missed, integral_along(radii[:used], logs[:used]).max(axis=0))
    return missed / np.sqrt(2 * np.pi)


def integral_along(radii: Array, logs: Array) -> Array:
    """Of exp(logs), whose axes are radii, rays and scalars, from the first radius to infinity."""
    faded = np.logical_or.accumulate(logs.max(axis=2, initial=NOTHING) < LOST_IN_ROUNDING)
    logs = np.concatenate([logs[:1], np.where(faded[:-1, :, None], NOTHING, logs[1:])])
    # Each stretch is integrated as an exponential between its ends.
    high, gap = np.maximum(logs[1:], logs[:-1]), np.abs(np.diff(logs, axis=0)) + 1e-9
    with np.errstate(over="ignore"):
        stretches = np.exp(high) * -np.expm1(-gap) / gap * np.diff(radii)[:, None, None]
        # Beyond the last radius, a tail that has not faded is taken to fall as a power.
        power = (logs[-2] - logs[-1]) / np.log(radii[-1] / radii[-2])
        rest = np.exp(logs[-1]) * radii[-1] / np.maximum(power - 1, 1e-9)
    return stretches.sum(axis=0) + np.where(logs[-1] > FADED, rest, 0)
