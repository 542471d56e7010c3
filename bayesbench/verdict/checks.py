"""Checks that need no reference. Each gives a list of doubts, which is empty if it passes."""

from typing import NamedTuple

import numpy as np

from bayesbench.model.target import Target
from bayesbench.numerics import Array
from bayesbench.numerics.elliptical import Frame
from bayesbench.numerics.weighted import Moments
from bayesbench.search.modes import Mode

# `trusted` promises 0.1. An estimate of the error is itself uncertain, so it is held to less.
TRUSTED_ERROR = 0.04
TRUSTED_PARETO_K = 0.7
TAIL_RADII = np.array([3.0, 4.5, 7, 10, 15, 25, 40, 70, 120, 200])
# At this radius a Gaussian's variance density is exp(-20.6). Rays below FADED there are dropped.
FIRST_LOOK, FADED = 7.0, -16.0


class Change(NamedTuple):
    """The largest change in a mean, in sds, or in an sd, as a share; and whose it is."""

    size: float
    label: str


def varying(moments: Moments) -> Array:
    """Which scalars vary by more than rounding error. Those that are not finite count too."""
    return ~(moments.sd <= 1e-13 * np.abs(moments.mean))


def change(target: Target, rough: Moments, fine: Moments) -> Change:
    with np.errstate(all="ignore"):
        sizes = np.maximum(np.abs(rough.mean - fine.mean), np.abs(rough.sd - fine.sd)) / fine.sd
    sizes = np.where(varying(fine) | varying(rough), np.nan_to_num(sizes, nan=np.inf), 0)
    worst = int(np.argmax(sizes))
    return Change(float(sizes[worst]), target.labels[worst])


def unsettled(found: Change, between: str) -> list[str]:
    if found.size <= TRUSTED_ERROR:
        return []
    if found.size > 1e6:
        return [f"The moments of {found.label} do not settle {between}."]
    return [f"{found.label} moves by {found.size:.2g} sd {between}."]


def uneven_weights(pareto_k: float) -> list[str]:
    if pareto_k <= TRUSTED_PARETO_K:
        return []
    return [f"A few points carry the weight (Pareto k is {pareto_k:.2f})."]


def other_modes(modes: list[Mode]) -> list[str]:
    """For a method that works around `modes[0]` alone: whether another would move its answer."""
    main = modes[0]
    for mode in modes[1:]:
        if mode.flaw and mode.log_density > main.log_density:
            return [f"The density is higher away from the mode. {mode.flaw}"]
        # The share that it would add to a variance: a light mode matters if it is far away.
        leverage = np.log1p(main.squared_distance(mode.frame.centre))
        if mode.log_mass - main.log_mass + leverage > np.log(TRUSTED_ERROR / 4):
            share = 1 / (1 + np.exp(min(main.log_mass - mode.log_mass, 700)))
            return [f"There is another mode, with about {100 * share:.2g}% of the mass."]
    return []


def unfinished_search(modes: list[Mode]) -> list[str]:
    """For a method that uses every mode: if one was nearly missed, another may have been."""
    heaviest = max(mode.log_mass for mode in modes)
    major = [mode for mode in modes if not mode.flaw and mode.log_mass > heaviest - 5]
    if len(major) > 1 and min(mode.hits for mode in major) < 2:
        return [f"There are at least {len(major)} modes, and the search may have missed more."]
    return []


def _log_variance_density(target: Target, points: Array, level: float, moments: Moments) -> Array:
    """log of g(x) (s(x) - mean)^2 / sd^2, over exp(level), for each point and scalar s."""
    heights = target.log_density(points) - level
    with np.errstate(all="ignore"):
        squares = target.sample_at(points, np.ones(len(points))).squared_offsets(moments.mean)
        logs = heights[:, None] + np.log(squares / moments.sd**2)
    # A scalar that overflows says nothing: the nearer radii show whether it is growing.
    return np.where(np.isfinite(logs) & varying(moments), logs, -1e3)


def heavy_tails(target: Target, frame: Frame, moments: Moments, reach: float) -> list[str]:
    """Whether variance lies more than `reach` sds out, where the method has no points.

    Two rays follow each coordinate each way: one takes the others along at their conditional
    means, and one leaves them where they are.
    """
    chosen = np.linspace(0, target.dim - 1, min(target.dim, 48)).astype(int)
    sd = frame.sd[chosen, None]
    rays = np.concatenate([frame.covariance[chosen] / sd, np.eye(target.dim)[chosen] * sd])
    rays = np.concatenate([rays, -rays])
    level = target.log_density(frame.centre[None])[0]

    first = frame.centre + max(reach, FIRST_LOOK) * rays
    rays = rays[_log_variance_density(target, first, level, moments).max(axis=1) > FADED]
    if not len(rays):
        return []
    radii = np.concatenate([[reach], TAIL_RADII[reach * 1.2 < TAIL_RADII], [max(300, 2 * reach)]])
    points = (frame.centre + radii[:, None, None] * rays).reshape(-1, target.dim)
    logs = _log_variance_density(target, points, level, moments).reshape(len(radii), len(rays), -1)
    # A ray ends where it has faded: what seems to rise beyond that is rounding error.
    faded = np.logical_or.accumulate(logs.max(axis=2) < FADED - 4, axis=0)
    logs[1:][faded[:-1]] = -1e3
    # Each stretch is integrated as an exponential between its ends.
    high, gap = np.maximum(logs[1:], logs[:-1]), np.abs(np.diff(logs, axis=0)) + 1e-9
    with np.errstate(over="ignore"):
        stretches = np.exp(high) * -np.expm1(-gap) / gap * np.diff(radii)[:, None, None]
    missed = stretches.sum(axis=0).max(axis=0) / np.sqrt(2 * np.pi)
    if missed.max() <= 2 * TRUSTED_ERROR:  # a share of the variance is half that of the sd
        return []
    return [f"{target.labels[int(np.argmax(missed))]} has a tail beyond the reach of the points."]
