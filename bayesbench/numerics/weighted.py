"""Moments, quantiles and draws of weighted values."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from bayesbench.numerics import Array


@dataclass(frozen=True)
class Sample:
    """Rows of `values`, with weights that sum to one over the whole rule or sample.

    Where each row stands for a conditional distribution, it holds the means, and `variances`
    holds the rest.
    """

    values: Array
    weights: Array
    variances: Array | None = None

    def squared_offsets(self, mean: Array) -> Array:
        squares = np.square(self.values - mean)
        return squares if self.variances is None else squares + self.variances


class Moments(NamedTuple):
    mean: Array
    sd: Array

    @property
    def varying(self) -> Array:
        """Which vary by more than rounding error. Those that are not finite count too."""
        return ~(self.sd <= 1e-13 * np.abs(self.mean))


def normalise(log_weights: Array) -> tuple[Array, float]:
    """Weights that sum to one, and the log of what they summed to."""
    peak = log_weights.max()
    if not math.isfinite(peak):
        return np.full(log_weights.shape, np.nan), float(peak)
    weights = np.exp(log_weights - peak)
    total = weights.sum()
    return weights / total, float(peak) + math.log(total)


def from_logs(values: Array, log_weights: Array) -> Sample:
    """No row has any weight if none has a finite log weight."""
    return Sample(values, np.nan_to_num(normalise(log_weights)[0]))


def effective_size(weights: Array) -> float:
    return float(1 / (weights @ weights))


def moments(batches: Iterable[Sample]) -> Moments:
    """Means and sds of the columns. A negative variance, from signed weights, gives NaN."""
    origin = mean = square = np.zeros(0)
    heaviest = -1.0
    mass = 0.0
    with np.errstate(invalid="ignore", over="ignore"):
        for batch in batches:
            if not len(batch.weights):
                continue
            top = np.abs(batch.weights).argmax()
            if heaviest < 0:
                origin, heaviest = batch.values[top], abs(batch.weights[top])
                mean = square = np.zeros(len(origin))
            # Sums are taken about the heaviest row so far, so that a large mean costs no digits.
            if abs(batch.weights[top]) > heaviest:
                heaviest = abs(batch.weights[top])
                shift = origin - batch.values[top]
                square = square + 2 * shift * mean + mass * shift**2
                mean = mean + mass * shift
                origin = batch.values[top]
            centred = batch.values - origin
            mean = mean + batch.weights @ centred
            square = square + batch.weights @ np.square(centred, out=centred)
            if batch.variances is not None:
                square = square + batch.weights @ batch.variances
            mass += batch.weights.sum()
        return Moments(origin + mean, np.sqrt(square - mean**2))


def covariance(sample: Sample) -> tuple[Array, Array]:
    """The mean and the covariance matrix of the columns."""
    mean = sample.weights @ sample.values
    centred = sample.values - mean
    return mean, (centred.T * sample.weights) @ centred


def quantiles(sample: Sample, probabilities: Array) -> Array:
    """One row for each probability. Each value sits at the middle of its step of the CDF."""
    columns = np.array(sample.values.T, order="C")
    if (sample.weights == sample.weights[0]).all():
        columns.sort(axis=1)  # many times faster than np.quantile's selection
        last = columns.shape[1] - 1
        places = np.clip(probabilities * (last + 1) - 0.5, 0, last)
        below, above = columns[:, places.astype(int)], columns[:, np.ceil(places).astype(int)]
        with np.errstate(invalid="ignore"):
            return np.where(
                np.isnan(columns[:, -1:]), np.nan, below + places % 1 * (above - below)
            ).T
    order = columns.argsort(axis=1)
    weights = sample.weights.take(order)
    cdf = weights.cumsum(axis=1) - weights / 2
    rows = np.arange(len(columns))[:, None]
    after = np.empty((len(cdf), len(probabilities)), int)
    for places, row in zip(after, cdf, strict=True):
        places[:] = row.searchsorted(probabilities)
    low, high = np.maximum(after - 1, 0), np.minimum(after, cdf.shape[1] - 1)
    start = cdf[rows, low]
    gap = cdf[rows, high] - start
    share = (probabilities - start) / np.where(gap > 0, gap, np.inf)
    below, above = columns[rows, order[rows, low]], columns[rows, order[rows, high]]
    with np.errstate(invalid="ignore"):
        result = below + share * (above - below)
    return np.where(np.isnan(columns[rows, order[:, -1:]]), np.nan, result).T


def masses(values: Array, weights: Array) -> tuple[Array, Array]:
    """Of whole numbers: a rising list that holds each of them, and their weights."""
    if np.ptp(values) < len(values):  # counting is much faster than sorting
        places = (values - values.min()).astype(int)
        levels = values.min() + np.arange(places.max() + 1)
    else:
        levels, places = np.unique(values, return_inverse=True)
    return levels, np.bincount(places, weights)


def steps(sample: Sample, probabilities: Array) -> Array:
    """Quantiles of whole numbers: the least value at which the CDF reaches each probability."""
    result = np.empty((len(probabilities), sample.values.shape[1]))
    for column, values in enumerate(sample.values.T):
        levels, each = masses(values, sample.weights)
        cdf = np.cumsum(each)
        result[:, column] = levels[np.searchsorted(cdf, probabilities * cdf[-1])]
    return result


def resample(weights: Array, size: int, seed: int) -> Array:
    """Row numbers by systematic resampling, shuffled so that any run of them is a fair sample."""
    rng = np.random.default_rng(seed)
    offset = rng.random()
    # Rows are shuffled first: a regular stride through a Sobol sequence would alias with it.
    return rng.permutation(_strided(weights, rng.permutation(len(weights)), size, offset))


def _strided(weights: Array, order: Array, size: int, offset: float) -> Array:
    """The rows at `size` even steps through the weights in `order`, from `offset` of a step."""
    positions = (np.arange(size) + offset) / size * weights.sum()
    picks = np.searchsorted(np.cumsum(weights[order]), positions)
    return order[np.minimum(picks, len(weights) - 1)]


def stratified(sample: Sample, size: int, seed: int) -> Array:
    """Row numbers by systematic resampling along a Z-order curve through the columns' ranks.

    Each region then gets close to its share of rows, which a random order leaves to chance.
    """
    rng, (count, dim) = np.random.default_rng(seed), sample.values.shape
    order = np.argsort(sample.values, axis=0)
    levels = np.empty((count, dim))
    np.put_along_axis(levels, order, sample.weights[order].cumsum(axis=0), axis=0)
    bits = -(-2 * size.bit_length() // dim)
    cells = (levels / sample.weights.sum() * (2**bits - 1e-6)).astype(int)
    keys = [(column >> bit) & 1 for bit in range(bits) for column in cells.T]
    curve = np.lexsort([rng.random(count), *keys])
    return rng.permutation(_strided(sample.weights, curve, size, rng.random()))


class LowTail:
    """The lowest values of each column of many batches, as far as `mass` of all their weight."""

    def __init__(self, columns: int, mass: float) -> None:
        self.values, self.weights = np.empty((2, columns, 0))
        self.mass = mass

    def add(self, values: Array, weights: Array) -> None:
        merged = np.hstack([self.values, values.T])
        order = np.argsort(merged, axis=1)
        each = np.hstack([self.weights, np.broadcast_to(weights, values.T.shape)])
        each = np.take_along_axis(each, order, axis=1)
        kept = 1 + np.count_nonzero(each.cumsum(axis=1) < self.mass, axis=1).max()
        self.values = np.take_along_axis(merged, order[:, :kept], axis=1)
        self.weights = each[:, :kept].copy()

    def quantile(self, mass: float) -> Array:
        places = np.count_nonzero(self.weights.cumsum(axis=1) < mass, axis=1)
        return self.values[np.arange(len(places)), np.minimum(places, self.values.shape[1] - 1)]
