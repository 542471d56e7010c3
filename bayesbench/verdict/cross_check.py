"""Compares an answer with importance sampling that shares none of its blind spots.

Low orders of a rule, or the blocks of a point set, can agree with each other and all miss a light
mode, a thin plateau or a curved arm. The probe goes to such places, and follows what it finds.
"""

from collections.abc import Iterable, Iterator

import numpy as np

from bayesbench.core.density import Density
from bayesbench.core.findings import Check, Finding
from bayesbench.core.posteriors import Posterior
from bayesbench.importance.defensive import Probe
from bayesbench.numerics import Array, product, weighted
from bayesbench.numerics.weighted import Moments, Sample
from bayesbench.verdict import thresholds as limit
from bayesbench.verdict.comparison import promised, worst_of

ROUNDS = 3
# Squared scores are cut here, so that their squares stay finite.
LARGEST_SQUARE = 1e100
# Doubles in the scalars at one batch of points.
BATCH_ELEMENTS = 2**21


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
    size, seen = len(probe.points) // 2, _Scores(density, probe, moments)
    long_tailed = eager or (
        density.dim > limit.FILLED_DIMENSIONS and (seen.kurtosis.max() > limit.SUSPECT_KURTOSIS)
    )
    errors = seen.errors(own_tail)
    for number in range(ROUNDS):
        if errors.max() <= limit.SECOND_LOOK and not long_tailed:
            break
        if not (emphases := seen.emphases(int(np.argmax(errors)))):
            break
        probe = probe.towards(density, emphases, size, density.context.stream(101 + number))
        seen = _Scores(density, probe, moments)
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


class _Scores:
    """Sums over the probe's points with weight, of the scalars in sds from the answer's means."""

    def __init__(self, density: Density, probe: Probe, moments: Moments) -> None:
        self.density, self.points, self.moments = density, probe.points, moments
        weights = probe.weights
        self.kept = np.flatnonzero(weights > limit.NEGLIGIBLE_WEIGHT)
        self.weights = weights[self.kept]
        # For the scores, their squares and the tails: the sums of w v, w^2 v and w^2 v^2.
        self.sums = np.zeros((3, 3, len(moments.sd)))
        self.kurtosis, self.length = np.zeros((2, len(moments.sd)))
        for weights, scores, squares in self._batches():
            tails, doubled = _beyond(squares), weights**2
            for sums, values in zip(self.sums, (scores, squares, tails), strict=True):
                sums += weights @ values, doubled @ values, doubled @ np.square(values)
            self.kurtosis += weights @ np.square(squares)
            self.length += weights @ (tails * squares)

    def _batches(self) -> Iterator[tuple[Array, Array, Array]]:
        moments, among = self.moments, promised(self.density, self.moments)
        for rows in product.batches(len(self.kept), max(1, BATCH_ELEMENTS // len(among))):
            sample = self.density.sample_at(self.points[self.kept[rows]], self.weights[rows])
            with np.errstate(all="ignore"):
                squares = sample.squared_offsets(moments.mean) / moments.sd**2
                scores = (sample.values - moments.mean) / moments.sd
            usable = np.isfinite(squares) & among
            scores = np.where(usable, scores, 0)
            yield sample.weights, scores, np.where(usable, np.minimum(squares, LARGEST_SQUARE), 0)

    def errors(self, own_tail: Array) -> Array:
        """For each scalar, the error in sds that the probe's own noise does not explain."""
        if not len(self.weights):
            return np.full(len(own_tail), np.inf)
        means, firsts, seconds = self.sums.swapaxes(0, 1)
        variances = seconds - means * (2 * firsts - means * (self.weights @ self.weights))
        mean, square, tail = means
        mean_noise, square_noise, tail_noise = limit.NOISE_ALLOWED * np.sqrt(np.abs(variances))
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
        columns = [suspect, int(np.argmax(self.length))]
        parts = [
            (scores[:, columns], squares[:, columns]) for _, scores, squares in self._batches()
        ]
        if not parts:
            return []
        scores, squares = (np.concatenate(part).T for part in zip(*parts, strict=True))
        tails, found = _beyond(squares) * self.weights, []
        for above, terms in zip(scores > 0, (tails[0], tails[1] * squares[1]), strict=True):
            side = above if terms[above].sum() >= terms[~above].sum() else ~above
            if terms[side].sum() > 0:
                found.append(np.zeros(len(self.points)))
                found[-1][self.kept] = terms * side
        return found
