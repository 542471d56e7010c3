"""A posterior of the continuous variables, completed with the discrete ones."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import numpy as np

from bayesbench.core.density import Density
from bayesbench.core.posteriors import Posterior
from bayesbench.discrete.conditionals import Conditionals
from bayesbench.numerics import Array, weighted
from bayesbench.numerics.weighted import Moments, Sample

# Draws of the discrete variables, between these counts and within this many doubles.
FEWEST_DRAWS, MOST_DRAWS, MOST_ELEMENTS = 2**12, 2**15, 2**21
# Points that the draws are made at, where the cells of all their tables would be more than this.
FEWEST_POINTS, MOST_WORK = 2**11, 2**27


@dataclass(frozen=True)
class Joint:
    """Joint draws, and the points that `owners` says they were made at.

    `values` and `edges` are those of the discrete entries. `lost` is the weight of the points that
    had no density.
    """

    sample: Sample
    points: Array
    owners: Array
    values: Array
    edges: Array
    lost: float


class SummedDensity(Density, Protocol):
    """A density with its discrete variables summed out."""

    cost: int

    @property
    def conditionals(self) -> Conditionals | None: ...

    def without_discrete(self) -> "SummedDensity": ...


class WithDiscrete(Posterior):
    """Its rows are draws, in which the discrete variables are whole numbers.

    A rule or a set of points on R^d has already mixed the exact conditional moments. The others
    are `estimated` here. With `pooled`, that many sets of fresh points replace the usual one.
    """

    def __init__(self, target: SummedDensity, continuous: Posterior, pooled: int = 0) -> None:
        assert target.conditionals is not None
        self.continuous, self.pooled, self.conditionals = continuous, pooled, target.conditionals
        self.draw_cost = continuous.draw_cost
        self.known = continuous.moments(target)
        self.plain, self.seed = target.without_discrete(), target.context.stream(12)
        self.count = int(np.clip(MOST_ELEMENTS // target.layout.size, FEWEST_DRAWS, MOST_DRAWS))
        mixed = self.conditionals.exact & continuous.on_points
        self.estimated = np.zeros(target.layout.size, bool)
        self.estimated[self.conditionals.columns[~mixed]] = True

    def _drawn_at(self, rows: Sample, count: int, rng: np.random.Generator) -> Joint:
        """Each row is repeated by its weight, at least once and about `count` times in all."""
        repeats = np.ceil(np.abs(rows.weights) * count - 1e-9).clip(1).astype(int)
        owners = np.repeat(np.arange(len(repeats)), repeats)
        points = self.conditionals.points_of(rows.values)
        drawn = self.conditionals.draw(points, owners, rng)
        values, weights = rows.values[owners], (rows.weights / repeats)[owners]
        values[:, self.conditionals.columns] = drawn.scalars
        if (kept := drawn.usable).all():
            return Joint(Sample(values, weights), points, owners, drawn.values, drawn.edges, 0.0)
        sample = Sample(values[kept], weights[kept] * weights.sum() / weights[kept].sum())
        lost = float(np.abs(weights[~kept]).sum())
        return Joint(sample, points, owners[kept], drawn.values[kept], drawn.edges[:, kept], lost)

    @cached_property
    def joint(self) -> Joint:
        rng = np.random.default_rng(self.seed)
        if self.pooled:
            seeds = self.seed + 1 + np.arange(self.pooled)
            parts = [self.continuous.draws(self.plain, FEWEST_DRAWS, int(seed)) for seed in seeds]
        else:
            parts = [self.continuous.sample(self.plain)]
        values = np.concatenate([part.values for part in parts if part is not None])
        weights = np.concatenate([part.weights for part in parts if part is not None]) / len(parts)
        if not self.pooled:  # in random order, so that any block of them is a fair sample
            most = min(MOST_DRAWS, max(FEWEST_POINTS, MOST_WORK // self.plain.cost))
            if len(weights) > most:
                rows, weights = weighted.resample(weights, most, self.seed), np.full(most, 1 / most)
            else:
                weights = weights[rows := rng.permutation(len(weights))]
            values = values[rows]
        return self._drawn_at(Sample(values, weights), self.count, rng)

    @cached_property
    def estimate(self) -> Sample:
        """The joint draws, with conditional moments in their place wherever those are known."""
        joint, conditionals = self.joint, self.conditionals
        exact = conditionals.columns[conditionals.exact]
        if not self.estimated[exact].any():
            return joint.sample
        values, variances = joint.sample.values.copy(), np.zeros_like(joint.sample.values)
        values[:, exact], variances[:, exact] = (
            part[:, exact][joint.owners] for part in conditionals.moments(joint.points)
        )
        return Sample(values, joint.sample.weights, variances)

    @cached_property
    def _moments(self) -> Moments:
        if not self.estimated.any():
            return self.known
        pairs = zip(weighted.moments([self.estimate]), self.known, strict=True)
        return Moments(*(np.where(self.estimated, *pair) for pair in pairs))

    def moments(self, target: Density) -> Moments:
        return self._moments

    def sample(self, target: Density) -> Sample:
        return self.joint.sample

    @property
    def renews(self) -> bool:
        return self.continuous.renews

    def draws(self, target: Density, count: int, seed: int) -> Sample | None:
        if (rows := self.continuous.draws(self.plain, count, seed)) is None or not len(
            rows.weights
        ):
            return rows
        return self._drawn_at(rows, 0, np.random.default_rng(seed)).sample

    def rule(self, target: Density) -> Iterator[Sample]:
        rng = np.random.default_rng(self.seed)
        for rows in self.continuous.rule(self.plain):
            if len(rows.weights):
                yield self._drawn_at(rows, self.count, rng).sample

    def log_evidence(self, target: Density) -> tuple[float, float] | None:
        return self.continuous.log_evidence(self.plain)

    def exact_tails(self, target: Density) -> Array:
        exact = self.continuous.exact_tails(self.plain).copy()
        exact[self.conditionals.columns] = False
        return exact

    def quantiles(self, target: Density, probabilities: Array) -> Array:
        result, sample = self.continuous.quantiles(self.plain, probabilities), self.joint.sample
        is_whole = target.layout.is_whole[self.conditionals.columns]
        for chosen, quantiles in ((is_whole, weighted.steps), (~is_whole, weighted.quantiles)):
            if len(columns := self.conditionals.columns[chosen]):
                own = Sample(sample.values[:, columns], sample.weights)
                result[:, columns] = quantiles(own, probabilities)
        return result
