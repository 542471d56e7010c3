"""Exact distributions of vectors, which answer to the same four methods as SciPy's frozen ones.

Entries run along the last axis, and `logpdf` gives terms that sum to the log density.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Protocol

import numpy as np
from numpy.random import Generator
from scipy.integrate import cumulative_trapezoid
from scipy.special import logsumexp

from benchmarks.calibration import densities
from benchmarks.calibration.family import Array
from benchmarks.calibration.grid import REACH, value_at

SCORES, STEP = np.linspace(-REACH, REACH, 4001, retstep=True)


class Law(Protocol):
    def mean(self) -> Array: ...

    def var(self) -> Array: ...

    def logpdf(self, x: Array) -> Array: ...

    def rvs(self, size: tuple[int, int], random_state: Generator) -> Array: ...


def mixed(weights: Array, means: Array, variances: Any) -> tuple[Array, Array]:
    """The mean and the variance of a mixture, whose components run along the first axis."""
    mean = (weights * means).sum(axis=0)
    return mean, (weights * (variances + (means - mean) ** 2)).sum(axis=0)


@dataclass(frozen=True)
class Linear:
    """`matrix @ u`, where the entries of u follow `factors` and are uncorrelated."""

    matrix: Array
    factors: Law

    def mean(self) -> Array:
        return self.factors.mean() @ self.matrix.T

    def var(self) -> Array:
        return self.factors.var() @ self.matrix.T**2

    def logpdf(self, x: Array) -> Array:
        terms = self.factors.logpdf(x @ np.linalg.inv(self.matrix).T)
        return terms.sum(axis=-1, keepdims=True) - np.linalg.slogdet(self.matrix)[1]

    def rvs(self, size: tuple[int, int], random_state: Generator) -> Array:
        return self.factors.rvs(size=size, random_state=random_state) @ self.matrix.T


@dataclass(frozen=True)
class Either:
    """The whole vector follows `first` with probability `weight`, and else `second`."""

    weight: float
    first: Law
    second: Law

    def _moments(self) -> tuple[Array, Array]:
        both = self.first, self.second
        weights = np.array([[self.weight], [1 - self.weight]])
        return mixed(weights, np.array([b.mean() for b in both]), np.array([b.var() for b in both]))

    def mean(self) -> Array:
        return self._moments()[0]

    def var(self) -> Array:
        return self._moments()[1]

    def logpdf(self, x: Array) -> Array:
        both = (law.logpdf(x).sum(axis=-1, keepdims=True) for law in (self.first, self.second))
        return densities.mixture(self.weight, *both)

    def rvs(self, size: tuple[int, int], random_state: Generator) -> Array:
        both = (law.rvs(size=size, random_state=random_state) for law in (self.first, self.second))
        return np.where(random_state.random((size[0], 1)) < self.weight, *both)


@dataclass(frozen=True)
class Tabulated:
    """Independent entries with one prior, by the trapezoid rule on the prior's normal scores.

    `log_likelihood` takes a column of values, and gives a column for each entry.
    """

    prior: Any
    log_likelihood: Callable[[Array], Array]

    @cached_property
    def nodes(self) -> Array:
        return value_at(self.prior, SCORES)[:, None]

    @cached_property
    def _log_masses(self) -> Array:
        return self.log_likelihood(self.nodes) + densities.normal(SCORES, 0, 1)[:, None]

    @cached_property
    def log_evidence(self) -> Array:
        """Of each entry."""
        return logsumexp(self._log_masses, axis=0) + np.log(STEP)

    @cached_property
    def weights(self) -> Array:
        return STEP * np.exp(self._log_masses - self.log_evidence)

    def mean(self) -> Array:
        return mixed(self.weights, self.nodes, 0)[0]

    def var(self) -> Array:
        return mixed(self.weights, self.nodes, 0)[1]

    def logpdf(self, x: Array) -> Array:
        return self.prior.logpdf(x) + self.log_likelihood(x) - self.log_evidence

    def rvs(self, size: tuple[int, int], random_state: Generator) -> Array:
        cumulative = cumulative_trapezoid(self.weights, axis=0, initial=0).T
        return np.column_stack(
            [np.interp(random_state.random(size[0]), cdf, self.nodes[:, 0]) for cdf in cumulative]
        )


@dataclass(frozen=True)
class Pairs:
    """Independent pairs, as all the first members and then all the second, which depend on them."""

    first: Tabulated
    second: Callable[[Array], Law]

    def _of_second(self) -> tuple[Array, Array]:
        given = self.second(self.first.nodes)
        return mixed(self.first.weights, given.mean(), given.var())

    def mean(self) -> Array:
        return np.hstack([self.first.mean(), self._of_second()[0]])

    def var(self) -> Array:
        return np.hstack([self.first.var(), self._of_second()[1]])

    def logpdf(self, x: Array) -> Array:
        first, second = np.split(x, 2, axis=-1)
        return self.first.logpdf(first) + self.second(first).logpdf(second)

    def rvs(self, size: tuple[int, int], random_state: Generator) -> Array:
        half = size[0], size[1] // 2
        first = self.first.rvs(half, random_state)
        return np.hstack([first, self.second(first).rvs(size=half, random_state=random_state)])
