"""Compares an answer with importance sampling that shares none of its blind spots.

Low orders of a rule, or the blocks of a point set, can agree with each other and all miss a light
mode, a thin plateau or a curved arm. The probe goes to such places, and follows what it finds.
"""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from bayesbench.core.density import Density
from bayesbench.core.findings import Check, Finding
from bayesbench.core.posteriors import Posterior
from bayesbench.importance.defensive import Probe
from bayesbench.numerics import Array, weighted
from bayesbench.numerics.weighted import Moments, Sample
from bayesbench.verdict import thresholds as limit
from bayesbench.verdict.comparison import promised, worst_of

ROUNDS = 3
# Squared scores are cut here, so that their squares stay finite.
LARGEST_SQUARE = 1e100


def probe_size(dim: int, answer_points: int) -> int:
    """By the dimension and by the answer's own effort, and never by the cost of the density."""
    wanted = max(min(128 * dim, 1024), 256, min(answer_points // 4, 8192))
    return 1 << (wanted - 1).bit_length()


def cross_check(
    density: Density, posterior: Posterior, probe: Probe, eager: bool = False
) -> tuple[Finding, Probe]:
    """The finding, and the probe with the points that were sent into the tails.

    They are sent on a hint of trouble, or in any case if `eager`.
    """
    moments = posterior.moments(density)
    among = promised(density, moments)
    own_tail = _tail_moment(posterior.rule(density), moments)
    size, seen = len(probe.points) // 2, _Scores.of(density, probe, moments)
    long_tailed = eager or (
        density.dim > limit.FILLED_DIMENSIONS
        and ((seen.weights @ seen.squares**2).max() > limit.SUSPECT_KURTOSIS)
    )
    errors = seen.errors(own_tail)
    for number in range(ROUNDS):
        if errors.max() <= limit.SECOND_LOOK and not long_tailed:
            break
        if not (emphases := seen.emphases(int(np.argmax(errors)))):
            break
        probe = probe.towards(density, emphases, size, density.context.stream(101 + number))
        seen = _Scores.of(density, probe, moments)
        errors = seen.errors(own_tail)
    return worst_of(Check.CROSS_CHECK, density, errors, among), probe


def _beyond(squares: Array) -> Array:
    return np.maximum(squares - limit.TAIL_BEGINS**2, 0)


def _tail_moment(rule: Iterable[Sample], moments: Moments) -> Array:
    total = np.zeros(len(moments.mean))
    with np.errstate(all="ignore"):
        for batch in rule:
            total += batch.weights @ _beyond(batch.squared_offsets(moments.mean) / moments.sd**2)
    return np.nan_to_num(total)


@dataclass(frozen=True)
class _Scores:
    """The scalars at the probe's points with weight (`kept`), in sds from the answer's means."""

    kept: Array
    weights: Array
    scores: Array
    squares: Array

    @classmethod
    def of(cls, density: Density, probe: Probe, moments: Moments) -> "_Scores":
        weights = probe.weights
        kept = weights > limit.NEGLIGIBLE_WEIGHT
        sample = density.sample_at(probe.points, np.where(kept, weights, 0))
        with np.errstate(all="ignore"):
            squares = sample.squared_offsets(moments.mean) / moments.sd**2
            scores = (sample.values - moments.mean) / moments.sd
        usable = np.isfinite(squares) & promised(density, moments)
        squares = np.where(usable, np.minimum(squares, LARGEST_SQUARE), 0)
        return cls(kept, sample.weights, np.where(usable, scores, 0), squares)

    def _mean_and_noise(self, values: Array) -> tuple[Array, Array]:
        mean = self.weights @ values
        return mean, limit.NOISE_ALLOWED * np.sqrt(self.weights**2 @ np.square(values - mean))

    def errors(self, own_tail: Array) -> Array:
        """For each scalar, the error in sds that the probe's own noise does not explain."""
        if not len(self.weights):
            return np.full(len(own_tail), np.inf)
        mean, mean_noise = self._mean_and_noise(self.scores)
        square, square_noise = self._mean_and_noise(self.squares)
        tail, tail_noise = self._mean_and_noise(_beyond(self.squares))
        # One far point is as noisy as it is large, and must not excuse itself.
        usual = (
            limit.NOISE_ALLOWED * limit.TAIL_NOISE / weighted.effective_size(self.weights) ** 0.5
        )
        tail_noise = np.minimum(tail_noise, min(usual, limit.MOST_NOISE))
        excess = np.maximum(np.abs(square - 1) - square_noise, tail - own_tail - tail_noise)
        excess = np.where(square > 0, np.maximum(excess, 0), 0)
        return np.maximum(np.abs(mean) - mean_noise, np.sqrt(1 + excess) - 1)

    def emphases(self, suspect: int) -> list[Array]:
        """Weightings of the probe's points towards the suspect's tail and towards the longest."""
        tail = _beyond(self.squares) * self.weights[:, None]
        longest = int(np.argmax((tail * self.squares).sum(axis=0)))
        found = []
        for column, terms in (
            (suspect, tail[:, suspect]),
            (longest, tail[:, longest] * self.squares[:, longest]),
        ):
            above = self.scores[:, column] > 0
            side = above if terms[above].sum() >= terms[~above].sum() else ~above
            if terms[side].sum() > 0:
                found.append(np.zeros(len(self.kept)))
                found[-1][self.kept] = terms * side
        return found
