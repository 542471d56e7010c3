"""The scalars of a run's draws, as sums over batches, which take the same memory at any length."""

from typing import NamedTuple

import numpy as np

from bayesbench.core.density import Density
from bayesbench.integrate.chains.dynamics import CHAINS, Window
from bayesbench.numerics import Array, weighted
from bayesbench.numerics.product import batches
from bayesbench.numerics.weighted import Moments, Sample

# The promised quantiles and the median, and a pair about each promised one for the slope there.
TAIL = 0.05
LEVELS = np.array([TAIL / 2, TAIL, 2 * TAIL, 0.5, 1 - 2 * TAIL, 1 - TAIL, 1 - TAIL / 2])
# Numbers in the sums, in the kept points, in the rows that await sorting, and in one pass.
SUM_ELEMENTS, POINT_ELEMENTS, ROW_ELEMENTS, PASS_ELEMENTS = 2**24, 2**24, 2**23, 2**18
MOST_BATCHES = 16
# Batches five times as long as the autocorrelation time leave out a tenth of a mean's variance.
BATCH_BIAS = 1.1
# The scatter of 32 chains overstates a standard error by this much about once in a thousand.
CHAIN_NOISE = 1.4


class Errors(NamedTuple):
    """For each scalar, standard errors in sds, and what shows why they are large.

    `masses` are those of the two promised tails, in units of probability.
    """

    mean: Array
    sd: Array
    masses: Array
    r_hat: Array
    kurtosis: Array


