"""Families of 20 to 200 dimensions, whose truths need a grid over two scalars at most.

Given those scalars, the other variables have an exact law. That gives the means, the sds and the
evidence. Quantiles and probabilities come from independent draws of it.
"""

from abc import abstractmethod
from collections.abc import Mapping
from types import SimpleNamespace as Names
from typing import Any, ClassVar, NamedTuple

import numpy as np
import pymc as pm
from numpy.random import Generator
from scipy import stats

from benchmarks.calibration import grid
from benchmarks.calibration.family import Array, Data, Family
from benchmarks.calibration.laws import Law, Linear, Tabulated, mixed

DRAWS = 2**16
# A quantile that the draws leave less sure than this, in sds, lies in a gap and is not judged.
QUANTILE_NOISE = 0.04
# Cells with less mass than this are left out of the sums.
LEAST_MASS = 1e-16


class Wide(Family):
    """`priors` are those of the scalars, and `log_likelihood` has the `vectors` integrated out."""

    priors: ClassVar[Mapping[str, Any]] = {}
    vectors: ClassVar[Mapping[str, int]]

    @abstractmethod
    def given(self, p: Names, d: Names) -> Law:
        """The posterior of the vectors, end to end, given the scalars."""


class Rotated(Wide):
    """A vector x with a flat prior, for which the entries of `d.mix @ x` follow `factors`."""

    @abstractmethod
    def factors(self, d: Names) -> Law: ...

    @abstractmethod
    def log_factors(self, u: Any, d: Names) -> Any:
        """Their log density, for PyMC."""

    def mix(self, rng: Generator, spread: float) -> Array:
        """A random rotation, under which the entries' scales differ by up to `spread` times."""
        size = self.vectors["x"]
        return stats.ortho_group.rvs(size, random_state=rng) * spread ** rng.random(size)

    def log_likelihood(self, p: Names, d: Names) -> Array:
        return -np.linalg.slogdet(d.mix[None])[1]

    def given(self, p: Names, d: Names) -> Law:
        return Linear(np.linalg.inv(d.mix), self.factors(d))

    def declare(self, d: Names) -> None:
        pm.Potential("factors", self.log_factors(d.mix @ pm.Flat("x", shape=self.vectors["x"]), d))


class Separable(Wide):
    """Independent blocks, each with one scalar that needs quadrature."""

    @abstractmethod
    def tabulated(self, d: Names) -> Tabulated: ...

    def log_likelihood(self, p: Names, d: Names) -> Array:
        return self.tabulated(d).log_evidence

    def given(self, p: Names, d: Names) -> Law:
        return self.tabulated(d)


def scaled_normal(y: Any, factor: Any, noise: Any, sd: Any = 1) -> Law:
    """The posterior of z ~ N(0, sd), given that y ~ N(factor z, noise)."""
    variance = (factor * sd) ** 2 + noise**2
    # A grid's last node may round to an sd of zero, which SciPy answers with NaN.
    return stats.norm(factor * sd**2 * y / variance, sd * noise / np.sqrt(variance) + 1e-100)


def labels_of(family: Wide) -> list[str]:
    entries = (f"{name}[{i}]" for name, size in family.vectors.items() for i in range(size))
    return [*family.priors, *entries]


class Exact(NamedTuple):
    """`quantiles` has a row for each of the scalars, which the grid knows better than the draws."""

    mean: Array
    sd: Array
    log_evidence: float
    quantiles: list[list[float]]
    draws: Array


def exact(family: Wide, data: Data, draws: int) -> Exact:
    d, rng = Names(**data), np.random.default_rng(0)
    if family.priors:
        found = grid.settled(family, data)
        cells = np.nonzero(found.masses > LEAST_MASS)
        scalars = np.column_stack([a.values[i] for a, i in zip(found.axes, cells, strict=True)])
        masses, log_evidence = found.masses[cells][:, None], found.log_evidence
        quantiles = found.figures().quantiles
    else:
        scalars, masses, quantiles = np.empty((1, 0)), np.ones((1, 1)), []
        log_evidence = float(family.log_likelihood(Names(), d).sum())

    def given(rows: Array) -> Law:
        return family.given(Names(**dict(zip(family.priors, rows.T[..., None], strict=True))), d)

    law = given(scalars)
    mean, variance = np.hstack([mixed(masses, scalars, 0), mixed(masses, law.mean(), law.var())])
    drawn = rng.choice(scalars, draws, p=masses[:, 0] / masses.sum())
    vectors = given(drawn).rvs(size=(draws, sum(family.vectors.values())), random_state=rng)
    return Exact(mean, np.sqrt(variance), log_evidence, quantiles, np.hstack([drawn, vectors]))


def truth(family: Wide, data: Data) -> grid.Truth:
    mean, sd, log_evidence, of_scalars, draws = exact(family, data, DRAWS)
    labels, levels = labels_of(family), np.array(grid.PROBABILITIES)
    error = np.sqrt(levels * (1 - levels) / DRAWS)
    ranks = (DRAWS * np.array([levels - error, levels, levels + error])).astype(int)
    below, quantiles, above = np.sort(draws.T).T[ranks]
    quantiles[(above - below) / 2 > QUANTILE_NOISE * sd] = np.nan

    def event(columns: list[int], sds: float) -> grid.Event:
        bounds = (mean + sds * sd)[columns]
        return grid.Event(
            above={labels[column]: bound for column, bound in zip(columns, bounds, strict=True)},
            probability=(draws[:, columns] > bounds).all(axis=1).mean(),
        )

    # The draws of a scalar lie on the grid's nodes, so the events are about the vectors.
    first, middle = len(family.priors), (len(family.priors) + len(labels)) // 2
    return grid.Truth(
        labels=labels,
        mean=mean.tolist(),
        sd=sd.tolist(),
        quantiles=of_scalars + quantiles.T[first:].tolist(),
        events=[event([first], 1), event([first, middle, -1], 0)],
        log_evidence=log_evidence,
    )
