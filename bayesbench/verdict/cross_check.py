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

# The points of each round, and the numbers of rounds that are sure and that a hint brings.
ROUND_SIZES, SURE_ROUNDS, HINTED_ROUNDS = (128, 128, 256, 256, 512, 1024, 2048), 2, 4
FOLLOWED_TAILS = 3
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

    Each round sends them to the outermost mass so far, and so walks along any arm. The first
    rounds are always made, the next on a hint of trouble or if `eager`, and the last while the
    probe's noise leaves the matter open.
    """
    moments = posterior.moments(density)
    among = promised(density, moments)
    own_tail, own_far = _tail_moments(posterior.rule(density), moments)
    least, seen = len(probe.points) // 2, _Scores(density, probe, moments)
    errors, growth = seen.errors(own_tail), 0.0
    for number, size in enumerate(ROUND_SIZES):
        gap, worst = seen.raw_excess(own_tail).max(), errors.max()
        undecided = gap > limit.OPEN_EXCESS or worst > limit.SECOND_LOOK or growth > limit.GROWING
        hinted = gap > limit.OPEN_EXCESS / 2 or (seen.far - 2 * own_far).max() > limit.FAR_SHARE
        if number >= HINTED_ROUNDS:
            wanted = undecided and worst < 2 * limit.TRUSTED_CROSS_CHECK
        else:
            wanted = number < SURE_ROUNDS or eager or hinted or undecided
        if not wanted or not (emphases := seen.emphases(errors)):
            break
        seed = density.context.stream(101 + number)
        probe = probe.towards(density, emphases, max(size, least), seed)
        before, seen = seen, _Scores(density, probe, moments)
        errors, growth = seen.errors(own_tail), (seen.far - before.far).max()
    return worst_of(Check.CROSS_CHECK, density, errors, among), probe


def _beyond(squares: Array, sds: float) -> Array:
    return np.maximum(squares - sds**2, 0)


def _tail_moments(rule: Iterable[Sample], moments: Moments) -> Array:
    """Of the tails, and of their far parts."""
    totals = np.zeros((2, len(moments.mean)))
    with np.errstate(all="ignore"):
        for batch in rule:
            squares = batch.squared_offsets(moments.mean) / moments.sd**2
            totals[0] += batch.weights @ _beyond(squares, limit.TAIL_BEGINS)
            totals[1] += batch.weights @ _beyond(squares, limit.FAR_OUT)
    return np.nan_to_num(totals)


def _outermost(scores: Array) -> Array:
    """The eighth power of the positive scores, by squaring, which is far quicker than a power."""
    return np.square(np.square(np.square(np.clip(scores, 0, LARGEST_SQUARE**0.1))))


class _Scores:
    """Sums over the probe's points with weight, of the scalars in sds from the answer's means."""

    def __init__(self, density: Density, probe: Probe, moments: Moments) -> None:
        self.density, self.points, self.moments = density, probe.points, moments
        weights = probe.weights
        self.kept = np.flatnonzero(weights > limit.NEGLIGIBLE_WEIGHT)
        self.weights = weights[self.kept]
        # For the scores, their squares and the tails: the sums of w v, w^2 v and w^2 v^2.
        self.sums = np.zeros((3, 3, len(moments.sd)))
        # The far part of each variance, and the length of each upper and each lower tail.
        self.far, self.lengths = np.zeros(len(moments.sd)), np.zeros((2, len(moments.sd)))
        for weights, scores, squares in self._batches():
            tails, doubled = _beyond(squares, limit.TAIL_BEGINS), weights**2
            for sums, values in zip(self.sums, (scores, squares, tails), strict=True):
                sums += weights @ values, doubled @ values, doubled @ np.square(values)
            self.far += weights @ _beyond(squares, limit.FAR_OUT)
            self.lengths += weights @ _outermost(scores), weights @ _outermost(-scores)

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

    def raw_excess(self, own_tail: Array) -> Array:
        """Of each variance, noise and all. A rule's own figure for a tail is rough, hence both."""
        return np.minimum(self.sums[1, 0] - 1, self.sums[2, 0] - own_tail)

    def emphases(self, errors: Array) -> list[Array]:
        """Weightings of the probe's points towards the longest tails, and towards a suspect's."""
        if not len(self.weights):
            return []
        count, suspect = len(errors), int(np.argmax(errors))
        tails = np.argsort(-self.lengths.ravel())[:FOLLOWED_TAILS]
        if errors[suspect] > limit.SECOND_LOOK:
            tails = np.union1d(tails, suspect + count * self.lengths[:, suspect].argmax())
        sides, columns = np.divmod(tails, count)
        scores = np.concatenate([scores[:, columns] for _, scores, _ in self._batches()])
        found = np.zeros((len(tails), len(self.points)))
        found[:, self.kept] = _outermost(scores * (1 - 2 * sides)).T * self.weights
        return [emphasis for emphasis in found if emphasis.sum() > 0]
