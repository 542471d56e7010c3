"""A posterior's true figures, from a dense grid. Nothing here comes from the methods or PyMC.

Each parameter is the image of a standard normal score under its prior's quantile function, so
every support and scale looks alike. Along each score the midpoint rule's cells are narrow where
the last, rougher grid found mass or variance. The grid grows until two in a row agree.
"""

from collections.abc import Mapping, Sequence
from functools import reduce
from types import SimpleNamespace
from typing import Any

import numpy as np
from pydantic import BaseModel, FiniteFloat
from scipy.integrate import cumulative_trapezoid
from scipy.interpolate import PchipInterpolator
from scipy.special import logsumexp, ndtr, ndtri

from benchmarks.calibration.family import Array, Data, Family

# Cells along each axis, by dimension. The first few grids only look for the mass.
SCOUTS = {1: (2000,) * 2, 2: (100,) * 3, 3: (32,) * 4}
LADDERS = {1: (4000, 8000, 16000), 2: (200, 300, 500, 900), 3: (56, 80, 120, 180, 270)}
# Beyond this score the prior has a mass of 1e-19.
REACH = 9.0
# This share of the cells ignores earlier grids, so that what they missed can still be found.
BLIND_SHARE, BLIND_SD = 0.25, 2.5
# A small power gives cells to light modes and thin tails.
TEMPERING = 1 / 3
# In sds for moments and quantiles, and absolute for probabilities and the log evidence.
TOLERANCE, QUANTILE_TOLERANCE = 0.003, 0.02
# The share of a mass or a variance that may lie within one unit of score from the edge.
EDGE_SHARE = 1e-4
PROBABILITIES = (0.05, 0.5, 0.95)
CHUNK_CELLS = 20_000


class NoTruth(Exception):
    """The grid failed its own checks."""


class Event(BaseModel):
    """That each named parameter exceeds its bound."""

    above: dict[str, float]
    probability: float


class Truth(BaseModel, ser_json_inf_nan="constants"):
    """A quantile is NaN where it is not known well enough to judge by."""

    labels: list[str]
    mean: list[FiniteFloat]
    sd: list[FiniteFloat]
    quantiles: list[list[float]]
    events: list[Event]
    log_evidence: float


def truth(family: Family, data: Data) -> Truth:
    return settled(family, data).figures()


def value_at(prior: Any, scores: Array) -> Array:
    return np.where(scores < 0, prior.ppf(ndtr(scores)), prior.isf(ndtr(-scores)))


def settled(family: Family, data: Data) -> "Grid":
    dimension = len(family.priors)
    grid = None
    for cells in SCOUTS[dimension]:
        grid = Grid(family, data, cells, grid)
    rougher = None
    for cells in LADDERS[dimension]:
        grid = Grid(family, data, cells, grid)
        found = grid.figures()
        if rougher and _agree(rougher, found):
            if (share := grid.edge_share()) > EDGE_SHARE:
                raise NoTruth(f"{share:.2g} of a mass or a variance lies at the grid's edge.")
            return grid
        rougher = found
    raise NoTruth(f"The figures still move at {cells} cells an axis.")


def _agree(rough: Truth, fine: Truth) -> bool:
    sd = np.array(fine.sd)
    changes = [
        *np.subtract(rough.mean, fine.mean) / sd,
        *np.subtract(rough.sd, fine.sd) / sd,
        *(a.probability - b.probability for a, b in zip(rough.events, fine.events, strict=True)),
        rough.log_evidence - fine.log_evidence,
    ]
    shifts = np.subtract(rough.quantiles, fine.quantiles) / sd[:, None]
    return bool(np.abs(changes).max() < TOLERANCE and np.abs(shifts).max() < QUANTILE_TOLERANCE)


class Axis:
    """`interest` is a function of the score, as its nodes and heights."""

    def __init__(self, prior: Any, cells: int, interest: tuple[Array, Array] | None) -> None:
        self.prior = prior
        even = np.linspace(-REACH, REACH, 2001)
        table = np.union1d(even, interest[0]) if interest else even
        density = np.exp(-0.5 * (table / BLIND_SD) ** 2)
        density /= np.trapezoid(density, table)
        if interest:
            wanted = np.interp(table, *interest, left=0, right=0)
            wanted /= np.trapezoid(wanted, table)
            density = BLIND_SHARE * density + (1 - BLIND_SHARE) * wanted
        share = cumulative_trapezoid(density, table, initial=0)
        self.edges = np.interp(np.linspace(0, 1, cells + 1), share, table)
        # Nodes and widths from one smooth map give far less error than each cell's own middle.
        smooth = PchipInterpolator(np.arange(cells + 1), self.edges)
        self.scores = smooth(np.arange(cells) + 0.5)
        widths = smooth(np.arange(cells) + 0.5, nu=1)
        self.log_weights = np.log(widths) - 0.5 * (self.scores**2 + np.log(2 * np.pi))
        self.values = value_at(prior, self.scores)

    def share_above(self, bound: float) -> Array:
        """Of each cell."""
        below, above = self.prior.cdf(bound), self.prior.sf(bound)
        score = ndtri(below) if below < above else -ndtri(above)
        return np.clip((self.edges[1:] - score) / np.diff(self.edges), 0, 1)

    def quantiles(self, masses: Array) -> Array:
        with np.errstate(over="ignore"):
            cumulative = PchipInterpolator(self.edges, np.concatenate([[0], masses.cumsum()]))
        scores = [cumulative.solve(p, extrapolate=False)[0] for p in PROBABILITIES]
        return value_at(self.prior, np.array(scores))


