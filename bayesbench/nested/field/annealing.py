"""Annealed importance sampling (Neal, 2001) from a field's Gaussian to its conditional posterior.

It converges to the true integral with the number of temperatures, and uses no expansion. Every
outer point gets the same random numbers, so that differences between points have little noise.
"""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import scipy

from bayesbench.nested.field.expansion import Whitened
from bayesbench.nested.field.hamiltonian import Chains, fresh, transition
from bayesbench.numerics import Array


@dataclass(frozen=True)
class Annealed:
    """`log_weights` is (rows, chains), over Laplace's integral. Neighbours are mirrored."""

    log_weights: Array

    @property
    def log_ratios(self) -> Array:
        """The log of the true integral over Laplace's, at each row."""
        return scipy.special.logsumexp(self.log_weights, axis=1) - np.log(self.log_weights.shape[1])

    def noise(self) -> tuple[float, float]:
        """The jackknife's standard errors of the ratios' mean, and of their differences from it."""
        rows, count = self.log_weights.shape
        with np.errstate(all="ignore"):
            pairs = scipy.special.softmax(self.log_weights, axis=1).reshape(rows, -1, 2).sum(axis=2)
            without = np.log(np.maximum(1 - pairs, 1e-12))
        level = without.mean(axis=0)
        spreads = level.var(), (without - level).var(axis=1).mean()
        return tuple(np.sqrt((count / 2 - 1) * np.array(spreads)).tolist())  # type: ignore[return-value]


def anneal(
    field: Whitened, count: int, temperatures: int, steps: int, seed: int
) -> tuple[Array, Chains]:
    """The log weights, and where the chains end."""
    rng, shape = np.random.default_rng(seed), (count, field.density.size)
    chains = Chains.at(field, fresh(rng, shape)[0])
    # Small steps come first, where the remainder of a Gaussian draw can be hugely negative.
    powers = np.linspace(0, 1, temperatures + 1) ** 1.5
    log_weights = np.zeros(chains.remainder.shape)
    for before, power in pairwise(powers):
        log_weights += (power - before) * chains.remainder
        chains = transition(field, chains, *fresh(rng, shape), steps, power)
    return np.where(np.isnan(log_weights), -np.inf, log_weights), chains
