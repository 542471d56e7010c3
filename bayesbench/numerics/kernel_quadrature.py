"""A Gaussian process on an integrand g over R^d, and the integral that it implies.

g(z) = c N(z; 0, I) + N(z; 0, s^2 I) r(z), where r has the covariance a^2 exp(-|z - z'|^2 / 2 l^2).
The first term is Laplace's approximation, and the envelope makes the rest integrable. c has a
flat prior; a, l, s and a nugget maximise the marginal likelihood.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy

from bayesbench.numerics import Array
from bayesbench.numerics.elliptical import log_normal
from bayesbench.numerics.product import batches

LENGTHS = np.geomspace(0.25, 4, 9)
ENVELOPES = (1.0, 1.15, 1.3, 1.5, 1.8, 2.2)
NUGGETS = (1e-9, 1e-6, 1e-3)


def _kernel(first: Array, second: Array, length: float) -> Array:
    squares = scipy.spatial.distance.cdist(first, second, "sqeuclidean")
    # The floor keeps subnormal numbers, which are very slow, out of the factorisation.
    return np.exp(np.maximum(squares / (-2 * length**2), -100))


def log_envelope(points: Array, width: float) -> Array:
    return log_normal(points / width) - points.shape[1] * math.log(width)


def kernel_means(points: Array, length: float, width: float) -> tuple[Array, float]:
    """The kernel's integral under N(0, width^2 I) in one argument, at `points`, and in both."""
    dim, spread = points.shape[1], length**2 + width**2
    once = (length**2 / spread) ** (dim / 2) * np.exp(-np.square(points).sum(1) / (2 * spread))
    return once, (length**2 / (spread + width**2)) ** (dim / 2)


@dataclass(frozen=True)
class Process:
    """The process given `values` of g at `points`. `factor` is the kernel's Cholesky factor."""

    points: Array
    values: Array
    length: float
    width: float
    factor: Array

    def _whiten(self, columns: Array) -> Array:
        return scipy.linalg.solve_triangular(self.factor, columns, lower=True, check_finite=False)

    @cached_property
    def _envelope(self) -> Array:
        return np.exp(log_envelope(self.points, self.width))

    @cached_property
    def _regression(self) -> tuple[Array, float, Array]:
        """The whitened first term, its coefficient c, and the whitened residuals."""
        trend = self._whiten(np.exp(log_normal(self.points)) / self._envelope)
        ratios = self._whiten(self.values / self._envelope)
        level = trend @ ratios / (trend @ trend)
        return trend, level, ratios - level * trend

    @cached_property
    def _amplitude_squared(self) -> float:
        residuals = self._regression[2]
        return max(residuals @ residuals / (len(residuals) - 1), 1e-300)

    @cached_property
    def _coefficients(self) -> Array:
        return scipy.linalg.solve_triangular(self.factor.T, self._regression[2])

    def log_likelihood(self) -> float:
        trend = self._regression[0]
        spread = (len(trend) - 1) * math.log(self._amplitude_squared) + math.log(trend @ trend)
        return -spread / 2 - np.log(np.diag(self.factor) * self._envelope).sum()

    def integral(self) -> tuple[float, float]:
        """The posterior mean and sd of the integral of g."""
        trend, level, residuals = self._regression
        once, twice = kernel_means(self.points, self.length, self.width)
        means = self._whiten(once)
        unexplained = max(twice - means @ means, 0) + (1 - means @ trend) ** 2 / (trend @ trend)
        return level + means @ residuals, math.sqrt(self._amplitude_squared * unexplained)

    def mean(self, points: Array) -> Array:
        """The posterior mean of g."""
        residuals = [
            _kernel(points[rows], self.points, self.length) @ self._coefficients
            for rows in batches(len(points), 2**10)
        ]
        rest = np.exp(log_envelope(points, self.width)) * np.concatenate(residuals)
        return self._regression[1] * np.exp(log_normal(points)) + rest

    def left_out_errors(self) -> Array:
        """How far g at each point is from what the other points predict."""
        precisions = np.square(self._whiten(np.eye(len(self.points)))).sum(axis=0)
        return self._envelope * self._coefficients / precisions


def fit(points: Array, values: Array) -> Process:
    best, height = None, -np.inf
    for length in LENGTHS * points.shape[1] ** 0.25:
        kernel = _kernel(points, points, length)
        for nugget in NUGGETS:
            factor = scipy.linalg.cholesky(kernel + nugget * np.eye(len(points)), lower=True)
            for width in ENVELOPES:
                process = Process(points, values, length, width, factor)
                if (likelihood := process.log_likelihood()) > height or best is None:
                    best, height = process, likelihood
    assert best is not None
    return best