class Grid:
    def __init__(self, family: Family, data: Data, cells: int, rougher: "Grid | None") -> None:
        self.labels = list(family.priors)
        self.axes = [
            Axis(prior, cells, rougher.interest(index) if rougher else None)
            for index, prior in enumerate(family.priors.values())
        ]
        log_masses = _log_likelihood(family, data, [axis.values for axis in self.axes])
        log_masses += reduce(np.add.outer, [axis.log_weights for axis in self.axes])
        self.log_evidence = float(logsumexp(log_masses))
        self.masses = np.exp(log_masses - self.log_evidence)
        indices = range(len(self.axes))
        self.marginals = np.array([np.einsum(self.masses, indices, [index]) for index in indices])
        values = np.array([axis.values for axis in self.axes])
        self.mean = (self.marginals * values).sum(axis=1)
        self.squares = self.marginals * (values - self.mean[:, None]) ** 2
        self.sd = np.sqrt(self.squares.sum(axis=1))

    def _shares(self, index: int) -> Array:
        """Each slice's share of the mass, plus its share of this parameter's variance."""
        return self.marginals[index] + self.squares[index] / (self.sd[index] ** 2 or 1)

    def interest(self, index: int) -> tuple[Array, Array]:
        axis = self.axes[index]
        # A ridge that few cells carry needs narrower ones than its marginal mass suggests.
        others = tuple(set(range(len(self.axes))) - {index})
        crest = self.masses.max(axis=others)
        shares = self._shares(index) + crest / crest.sum()
        return axis.scores, (shares / np.diff(axis.edges)) ** TEMPERING

    def edge_share(self) -> float:
        return max(
            self._shares(index)[np.abs(axis.scores) > REACH - 1].sum()
            + self._shares(index)[[0, -1]].sum()
            for index, axis in enumerate(self.axes)
        )

    def figures(self) -> Truth:
        in_tail = {self.labels[0]: self.mean[0] + self.sd[0]}
        all_above_mean = dict(zip(self.labels, self.mean, strict=True))
        return Truth(
            labels=self.labels,
            mean=self.mean.tolist(),
            sd=self.sd.tolist(),
            quantiles=[
                axis.quantiles(masses).tolist()
                for axis, masses in zip(self.axes, self.marginals, strict=True)
            ],
            events=[self._event(in_tail), self._event(all_above_mean)],
            log_evidence=self.log_evidence,
        )

    def _event(self, above: Mapping[str, float]) -> Event:
        shares = [
            axis.share_above(above.get(label, -np.inf))
            for label, axis in zip(self.labels, self.axes, strict=True)
        ]
        inside = reduce(np.multiply.outer, shares)
        return Event(above=dict(above), probability=(inside * self.masses).sum())


def _log_likelihood(family: Family, data: Data, values: Sequence[Array]) -> Array:
    first, *others = (mesh[..., None] for mesh in np.meshgrid(*values, indexing="ij", sparse=True))
    chunks = min(len(first), 1 + len(first) ** len(values) // CHUNK_CELLS)
    parts = []
    for chunk in np.array_split(first, chunks):
        parameters = SimpleNamespace(**dict(zip(family.priors, [chunk, *others], strict=True)))
        with np.errstate(all="ignore"):
            parts.append(family.log_likelihood(parameters, SimpleNamespace(**data)).sum(axis=-1))
    total = np.concatenate(parts)
    # Far in a prior's tail a parameter rounds to its bound, where a formula may give 0 / 0.
    extreme = [(axis == axis[0]) | (axis == axis[-1]) for axis in values]
    total[np.isnan(total) & reduce(np.logical_or.outer, extreme)] = -np.inf
    if not total.max() < np.inf:
        raise NoTruth("The likelihood is infinite or undefined inside the grid.")
    return total
