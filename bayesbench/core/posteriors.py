"""The forms in which a method can describe a posterior."""

from collections.abc import Callable, Iterator
from copy import copy
from typing import Any

import numpy as np

from bayesbench.core.density import Density
from bayesbench.core.errors import BayesBenchError
from bayesbench.numerics import Array, weighted
from bayesbench.numerics.product import BATCH, ProductGrid, batches
from bayesbench.numerics.weighted import Moments, Sample

# Doubles in a sample of scalars, past which it is thinned to bound memory.
LARGEST_SAMPLE = 2**24
# So many independent rows leave a normal's 5% quantile a standard error of 0.033 sd.
QUANTILE_ROWS = 4096


def most_rows(target: Density) -> int:
    return max(256, LARGEST_SAMPLE // target.layout.size)


# The moments and several checks each pass over a rule, whose scalars are kept up to this size.
LARGEST_KEPT_RULE = 2**14


class Posterior:
    """Gives the target's scalars, on their own scale. Each default follows from `sample`."""

    # Whether its rule's rows are the target's own at points of R^d, and not draws beyond those.
    on_points = False
    # Whether it speaks for the discrete variables too, which need not then be drawn.
    has_discrete = False
    # The evaluations of the density behind one fresh row.
    draw_cost: float = 1.0

    def sample(self, target: Density) -> Sample | None:
        """Many rows with positive weights, for quantiles and draws. None if there are none."""
        return None

    def draws(self, target: Density, count: int, seed: int) -> Sample | None:
        """About `count` fresh rows, perhaps weighted, which differ from seed to seed.

        Callers keep `count` small enough for memory, and pool the rows of several seeds. A form
        that cannot make new rows gives its whole sample instead, and `renews` says so.
        """
        return self.sample(target)

    @property
    def renews(self) -> bool:
        """Whether `draws` are fresh."""
        return type(self).draws is not Posterior.draws

    def kept_draws(self, target: Density, count: int, seed: int) -> tuple[Sample, float] | None:
        """So many equally weighted rows and their worth, if it has them and fresh ones are dear."""
        return None

    def log_evidence(self, target: Density) -> tuple[float, float] | None:
        """With a bound on its error, where that takes work beyond the fit's own."""
        return None

    def rule(self, target: Density) -> Iterator[Sample]:
        """The rows and weights that give expectations, in batches."""
        if (sample := self.sample(target)) is not None:
            yield sample

    def moments(self, target: Density) -> Moments:
        return weighted.moments(self.rule(target))

    def quantiles(self, target: Density, probabilities: Array) -> Array:
        if (sample := self.sample(target)) is None:
            return np.full((len(probabilities), target.layout.size), np.nan)
        return weighted.quantiles(sample, probabilities)

    def quantiles_at(self, target: Density, columns: Array, probabilities: Array) -> Array:
        return self.quantiles(target, probabilities)[:, columns]

    def rule_behind_quantiles(self) -> "Quadrature | None":
        """The rule whose quantiles are yet to be checked, and can be given more points."""
        return None

    def exact_tails(self, target: Density) -> Array:
        """The scalars for which `quantiles` holds however far out. The others need `draws`."""
        return np.zeros(target.layout.size, bool)

    def correlation(self, target: Density, columns: Array) -> Array:
        """NaN for a constant scalar, and throughout where there is no rule."""
        origin = self.moments(target).mean[columns]
        first, second = np.zeros(len(columns)), np.zeros((len(columns), len(columns)))
        with np.errstate(all="ignore"):
            for batch in self.rule(target):
                centred = batch.values[:, columns] - origin
                first += batch.weights @ centred
                second += (centred.T * batch.weights) @ centred
            second -= np.outer(first, first)
            sd = np.sqrt(np.diag(second))
            return second / np.outer(sd, sd)


class Quadrature(Posterior):
    """Normalised weights, perhaps signed, on points of R^d.

    `smooth` makes a dense set of weighted points from a seed and the rule's own interpolant, since
    a few nodes give no quantiles. Without it there are no quantiles and no draws. `fresh` makes
    new weighted points from a count and a seed, and may evaluate the density at each. A
    `sound_interpolant` may give a trusted fit's quantiles, once it passes its checks.
    """

    on_points = True
    # How many of its points were drawn from a proposal, and so carry noise and no bias.
    own_points = 0

    def __init__(
        self,
        points: Array | ProductGrid,
        weights: Array,
        smooth: Callable[[int], Sample] | None = None,
        fresh: Callable[[int, int], Sample] | None = None,
        sound_interpolant: bool = True,
    ) -> None:
        self.sound_interpolant = sound_interpolant
        self.points, self.weights, self.smooth, self.fresh = points, weights, smooth, fresh
        self._dense: Sample | None = None
        self._sample: Sample | None = None
        self._rule: Sample | None = None
        self._moments: Moments | None = None

    def rule(self, target: Density) -> Iterator[Sample]:
        if len(self.weights) * target.layout.size <= LARGEST_KEPT_RULE:
            self._rule = self._rule or target.sample_at(self.points[:], self.weights)
            yield self._rule
            return
        length = max(1, min(BATCH, 2**22 // target.layout.size))
        for rows in batches(len(self.weights), length):
            yield target.sample_at(self.points[rows], self.weights[rows])

    def moments(self, target: Density) -> Moments:
        if self._moments is None:
            self._moments = super().moments(target)
        return self._moments

    def dense(self, target: Density) -> Sample:
        """The weighted points of R^d behind the quantiles."""
        if self._dense is None:
            assert self.smooth is not None
            self._dense = self.smooth(target.context.stream(2))
        return self._dense

    def with_fresh_dense(self, target: Density, count: int) -> "Quadrature":
        """The same rule, whose quantiles come from `count` fresh points."""
        other = copy(self)
        other._dense, other._sample = self.fresh_points(count, target.context.stream(2)), None
        return other

    def rule_behind_quantiles(self) -> "Quadrature | None":
        return self if self.renews else None

    def is_thinned(self, target: Density) -> bool:
        """Whether the scalars at all the dense points would take too much memory."""
        return self.smooth is not None and len(self.dense(target).weights) > most_rows(target)

    def _thinned(self, target: Density, parts: int) -> Iterator[Sample]:
        dense, most = self.dense(target), most_rows(target)
        picks = weighted.resample(dense.weights, parts * most, target.context.stream(2))
        for rows in picks.reshape(parts, most):
            yield target.sample_at(dense.values[rows], np.full(most, 1 / most))

    def sample(self, target: Density) -> Sample | None:
        if self._sample is None and self.is_thinned(target):
            [self._sample] = self._thinned(target, 1)
        elif self._sample is None and self.smooth is not None:
            dense = self.dense(target)
            self._sample = target.sample_at(dense.values, dense.weights)
        return self._sample

    def quantiles(self, target: Density, probabilities: Array) -> Array:
        """One thinned sample may be too small for the promise. Several are then averaged."""
        if not self.is_thinned(target) or most_rows(target) >= QUANTILE_ROWS:
            return super().quantiles(target, probabilities)
        parts = self._thinned(target, -(-QUANTILE_ROWS // most_rows(target)))
        return np.mean([weighted.quantiles(part, probabilities) for part in parts], axis=0)

    def fresh_points(self, count: int, seed: int) -> Sample:
        """`count` weighted points of R^d. Some weights may be zero."""
        if self.fresh is not None:
            return self.fresh(count, seed)
        assert self.smooth is not None
        dense = self.smooth(seed)
        rows = weighted.resample(dense.weights, count, seed)
        return Sample(dense.values[rows], np.full(count, 1 / count))

    def draws(self, target: Density, count: int, seed: int) -> Sample | None:
        if self.fresh is None:
            return self.sample(target)
        drawn = self.fresh(count, seed)
        return target.sample_at(drawn.values, drawn.weights)

    @property
    def renews(self) -> bool:
        return self.fresh is not None


class WeightedPoints(Quadrature):
    """Weighted points of a target's unconstrained space, for your own method to return.

    Args:
        points: An array with a row for each point, and `target.dim` columns.
        log_weights: One for each point. They need not be normalised, and by default are equal.

    Example:
        >>> bb.WeightedPoints(points, target.log_density(points) - log_proposal)  # doctest: +SKIP
    """

    def __init__(self, points: Any, log_weights: Any = None) -> None:
        points = np.asarray(points, float)
        logs = np.zeros(len(points)) if log_weights is None else np.asarray(log_weights, float)
        if points.ndim != 2 or logs.shape != points.shape[:1] or not len(points):
            raise BayesBenchError(
                "WeightedPoints takes an (n, dim) array and n log weights, "
                f"and got shapes {points.shape} and {logs.shape}."
            )
        weights, log_total = weighted.normalise(logs)
        if not np.isfinite(log_total):
            raise BayesBenchError(f"The log weights sum to {log_total}, not to a finite number.")
        super().__init__(points, weights, lambda _: Sample(points, weights))

    def rule(self, target: Density) -> Iterator[Sample]:
        renewed = self.dense(target).values is not self.points
        if renewed or len(self.weights) * target.layout.size > LARGEST_SAMPLE:
            return super().rule(target)
        return Posterior.rule(self, target)


class RenewedPoints(WeightedPoints):
    """Weighted points of which there can be more. If `proposed`, these came from `fresh` too."""

    def __init__(
        self,
        points: Array,
        log_weights: Array,
        fresh: Callable[[int, int], Sample],
        proposed: bool = False,
    ) -> None:
        super().__init__(points, log_weights)
        self.fresh, self.own_points = fresh, proposed * len(points)