class Tally:
    """The first window sets each scalar's origin, unit and tails."""

    def __init__(self, density: Density, pilot: Sample) -> None:
        self.density, size = density, density.layout.size
        with np.errstate(all="ignore"):
            low, self.origin, high = weighted.quantiles(pilot, np.array([TAIL, 0.5, 1 - TAIL]))
            self.unit = np.where(high > low, high - low, np.abs(self.origin) + 1e-30)
        self.edges = low, high
        self.count = self.divergences = self._windows = 0
        # For each batch and chain: its weight, and its sums of scores, squares and both tails.
        self._weights: list[Array] = []
        self._sums: list[Array] = []
        self._batch_windows, self._fourths = 1, np.zeros(size)
        self._points: list[Sample] = []
        self._stride = 1
        # For each chain, the sums of its log weights and of their squares.
        self._log_weights = np.zeros((2, CHAINS))
        self._rows: list[Sample] = []
        self._sorted, self._sorted_weight = np.zeros((len(LEVELS), size)), 0.0

    def add(self, window: Window, weights: Array) -> None:
        (iterations, chains, dim), size = window.points.shape, len(self.unit)
        if self._windows % self._batch_windows == 0:
            self._open_batch(chains)
        self._weights[-1] += weights.sum(axis=0)
        self._log_weights += np.sum([np.log(weights), np.log(weights) ** 2], axis=1)
        for part in batches(chains, max(1, PASS_ELEMENTS // (iterations * size))):
            points, own = window.points[:, part].swapaxes(0, 1), weights[:, part].T
            rows = self.density.sample_at(points.reshape(-1, dim), own.ravel())
            self._sums[-1][:, part] += self._summed(rows, own)
            self._rows.append(rows)
            if len(self._rows) * rows.values.size >= ROW_ELEMENTS and self._waiting >= 256:
                self._sorted, self._sorted_weight = self._with_waiting_rows()
                self._rows = []
        self._keep(window.points, weights)
        self.count, self._windows = self.count + weights.size, self._windows + 1
        self.divergences += int(window.divergent.sum())

    def _open_batch(self, chains: int) -> None:
        most = 2 * int(np.clip(SUM_ELEMENTS // (8 * chains * len(self.unit)), 1, MOST_BATCHES // 2))
        if len(self._sums) == most:
            self._batch_windows *= 2
            for parts in (self._sums, self._weights):
                parts[:] = [a + b for a, b in zip(parts[::2], parts[1::2], strict=True)]
        self._sums.append(np.zeros((4, chains, len(self.unit)), np.float32))
        self._weights.append(np.zeros(chains))

    def _summed(self, rows: Sample, weights: Array) -> Array:
        terms = np.empty((4, *rows.values.shape), np.float32)
        with np.errstate(all="ignore"):
            np.multiply(rows.values - self.origin, 1 / self.unit, out=terms[0], casting="same_kind")
            np.square(terms[0], out=terms[1])
            if rows.variances is not None:
                terms[1] += rows.variances / self.unit**2
            terms[2], terms[3] = rows.values < self.edges[0], rows.values > self.edges[1]
            self._fourths += rows.weights.astype(np.float32) @ np.square(terms[1])
            return (weights[:, None].astype(np.float32) @ terms.reshape(4, *weights.shape, -1))[
                :, :, 0
            ]

    def _keep(self, points: Array, weights: Array) -> None:
        """Every draw while they fit, and then every second one, and so on."""
        kept = (
            np.arange(self.count, self.count + weights.size) // weights.shape[1] % self._stride == 0
        )
        self._points.append(Sample(points.reshape(weights.size, -1)[kept], weights.ravel()[kept]))
        if sum(part.values.size for part in self._points) > POINT_ELEMENTS:
            whole = _pooled(self._points)
            kept = np.arange(len(whole.weights)) // weights.shape[1] % 2 == 0
            self._points, self._stride = (
                [Sample(whole.values[kept], whole.weights[kept])],
                2 * self._stride,
            )

    @property
    def points(self) -> Sample:
        whole = _pooled(self._points)
        return Sample(whole.values, whole.weights / whole.weights.sum())

    @property
    def _waiting(self) -> int:
        return sum(len(part.weights) for part in self._rows)

    def _with_waiting_rows(self) -> tuple[Array, float]:
        if not self._rows:
            return self._sorted, self._sorted_weight
        rows = _pooled(self._rows)
        weight = rows.weights.sum()
        found = weighted.quantiles(Sample(rows.values, rows.weights / weight), LEVELS)
        if not self._sorted_weight:
            return found, weight
        with np.errstate(all="ignore"):
            share = weight / (weight + self._sorted_weight)
            return self._sorted + share * (found - self._sorted), weight + self._sorted_weight

    def quantiles(self) -> Array:
        """At LEVELS. Where the rows do not fit in memory, the mean of those of large parts."""
        return self._with_waiting_rows()[0]

    def _means(self) -> Array:
        return sum(part.sum(axis=1, dtype=float) for part in self._sums) / np.sum(self._weights)

    def moments(self) -> Moments:
        with np.errstate(all="ignore"):
            first, second, *_ = self._means()
            sd = np.sqrt(np.maximum(second - first**2, 0))
            return Moments(self.origin + self.unit * first, self.unit * sd)

    def r_hat_of_tilt(self) -> float:
        """Weights hide chains that have yet to fill the tails into which they were sent."""
        means, squares = self._log_weights * CHAINS / self.count
        return float(np.sqrt(1 + means.var() / max((squares - means**2).mean(), 1e-12)))

    def errors(self) -> Errors:
        """By batch means, or by the scatter between chains where that is clearly larger."""
        total, by_chain = np.sum(self._weights), np.zeros(self._sums[0].shape, np.float32)
        with np.errstate(all="ignore"):
            means, by_batch = self._means(), np.zeros((4, len(self.unit)))
            first, variance, short = means[0], means[1] - means[0] ** 2, means.astype(np.float32)
            largest = np.zeros(len(self.unit))
            for sums, weights in zip(self._sums, self._weights, strict=True):
                offsets = sums - weights[:, None].astype(np.float32) * short[:, None]
                offsets[1] -= 2 * short[0] * offsets[0]
                by_chain += offsets
                largest = np.maximum(largest, offsets[1].max(axis=0))
                by_batch += np.einsum("ics,ics->is", offsets, offsets)
            # One far excursion raises a variance by its own share, and not by several times that.
            tamed = np.sqrt(np.maximum(by_batch[1] - largest**2, 0)) + largest / 2
            by_batch[1], chains = np.minimum(by_batch[1], tamed**2), by_chain.shape[1]
            between = np.einsum("ics,ics->is", by_chain, by_chain) * chains / total**2
            errors = np.maximum(BATCH_BIAS * by_batch / total**2, between / chains / CHAIN_NOISE**2)
            fourth = self._fourths / total
            # Chains may differ in their spread alone, as in the folded R-hat.
            apart = np.fmax(between[0] / variance, between[1] / (fourth - means[1] ** 2))
            return Errors(
                np.sqrt(errors[0] / variance),
                np.sqrt(errors[1]) / (2 * variance),
                np.sqrt(errors[2:] * TAIL / np.maximum(means[2:], TAIL / 10)),
                np.maximum(1 - apart, 1e-6) ** -0.5,
                fourth / (variance + first**2) ** 2,
            )


def _pooled(parts: list[Sample]) -> Sample:
    return Sample(
        np.concatenate([p.values for p in parts]), np.concatenate([p.weights for p in parts])
    )
