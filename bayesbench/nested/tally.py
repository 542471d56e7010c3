"""What draws at a sample of outer points add to the moments that are known without them.

Each draw is set against its Gaussian twin, so only the part of a scalar that is not Gaussian has
any noise. An outer point is one independent unit, which gives the standard errors.
"""

from collections import defaultdict
from dataclasses import dataclass, replace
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
# A chain may stick where it began, beyond a cliff at about 2.5 sds. This is its effect on an sd.
STUCK_EFFECT = 3.0


class Units(NamedTuple):
    """Scalars are measured from `origin`, in `scale`. The draws of those in `kept` are stored."""

    origin: Array
    scale: Array
    kept: Array

    @classmethod
    def of(cls, first: Simulation, covered: Array) -> Self:
        axes = 0, 1, 2
        origin, beyond = first.means.mean(axis=0), first.draws.var(axes) - first.twins.var(axes)
        scale = np.sqrt(first.variances.mean(axis=0) + first.means.var(axis=0) + beyond.clip(0))
        scale = np.where(scale > 1e-13 * np.abs(origin), scale, 1)
        gaps = np.abs(first.draws - first.twins).mean(axes) / scale
        # A step function may not have moved yet. Those that are not covered come last.
        gaps = np.where(scale == 1, 1e-5, np.nan_to_num(gaps))
        order = np.lexsort((-gaps, ~covered))
        return cls(origin, scale, np.sort(order[gaps[order] > 1e-6][:MOST_KEPT_SCALARS]))

    def scores(self, scalars: Array, columns: Array | slice) -> Array:
        return (scalars[..., columns] - self.origin[columns]) / self.scale[columns]

    def stored(self, draws: Array) -> Array:
        return _in_a_row(self.scores(draws, self.kept)).astype(np.float32)

    def excess(self, found: Simulation, own: slice) -> Array:
        """Of each outer point's draws over their twins: in two mean powers, and in four once both
        are clipped. That moves no promised quantile, and one far draw would sway the higher two."""
        centre = self.scores(found.means, own)[:, None]
        sd = np.sqrt(found.variances[:, None, own]) / self.scale[own]
        reach = FIELD_REACH * np.maximum(sd, 1)

        def powers(scores: Array, weights: Array) -> Array:
            clipped = np.clip(scores, centre - reach, centre + reach)
            squares, shares = clipped * clipped, weights[:, None] / weights.sum(1)[:, None, None]
            each = scores, scores * scores, clipped, squares, squares * clipped, squares * squares
            return np.hstack([shares @ power for power in each])

        twins = _in_a_row(self.scores(found.twins, own))
        drawn = powers(self.scores(found.visited, own), found.shares)
        return (drawn - powers(twins, np.ones(twins.shape[:2]))).astype(np.float32)

    def memory(self, found: Simulation, own: slice) -> Array:
        """Summed over outer points: the variances of draws and of twins, and the autocovariances
        at the shortest and the longest lag. The first hides a slow part among fast ones."""
        draws, twins = self.scores(found.draws, own), self.scores(found.twins, own)
        centre = draws.mean(axis=(1, 2), keepdims=True)
        draws, twins = draws - centre, twins - centre
        # A twin knows nothing of earlier draws, so it would only add noise to the autocovariance.
        lagged = ((draws[:, k:] - twins[:, k:], draws[:, :-k]) for k in (1, draws.shape[1] - 1))
        pairs = (draws, draws), (twins, twins), *lagged
        return np.array([np.einsum("rtcs,rtcs->s", a, b) / a[0, ..., 0].size for a, b in pairs])


def _in_a_row(draws: Array) -> Array:
    return draws.reshape(len(draws), draws.shape[1] * draws.shape[2], draws.shape[3])


@dataclass(frozen=True)
class Rows:
    """For each outer point. The log integral `rises` from it to its partner.

    `draws` and `twins` are (rows, draws, kept), and stop at an earlier row once memory is full.
    """

    points: Array
    log_weights: Array
    samples: Array
    draws: Array
    twins: Array
    annealed: Array
    stuck: Array
    partners: Array
    rises: Array


