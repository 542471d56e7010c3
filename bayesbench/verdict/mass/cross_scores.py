"""What the points of a cross-check say of each scalar, in sds from an answer's means."""

from collections.abc import Iterable, Iterator

import numpy as np

from bayesbench.core.density import Density
from bayesbench.integrate.importance.defensive import WideSample
from bayesbench.numerics import Array, product, weighted
from bayesbench.numerics.weighted import Moments, Sample
from bayesbench.verdict import thresholds as limit
from bayesbench.verdict.comparison import promised

FOLLOWED_TAILS = 3
# Squared scores are cut here, so that their squares stay finite.
LARGEST_SQUARE = 1e100
# Doubles in the scalars at one batch of points, and at all the points whose terms are kept.
BATCH_ELEMENTS, KEPT_ELEMENTS = 2**15, 2**20
FEWEST_BATCH_ROWS = 64
# The terms that are summed: the score, its square and its tail; the squares of those three; the
# far part of the square; and the lengths of the upper and the lower tail.
COMPARED, SQUARED, FAR, LENGTHS = slice(0, 3), slice(3, 6), 6, slice(7, 9)


def _beyond(squares: Array, sds: float) -> Array:
    return np.maximum(squares - sds**2, 0)


def tail_moments(rule: Iterable[Sample], moments: Moments) -> Array:
    """Of the tails, and of their far parts."""
    totals = np.zeros((2, len(moments.mean)))
    with np.errstate(all="ignore"):
        for batch in rule:
            squares = batch.squared_offsets(moments.mean) / moments.sd**2
            totals[0] += batch.weights @ _beyond(squares, limit.TAIL_BEGINS)
            totals[1] += batch.weights @ _beyond(squares, limit.FAR_OUT)
    return np.nan_to_num(totals, posinf=LARGEST_SQUARE)


class CrossScores:
    """Sums over a wide sample. As it grows its weights change, but each point's terms do not."""

    def __init__(self, density: Density, wider: WideSample, moments: Moments) -> None:
        self.density, self.moments, self.among = density, moments, promised(density, moments)
        self._batches: list[tuple[Array, Array | None]] = []
        self._scored = np.zeros(0, bool)
        self.follow(wider)

    def follow(self, wider: WideSample) -> None:
        """`wider` begins with the points of the last one."""
        weights, scalars = wider.weights, len(self.among)
        self.points, heavy = wider.points, weights > limit.NEGLIGIBLE_WEIGHT
        self.weights = np.where(heavy, weights, 0)
        scored = np.pad(self._scored, (0, len(heavy) - len(self._scored)))
        new, self._scored = np.flatnonzero(heavy & ~scored), heavy | scored
        kept = self._scored.sum() * scalars <= KEPT_ELEMENTS
        for part in product.batches(len(new), max(FEWEST_BATCH_ROWS, BATCH_ELEMENTS // scalars)):
            self._batches.append((new[part], self._terms(new[part]) if kept else None))
        powers = np.stack([self.weights, self.weights**2])
        # For each term and scalar, the sums with the weights and with their squares.
        totals = np.zeros((LENGTHS.stop, 2, scalars))
        for rows, terms in self._all_terms():
            totals += powers[:, rows] @ terms
        self.sums, self.doubled = totals[:, 0], totals[:, 1]
        self.far = self.sums[FAR]

    def _scores(self, rows: Array) -> tuple[Array, Array]:
        """And their mean squares, which are larger where a point stands for a distribution."""
        mean, sd = self.moments
        sample = self.density.sample_at(self.points[rows], np.ones(len(rows)))
        with np.errstate(all="ignore"):
            scores, squares = (sample.values - mean) / sd, sample.squared_offsets(mean) / sd**2
        usable = np.isfinite(squares) & self.among
        scores = np.clip(np.where(usable, scores, 0), -(LARGEST_SQUARE**0.5), LARGEST_SQUARE**0.5)
        return scores, np.where(usable, np.minimum(squares, LARGEST_SQUARE), 0)

    def _terms(self, rows: Array) -> Array:
        scores, squares = self._scores(rows)
        terms = np.empty((LENGTHS.stop, *scores.shape))
        terms[0], terms[1], terms[2] = scores, squares, _beyond(squares, limit.TAIL_BEGINS)
        np.square(terms[COMPARED], out=terms[SQUARED])
        terms[FAR], terms[LENGTHS] = _beyond(squares, limit.FAR_OUT), _lengths(scores)
        return terms

    def _all_terms(self) -> Iterator[tuple[Array, Array]]:
        for rows, terms in self._batches:
            yield rows, self._terms(rows) if terms is None else terms

    def errors(self, own_tail: Array, allowed: float = limit.NOISE_ALLOWED) -> Array:
        """For each scalar, the error in sds that `allowed` standard errors do not explain."""
        if not self._batches:
            return np.full(len(own_tail), np.inf)
        means, firsts, seconds = self.sums[COMPARED], self.doubled[COMPARED], self.doubled[SQUARED]
        variances = seconds - means * (2 * firsts - means * (self.weights @ self.weights))
        mean, square, tail = means
        mean_noise, square_noise, tail_noise = allowed * np.sqrt(np.abs(variances))
        # One far point is as noisy as it is large, and must not excuse itself.
        usual = limit.TAIL_NOISE / weighted.effective_size(self.weights) ** 0.5
        tail_noise = np.minimum(tail_noise, allowed * min(usual, limit.MOST_NOISE))
        excess = np.maximum(np.abs(square - 1) - square_noise, tail - own_tail - tail_noise)
        excess = np.where(square > 0, np.maximum(excess, 0), 0)
        return np.maximum(np.abs(mean) - mean_noise, np.sqrt(1 + excess) - 1)

    def raw_excess(self, own_tail: Array) -> Array:
        """Of each variance, noise and all. A rule's own figure for a tail is rough, hence both."""
        return np.minimum(self.sums[1] - 1, self.sums[2] - own_tail)

    def emphases(self, errors: Array) -> list[Array]:
        """Weightings of the points towards the longest tails, and towards a suspect's."""
        count, suspect, lengths = len(errors), int(np.argmax(errors)), self.sums[LENGTHS]
        tails = np.argsort(-lengths.ravel())[:FOLLOWED_TAILS]
        if errors[suspect] > limit.SECOND_LOOK:
            tails = np.union1d(tails, suspect + count * lengths[:, suspect].argmax())
        sides, columns = np.divmod(tails, count)
        found = np.zeros((len(tails), len(self.points)))
        for rows, terms in self._batches:
            scores = self._scores(rows)[0] if terms is None else terms[0]
            found[:, rows] = _lengths(scores[:, columns])[sides, :, np.arange(len(sides))]
        return [emphasis for emphasis in found * self.weights if emphasis.sum() > 0]


def _lengths(scores: Array) -> Array:
    """Eighth powers of the positive scores, and of the negative. Squaring is far the quickest."""
    powers = np.square(np.square(np.minimum(np.square(scores), LARGEST_SQUARE**0.2)))
    upper = powers * (scores > 0)
    return np.array([upper, powers - upper])
