"""Laplace's marginal density of a smooth function h, along the ridge of its level sets' peaks.

Where g peaks on the set h = c, p(c) ~ g |M|^(-1/2) / |grad h|, with M the curvature of -log g
within that set. Coordinates are standardised: the mode is the origin and a unit is about an sd.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import scipy

from bayesbench.numerics import Array

# From points and the number of each one's function: the value, gradient and Hessian of log g,
# and then those of h.
type Derivatives = Callable[[Array, Array], Sequence[Array]]

FIRST_STEP, SHORTEST_STEP, MOST_STEPS, MOST_CORRECTIONS = 0.4, 2e-3, 80, 6
# Falls in log density: where a walk may end, and where one that is stuck has gone far enough.
FULL_FALL, ENOUGH_FALL = 12.0, 6.0


class _Crest(NamedTuple):
    """Points on ridges. `log_density` is for each unit of path, and NaN off the ridge."""

    points: Array
    h: Array
    log_density: Array
    tangents: Array
    walled: Array


@dataclass(frozen=True)
class Ridge:
    """Points in the order of rising h, with the log density for each unit of path."""

    points: Array
    log_density: Array

    def points_at(self, probabilities: Array) -> Array:
        lengths = np.append(0, np.linalg.norm(np.diff(self.points, axis=0), axis=1).cumsum())
        fine = np.interp(np.arange(0, len(lengths) - 1, 1 / 64), np.arange(len(lengths)), lengths)
        logs = scipy.interpolate.CubicSpline(lengths, self.log_density)(fine)
        cdf = scipy.integrate.cumulative_trapezoid(np.exp(logs - logs.max()), fine, initial=0)
        path = scipy.interpolate.CubicSpline(lengths, self.points)
        return path(np.interp(probabilities, cdf / cdf[-1], fine))


def _climb(derivatives: Derivatives, starts: Array, which: Array) -> _Crest:
    """Newton's method within each start's level set."""
    count, dim = starts.shape
    h, log_density = np.full((2, count), np.nan)
    crest = _Crest(starts.copy(), h, log_density, np.zeros((count, dim)), np.zeros(count, bool))
    rows = np.arange(count)
    for _ in range(MOST_CORRECTIONS):
        height, gradient, hessian, level, slope, second = derivatives(
            crest.points[rows], which[rows]
        )
        crest.walled[rows] = np.isneginf(height)
        size = np.linalg.norm(slope, axis=1)
        normal = slope / size[:, None]
        multiplier = np.einsum("ni,ni->n", gradient, normal) / size
        curvature = multiplier[:, None, None] * second - hessian
        across = normal[:, :, None] * normal[:, None]
        along = np.eye(dim) - across
        within = along @ curvature @ along + across
        usable = np.isfinite(within.sum(axis=(1, 2)) + height)
        within[~usable] = np.eye(dim)
        eigenvalues = np.linalg.eigvalsh(within)
        usable &= eigenvalues[:, 0] > 1e-10
        within[~usable] = np.eye(dim)

        pulls = along @ np.stack([gradient, np.einsum("nij,nj->ni", curvature, normal)], axis=2)
        step, drift = np.moveaxis(np.linalg.solve(within, pulls), 2, 0)
        settled = usable & (np.einsum("ni,ni->n", step, gradient) < 1e-6)
        speed = np.linalg.norm(normal - drift, axis=1)
        found = height - np.log(eigenvalues).sum(axis=1) / 2 - np.log(speed)
        log_density[rows[settled]], h[rows] = found[settled], level
        crest.tangents[rows] = (normal - drift) / speed[:, None]
        rows, step = rows[usable & ~settled], step[usable & ~settled]
        if not len(rows):
            break
        crest.points[rows] += step
    return crest


def trace(derivatives: Derivatives, count: int, dim: int) -> list[Ridge | None]:
    """Each function's ridge, walked both ways at once. None where it ends before the mass does."""
    which, sides = np.tile(np.arange(count), 2), np.repeat([-1.0, 1.0], count)
    with np.errstate(all="ignore"):
        here = _climb(derivatives, np.zeros((2 * count, dim)), which)
        points, logs = [here.points.copy()], [here.log_density.copy()]
        peaks, steps = here.log_density.copy(), np.full(2 * count, FIRST_STEP)
        rows = np.flatnonzero(np.isfinite(peaks))
        for _ in range(MOST_STEPS):
            if not len(rows):
                break
            strides = (sides * steps)[rows, None] * here.tangents[rows]
            there = _climb(derivatives, here.points[rows] + strides, which[rows])
            change = np.abs(there.log_density - here.log_density[rows])
            astray = (
                np.linalg.norm(there.points - here.points[rows] - strides, axis=1) / steps[rows]
            )
            moved = (change < 5) & (astray < 0.3) & (sides[rows] * (there.h - here.h[rows]) > 0)
            steps[rows] *= np.where(moved, np.minimum(1.25, 2 / change), 0.4)
            for old, new in zip(here, there, strict=True):
                old[rows[moved]] = new[moved]
            here.walled[rows] = there.walled
            points.append(here.points.copy())
            logs.append(
                np.where(np.isin(np.arange(2 * count), rows[moved]), here.log_density, np.nan)
            )
            peaks = np.fmax(peaks, here.log_density)
            fall = peaks - here.log_density
            rows = rows[(fall[rows] < FULL_FALL) & (steps[rows] > SHORTEST_STEP)]
        # Only in one dimension is a wall that stops the ridge sure to stop the mass too.
        ended = (peaks - here.log_density > ENOUGH_FALL) | (here.walled & (dim == 1))

    walked, heights = np.array(points), np.array(logs)
    ridges: list[Ridge | None] = []
    for down, up in zip(range(count), range(count, 2 * count), strict=True):
        log_density = np.concatenate([heights[:0:-1, down], heights[:, up]])
        path = np.concatenate([walked[:0:-1, down], walked[:, up]])
        kept = np.isfinite(log_density)
        whole = ended[down] and ended[up] and np.count_nonzero(kept) > 3
        ridges.append(Ridge(path[kept], log_density[kept]) if whole else None)
    return ridges