@dataclass(frozen=True, eq=False)
class Tally:
    """The points come in several samples, for densities that differ by their `correction`.

    `blocks` have each point's `Units.excess`. They are never joined, which would double the memory.
    """

    schedule: Schedule | None
    units: Units
    rows: Rows
    blocks: list[Array]
    memory: Array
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

    @cached_property
    def bias(self) -> float:
        """In sds: the Gaussian's worst error, times the share that outlives the transitions."""
        if self.schedule is None:
            return 0.0
        variance, own, near, far = self.memory / len(self)
        ages = self.schedule.temperatures / 2 + np.arange(1, self.schedule.draws + 1)
        with np.errstate(all="ignore"):
            errors = np.maximum(np.abs(self.excess[0]), np.abs(variance**0.5 - own**0.5))
            slowest = np.abs(far / variance) ** (1 / (self.schedule.draws - 1))
            rates = np.maximum(np.abs(near / variance), slowest).clip(0, 0.99)
            left = (rates ** ages[:, None]).mean(axis=0)
            biases = np.minimum(errors / variance**0.5, 1) * left / (1 - left)
        rounding = np.square(1e-10 * (1 + np.abs(self.units.origin) / self.units.scale))
        worst = biases.max(where=variance > rounding, initial=0)
        return float(STUCK_EFFECT * self.rows.stuck.mean() + worst)

    def terms(self, powers: slice, columns: Array | slice) -> Array:
        """Of the excess: (powers, rows, columns)."""
        return np.concatenate([block[:, powers, columns] for block in self.blocks]).swapaxes(0, 1)

    @cached_property
    def _parts(self) -> list[slice]:
        return [*product.batches_of(len(self.units.origin), len(self))]

    @cached_property
    def excess(self) -> Array:
        """(6, scalars)."""
        return np.hstack([self.weights @ self.terms(slice(None), own) for own in self._parts])

    def standard_error(self, terms: Array) -> Array:
        """Of the weighted mean down each column."""
        weights = self.weights[: len(terms)] / self.weights[: len(terms)].sum()
        return np.sqrt(weights**2 @ np.square(terms - weights @ terms) / (1 - weights @ weights))

    def moments(self, gaussian: Moments) -> tuple[Moments, Array]:
        """From those of the twins; and the larger of their two standard errors, in sds."""
        (origin, scale, _), errors = self.units, np.empty((2, len(gaussian.sd)))
        with np.errstate(all="ignore"):
            centre, shift = (gaussian.mean - origin) / scale, self.excess[0]
            gain = self.excess[1] - 2 * centre * shift - shift**2
            sd = np.sqrt(np.maximum(gaussian.sd**2 + gain * scale**2, 0))
            for own in self._parts:
                first, second = self.terms(slice(2), own)
                of_sd = (second / 2 - (centre + shift)[own] * first) * scale[own] / sd[own]
                errors[:, own] = self.standard_error(first), self.standard_error(of_sd)
            return Moments(gaussian.mean + shift * scale, sd), errors.max(axis=0) * scale / sd

    def level(self) -> tuple[float, float]:
        """The log of the true evidence over the corrected marginal's, and its standard error."""
        logs = self.rows.annealed - self._corrections[:, None]
        if np.isfinite(logs).all() and logs.std() > UNEVEN:
            return float(logs.mean() + logs.var() / 2), np.inf
        level = scipy.special.logsumexp(logs, b=self.weights[:, None] / logs.shape[1])
        with np.errstate(all="ignore"):
            return float(level), float(self.standard_error(np.exp(logs - level).mean(axis=1)))


@np.errstate(all="ignore")
def tallied(
    exact: Exact, sample: Sample, schedule: Schedule | None, rng: Any, earlier: Tally | None = None
) -> Tally | None:
    """`earlier` with simulations at these points. None if no point has a latent mode."""
    inner, scalars = exact.inner, exact.inner.target.layout.size
    units, blocks, memory, correction = None, [], np.zeros((4, scalars)), None
    gathered = defaultdict[str, list[Array]](list)

    def note(**parts: Array) -> None:
        for name, part in parts.items():
            gathered[name].append(part)

    if earlier:
        units, blocks, memory = earlier.units, [*earlier.blocks], earlier.memory.copy()
        correction = earlier.correction
        note(**vars(earlier.rows))
    log_weights = np.log(sample.weights) - (correction(sample.values) if correction else 0)
    room = KEPT_ELEMENTS - sum(part.size for part in gathered["draws"])
    for ring in inner.batches(len(log_weights), USUAL_DRAWS):
        modes, ends = exact.modes(sample.values[ring]), list[tuple[Array, ...]]()
        modes, ring = modes[modes.found], ring[modes.found]
        for rows in inner.batches(len(ring), USUAL_DRAWS, fewest=1):
            found = inner.simulate(modes[rows], schedule, rng)
            units = units or Units.of(found, inner.target.covered)
            parts = [*product.batches(scalars, CACHED_ELEMENTS // found.shares.size + 1)]
            blocks.append(np.dstack([units.excess(found, own) for own in parts]))
            if schedule:
                memory += inner.checked * np.hstack([units.memory(found, own) for own in parts])
            draws, twins = (units.stored(each[: len(rows) * (room > 0)]) for each in found[:2])
            note(draws=draws, twins=twins, annealed=found.log_weights, stuck=found.stuck)
            ends.append(found.ends)
            room -= draws.size
            del found  # before the next is made
        if len(points := sample.values[ring]):
            note(points=points, partners=np.roll(points, -1, axis=0), log_weights=log_weights[ring])
            note(rises=inner.rises(modes, *map(np.concatenate, zip(*ends, strict=True))))
            note(samples=np.full(len(ring), len(earlier or ())))
    if units is None:
        return None
    whole = Rows(**{name: np.concatenate(parts) for name, parts in gathered.items()})
    return Tally(schedule, units, whole, blocks, memory, correction)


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
