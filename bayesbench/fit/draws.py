"""Fresh rows of a posterior, in batches that fit in memory, and equally weighted ones from them."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from bayesbench.core.errors import NotApplicable
from bayesbench.core.posteriors import LARGEST_SAMPLE, Posterior
from bayesbench.model.target import Target
from bayesbench.numerics import Array, sobol, weighted
from bayesbench.numerics.sizes import power_of_two
from bayesbench.numerics.weighted import Sample

FEWEST_ROWS, MOST_ROWS = 64, 2**16
# Numbers that a question may touch without a wait, and the fewest that one row counts as.
QUICK_WORK, LEAST_WORK = 2**27, 2**8
PILOT_ROWS = 1024
# Draws should be worth this share of their number in independent ones.
LEAST_WORTH = 0.5
# Weighted rows for each draw. More than the heaviest weight asks for, as the pilot's runs low.
MARGIN, MOST_SURPLUS, MOST_COSTLY_SURPLUS = 1.5, 32, 4


@dataclass(frozen=True)
class Stream:
    """A posterior's rows. The same `seed` gives the same ones."""

    posterior: Posterior
    target: Target
    seed: int

    @property
    def most_rows(self) -> int:
        """In one batch."""
        return power_of_two(LARGEST_SAMPLE // self.target.layout.size, FEWEST_ROWS, MOST_ROWS)

    @property
    def quick_rows(self) -> int:
        cost = max(self.target.cost, LEAST_WORK) * self.posterior.draw_cost
        return int(QUICK_WORK // max(cost, self.target.layout.size))

    def batch(self, count: int, number: int) -> Sample:
        """Batches with different numbers are independent."""
        [seed] = np.random.SeedSequence([self.seed, number]).generate_state(1)
        with sobol.used_once():
            sample = self.posterior.draws(self.target, count, int(seed))
        if sample is None:
            raise NotApplicable("This method gives no draws, and nothing beyond its marginals.")
        if not sample.weights.sum() > 0:
            raise NotApplicable(f"None of {count:,} fresh points has any posterior density.")
        return sample

    def batches(self, count: int) -> Iterator[tuple[Sample, float]]:
        """About `count` rows in all. Each batch comes with its share of them."""
        pieces = math.ceil(count / self.most_rows)
        for number in range(pieces):
            yield self.batch(math.ceil(count / pieces), number + 1), 1 / pieces

    def equal_rows(self, count: int) -> tuple[Array, float]:
        """Equally weighted rows, and how many distinct ones they are worth.

        They are picked from a pool so large that no row's weight asks for it twice, if that is
        affordable. They are then independent draws, as from rejection sampling.
        """
        kept = self.posterior.kept_draws(self.target, count, self.seed % 2**63)
        if kept and kept[1] >= LEAST_WORTH * count:
            return kept[0].values, kept[1]
        rows, start, squares = np.empty((count, self.target.layout.size)), 0, 0
        rng = np.random.default_rng(self.seed)
        places, done = rng.permutation(count), 0.0
        for sample, share in self._pool(count):
            done += share
            if (stop := round(done * count)) > start:
                picks = weighted.resample(sample.weights, stop - start, int(rng.integers(2**32)))
                rows[places[start:stop]] = sample.values[picks]
                squares += int(np.square(np.bincount(picks)).sum())
                start = stop
        return rows, count**2 / squares

    def _pool(self, count: int) -> Iterator[tuple[Sample, float]]:
        size = min(PILOT_ROWS, self.most_rows)
        pilot = self.batch(size, 0)
        if not self.posterior.renews:
            yield pilot, 1.0
            return
        surplus = size * pilot.weights.max()
        if surplus > 1 + 1e-9:
            most = np.clip(self.quick_rows / count, MOST_COSTLY_SURPLUS, MOST_SURPLUS)
            count = int(count * min(MARGIN * surplus, most))
        # Weights are normalised within a batch, which would flatten those of a small one.
        yield from self.batches(max(count, size))
