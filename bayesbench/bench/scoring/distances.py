"""How far a method's draws lie from the gold standard's: jointly, and in the tails."""

from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from bayesbench.bench.scoring.truth import NOISE_PROBABILITY
from bayesbench.numerics import Array

MOST_SCALARS = 30
DIRECTIONS = 64
# The Wasserstein integral is taken at these, so it is finite even where there is no mean.
LEVELS = (np.arange(100) + 0.5) / 100
TAILS = np.array([0.01, 0.99])
MOST_GOLD_DRAWS = 16_000
RESAMPLES = 30
# Keeps a wild draw finite in single precision, which sorts faster.
FAR = 1e30


class Distances(NamedTuple):
    """Each noise is what as many draws from the posterior itself would score, at its 90% point."""

    joint_error: float
    joint_noise: float
    tail_error: float
    tail_noise: float


class Quantiles(NamedTuple):
    """At LEVELS along each direction, and at TAILS of each scalar."""

    sliced: Array
    tails: Array


class GoldDraws:
    """`draws` is (chain, draw, scalar), and `scale` gives each scalar's unit, by its label."""

    def __init__(self, draws: Array, scale: pd.Series) -> None:
        self.labels = list(scale.index)
        self._centre, self._scale = np.median(draws, axis=(0, 1)), scale.to_numpy()
        thin = -(-draws.shape[0] * draws.shape[1] // MOST_GOLD_DRAWS)
        self._chains = (draws[:, ::thin] - self._centre) / self._scale
        self._directions = _directions(len(scale))
        self._own = self._quantiles(np.concatenate(self._chains))
        self._noises: dict[int, Array] = {}

    def distances(self, draws: Array) -> Distances:
        """Infinite if a draw is missing or not finite."""
        joint = tail = np.inf
        if np.isfinite(draws).all():
            given = self._quantiles((draws - self._centre) / self._scale)
            joint, tail = _between(given, self._own)
        joint_noise, tail_noise = self._noise(len(draws))
        return Distances(joint, joint_noise, tail, tail_noise)

    def _noise(self, count: int) -> Array:
        if count not in self._noises:
            rng, pooled = np.random.default_rng(0), np.concatenate(self._chains)
            found = [
                _between(self._quantiles(rng.choice(pooled, count)), gold)
                for gold in self._resampled
            ]
            self._noises[count] = np.quantile(found, NOISE_PROBABILITY, axis=0)
        return self._noises[count]

    @cached_property
    def _resampled(self) -> list[Quantiles]:
        """Half of the chains differ from them all as much as they all do from the posterior."""
        rng, half = np.random.default_rng(1), max(len(self._chains) // 2, 1)
        picks = (rng.choice(self._chains, half, replace=False) for _ in range(RESAMPLES))
        return [self._quantiles(np.concatenate(picked)) for picked in picks]

    def _quantiles(self, rows: Array) -> Quantiles:
        return Quantiles(_of_rows(self._directions @ rows.T, LEVELS), _of_rows(rows.T, TAILS))


def _directions(dimension: int) -> Array:
    """Random orthonormal frames, the same for every method. One dimension needs only one."""
    frames = -(-DIRECTIONS // dimension) if dimension > 1 else 1
    normal = np.random.default_rng(0).normal(size=(frames, dimension, dimension))
    return np.linalg.qr(normal).Q.reshape(-1, dimension)


def _of_rows(rows: Array, levels: Array) -> Array:
    # Many times faster than np.quantile at a hundred levels.
    return np.sort(rows.clip(-FAR, FAR).astype(np.float32), axis=1)[
        :, (levels * rows.shape[1]).astype(int)
    ]


def _between(given: Quantiles, gold: Quantiles) -> tuple[float, float]:
    """The sliced 1-Wasserstein distance, and the worst tail quantile's relative error.

    The latter is relative to the quantile's distance from the median, so that a heavy tail's noise
    does not drown the rest, or to the scale where a bound keeps the quantile closer than that.
    """
    tails = np.abs(given.tails - gold.tails) / np.maximum(np.abs(gold.tails), 1)
    return float(np.abs(given.sliced - gold.sliced).mean()), float(tails.max())
