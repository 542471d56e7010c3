"""What draws at a sample of outer points add to the moments that are known without them.

Each draw is set against its Gaussian twin, so only the part of a scalar that is not Gaussian has
any noise. An outer point is one independent unit, which gives the standard errors.
"""

from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
import scipy

from bayesbench.nested.inner import Schedule, Simulation
from bayesbench.nested.marginal import Exact, Function
from bayesbench.numerics import Array, product, weighted
from bayesbench.numerics.weighted import Moments, Sample
from bayesbench.verdict.thresholds import FIELD_REACH

# Draws of one outer point that bound a batch, and the numbers in the draws that are kept.
USUAL_DRAWS, KEPT_ELEMENTS, MOST_KEPT_SCALARS = 48, 2**24, 4096
# So many numbers stay in the processor's cache while their powers are taken.
CACHED_ELEMENTS = 2**15
# Where annealing's log weights have a larger sd, their mean comes from two cumulants.
UNEVEN = 1.5


class Units(NamedTuple):
    """Scalars are measured from `origin`, in `scale`. The draws of those in `kept` are stored."""

    origin: Array
    scale: Array
    kept: Array

    @classmethod
    def of(cls, first: Simulation, covered: Array) -> Self:
        with np.errstate(all="ignore"):
            origin, scale = first.twins.mean(axis=(0, 1)), first.draws.std(axis=(0, 1))
            scale = np.where(scale > 1e-13 * np.abs(origin), scale, 1)
            gaps = np.abs(first.draws - first.twins).mean(axis=(0, 1)) / scale
        # A step function may not have moved yet. Those that are not covered come last.
        gaps = np.where(scale == 1, 1e-5, np.nan_to_num(gaps))
        order = np.lexsort((-gaps, ~covered))
        return cls(origin, scale, np.sort(order[gaps[order] > 1e-6][:MOST_KEPT_SCALARS]))

    def excess(self, visited: Array, shares: Array, twins: Array) -> Array:
        """Of one outer point's draws over their twins: in two mean powers, and in four once both
        are clipped. That moves no promised quantile, and one far draw would sway the higher two."""
        parts = product.batches(len(self.origin), CACHED_ELEMENTS // len(visited) + 1)
        return np.hstack([self._excess(visited[:, p], shares, twins[:, p], p) for p in parts])

    def _excess(self, visited: Array, shares: Array, twins: Array, own: slice) -> Array:
        visited, twins = ((part - self.origin[own]) / self.scale[own] for part in (visited, twins))
        centre, reach = twins.mean(axis=0), FIELD_REACH * np.maximum(twins.std(axis=0), 1)

        def powers(scores: Array, weights: Array) -> Array:
            clipped = np.clip(scores, centre - reach, centre + reach)
            squares = clipped * clipped
            each = scores, scores * scores, clipped, squares, squares * clipped, squares * squares
            return np.array([weights @ power for power in each]) / weights.sum()

        return (powers(visited, shares) - powers(twins, np.ones(len(twins)))).astype(np.float32)

    def stored(self, draws: Array) -> Array:
        scores = (draws.take(self.kept, axis=-1) - self.origin[self.kept]) / self.scale[self.kept]
        return scores.astype(np.float32)


@dataclass(frozen=True)
class Rows:
    """For each outer point. `excess` is (rows, 6, scalars), as `Units.excess` gives it.

    `draws` and `twins` are (rows, draws, kept), and stop at an earlier row once memory is full.
    The log integral `rises` from a point to its partner.
    """

    points: Array
    log_weights: Array
    samples: Array
    excess: Array
    draws: Array
    twins: Array
    annealed: Array
    partners: Array
    rises: Array
    biases: Array


@dataclass(frozen=True, eq=False)
class Tally:
    """The points come in several samples, for densities that differ by their `correction`."""

    schedule: Schedule | None
    units: Units
    rows: Rows
    correction: Function | None = None

    def __len__(self) -> int:
        return len(self.rows.points)

    def corrected(self, correction: Function) -> Self:
        return replace(self, correction=correction)

    @cached_property
    def _corrections(self) -> Array:
        return np.zeros(len(self)) if self.correction is None else self.correction(self.rows.points)

    @cached_property
    def weights(self) -> Array:
        """Each sample counts by its effective size."""
        logs, weights = self.rows.log_weights + self._corrections, np.empty(len(self))
        for own in self.rows.samples == np.unique(self.rows.samples)[:, None]:
            shares, _ = weighted.normalise(logs[own])
            weights[own] = shares * weighted.effective_size(shares)
        return weights / weights.sum()

    @property
    def bias(self) -> float:
        return float(self.rows.biases.mean())

    @cached_property
    def excess(self) -> Array:
        """(6, scalars)."""
        return np.einsum("r,rps->ps", self.weights, self.rows.excess)

    def standard_error(self, terms: Array) -> Array:
        """Of the weighted mean down each column."""
        weights = self.weights[: len(terms)] / self.weights[: len(terms)].sum()
        return np.sqrt(weights**2 @ np.square(terms - weights @ terms) / (1 - weights @ weights))

    def moments(self, gaussian: Moments) -> tuple[Moments, Array]:
        """From those of the twins; and the larger of their two standard errors, in sds."""
        (origin, scale, _), (first, second) = self.units, self.rows.excess[:, :2].swapaxes(0, 1)
        with np.errstate(all="ignore"):
            centre, shift = (gaussian.mean - origin) / scale, self.excess[0]
            gain = self.excess[1] - 2 * centre * shift - shift**2
            sd = np.sqrt(np.maximum(gaussian.sd**2 + gain * scale**2, 0))
            of_sd = self.standard_error(second - 2 * (centre + shift) * first) * scale / sd / 2
            errors = np.maximum(self.standard_error(first), of_sd) * scale / sd
        return Moments(gaussian.mean + shift * scale, sd), errors

    def level(self) -> tuple[float, float]:
        """The log of the true evidence over the corrected marginal's, and its standard error."""
        logs = self.rows.annealed - self._corrections[:, None]
        if np.isfinite(logs).all() and logs.std() > UNEVEN:
            return float(logs.mean() + logs.var() / 2), np.inf
        level = scipy.special.logsumexp(logs, b=self.weights[:, None] / logs.shape[1])
        with np.errstate(all="ignore"):
            return float(level), float(self.standard_error(np.exp(logs - level).mean(axis=1)))


def tallied(
    exact: Exact, sample: Sample, schedule: Schedule | None, rng: Any, earlier: Tally | None = None
) -> Tally | None:
    """`earlier` with simulations at these points. None if no point has a latent mode."""
    inner, correction = exact.inner, earlier.correction if earlier else None
    parts, units = ([earlier.rows], earlier.units) if earlier else ([], None)
    room = KEPT_ELEMENTS - (earlier.rows.draws.size if earlier else 0)
    log_weights = np.log(sample.weights) - (correction(sample.values) if correction else 0)
    for rows in inner.batches(len(log_weights), USUAL_DRAWS):
        modes = exact.modes(sample.values[rows])
        if not len(rows := rows[modes.found]):
            continue
        found, points = inner.simulate(modes[modes.found], schedule, rng), sample.values[rows]
        units = units or Units.of(found, inner.target.covered)
        with np.errstate(all="ignore"):
            excess = np.array([*map(units.excess, found.visited, found.shares, found.twins)])
            draws, twins = map(
                units.stored, (p[: len(p) * (room > 0)] for p in (found.draws, found.twins))
            )
        room -= draws.size
        number, biases = np.full(len(rows), len(earlier or ())), np.full(len(rows), found.bias)
        chains = found.log_weights, np.roll(points, -1, axis=0), found.rises, biases
        parts.append(Rows(points, log_weights[rows], number, excess, draws, twins, *chains))
    if units is None:
        return None
    columns = ([getattr(part, column.name) for part in parts] for column in fields(Rows))
    return Tally(schedule, units, Rows(*map(np.concatenate, columns)), correction)


def spread_out(dense: Sample, count: int, seed: int) -> Sample:
    """`count` weighted points from many, stratified, with more than their share in the tails."""
    points, weights = dense.values[dense.weights > 0], dense.weights[dense.weights > 0]
    if not (dim := points.shape[1]):
        return Sample(np.empty((count, 0)), np.full(count, 1 / count))
    mean, sd = weighted.moments([Sample(points, weights)])
    scores = (points - mean) / np.maximum(sd, 1e-300)
    boosts = 1 + np.square(scores).mean(axis=1)
    rows = weighted.stratified(Sample(points, weights * boosts), count, seed)
    chosen = 1 / boosts[rows] / (1 / boosts[rows]).sum()
    if count >= 16 * dim:  # enough to be reweighted so that each coordinate's moments are right
        terms = np.column_stack([np.ones(count), scores[rows], np.square(scores[rows]) - 1])
        tilt = np.linalg.lstsq(terms.T * chosen @ terms, np.eye(2 * dim + 1)[0])[0]
        chosen *= np.maximum(terms @ tilt, 0.2)
    return Sample(points[rows], chosen / chosen.sum())
