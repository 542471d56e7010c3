"""Sends chains into the long tails of chosen coordinates more often, as umbrella sampling does.

The chains sample the posterior times b(x) >= 1, and each draw weighs 1 / b(x). A variance that
rests on rare, far draws then rests on many light ones.
"""

from typing import Any, NamedTuple

import numpy as np

from bayesbench.core.density import Density
from bayesbench.numerics import Array, weighted
from bayesbench.numerics.product import batches
from bayesbench.numerics.weighted import Sample

# A tail begins at this mass. Its log density then falls by so much less, up to so many times.
TAIL, FLATTENING, MOST_GAIN = 0.05, 0.7, 1e4
MOST_ROWS, MOST_SIBLINGS = 8192, 128
SIDES = np.array([-1.0, 1.0])[:, None]


class Tilt(NamedTuple):
    """Each array has a row for the lower tails and one for the upper."""

    chosen: Array
    starts: Array
    rates: Array

    @classmethod
    def none(cls, dim: int) -> "Tilt":
        return cls(*np.zeros((3, 2, dim)))

    @classmethod
    def towards(cls, chosen: Array, draws: Sample) -> "Tilt":
        levels = weighted.quantiles(draws, np.array([TAIL, 1 - TAIL, TAIL / 5, 1 - TAIL / 5]))
        starts, lengths = levels[:2], np.abs(levels[2:] - levels[:2]) / np.log(5)
        lengths = np.maximum(lengths, 0.03 * (starts[1] - starts[0]) + 1e-100)
        return cls(chosen * 1.0, starts, chosen * SIDES * FLATTENING / lengths)

    def _gains(self, points: Any) -> list[Any]:
        """Of each side."""
        xp = points.__array_namespace__()
        return [
            chosen / (xp.exp(xp.minimum(rates * (starts - points), 700)) + 1 / MOST_GAIN)
            for chosen, starts, rates in zip(*self, strict=True)
        ]

    def log_gain(self, points: Any) -> Any:
        low, high = self._gains(points)
        return points.__array_namespace__().log1p((low + high).sum(axis=-1))

    def weights(self, points: Array) -> Array:
        used = self.chosen.any(axis=0)
        return np.exp(-Tilt(*(part[:, used] for part in self)).log_gain(points[..., used]))

    def slopes(self, points: Any) -> Any:
        """Of `log_gain`."""
        gains = self._gains(points)
        low, high = (r * g * (1 - g / MOST_GAIN) for r, g in zip(self.rates, gains, strict=True))
        return (low + high) / (1 + (gains[0] + gains[1]).sum(axis=-1, keepdims=True))


def tails_behind(density: Density, draws: Sample, columns: Array) -> Array:
    """For these scalars, the tails where their own far draws lie, as side * dim + coordinate."""
    points = draws.values[-MOST_ROWS:]
    parts = batches(len(points), max(1, 2**21 // density.layout.size))
    values = np.concatenate([density.scalars(points[rows])[:, columns] for rows in parts])
    scores = (points - points.mean(axis=0)) / (points.std(axis=0) + 1e-300)
    with np.errstate(all="ignore"):
        offsets = np.nan_to_num(values - np.median(values, axis=0))
    far = np.abs(offsets) >= np.quantile(np.abs(offsets), 1 - TAIL / 5, axis=0)
    tails = []
    for side in (offsets < 0, offsets > 0):
        counts = (far & side).sum(axis=0)
        shifts = (far & side).T @ scores / np.maximum(counts, 1)[:, None]
        shifts = shifts[counts > far.sum(axis=0) / 5]
        # A product of two variables has its tail where both are large.
        displaced = np.abs(shifts) > np.maximum(
            0.7 * np.abs(shifts).max(axis=1, keepdims=True), 1.2
        )
        tails += [*np.flatnonzero((displaced & (shifts < 0)).any(axis=0))]
        tails += [*density.dim + np.flatnonzero((displaced & (shifts > 0)).any(axis=0))]
    chosen = np.isin(np.arange(2 * density.dim), tails).reshape(2, -1)
    # Entries of one variable share their prior, so one that has not yet shown its tail soon will.
    for part in density.coordinates.slices.values():
        own = chosen[:, part]
        if own.shape[1] <= MOST_SIBLINGS:
            own[own.sum(axis=1) >= max(2, own.shape[1] / 8)] = True
    return np.flatnonzero(chosen)
