"""Hamiltonian chains in the coordinates that make a field's Gaussian standard.

They turn exactly under the Gaussian, and are kicked by the remainder of the log density. A quarter
turn swaps the position with the momentum (Shahbaba, Lan, Johnson and Neal, 2014). So where the
remainder is small, each transition gives an independent draw that lies near its own momentum.
"""

from collections.abc import Callable
from functools import cache
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from scipy.linalg import blas
from scipy.special import expit

from bayesbench.nested.inner import Schedule
from bayesbench.numerics import Array
from bayesbench.numerics.elliptical import squared_norm

BRIDGE_STEPS = 40

type Remainder = Callable[[Array], tuple[Array, Array]]


class Chains(NamedTuple):
    """Positions (rows, chains, size), with the remainder and its gradient there."""

    standard: Array
    remainder: Array
    gradient: Array

    def unless(self, rejected: Array, before: "Chains") -> "Chains":
        """In place."""
        for new, old in zip(self, before, strict=True):
            new[rejected] = old[rejected]
        return self


def normal(rng: Any, shape: tuple[int, ...], mirror: bool) -> Array:
    """A chain's mirror image, next to it, cancels most of the noise in odd functions."""
    if not mirror:
        return rng.standard_normal(shape)
    half = rng.standard_normal((shape[0], shape[1] // 2, shape[2]))
    return np.stack([half, -half], axis=2).reshape(shape)


@cache
def _splitting(steps: int) -> tuple[Array, Array]:
    """The angles between kicks, and the kicks' sizes: Gauss and Lobatto's rule on a quarter turn.

    Even steps leave an energy error of first order in the remainder, and these hardly any (Laskar
    and Robutel, 2001). Rejections are what part a draw from its momentum.
    """
    legendre = np.polynomial.Legendre.basis(steps)
    nodes = np.r_[-1, np.sort(legendre.deriv().roots().real), 1]
    return np.pi / 4 * np.diff(nodes), np.pi / 2 / (steps * (steps + 1) * legendre(nodes) ** 2)


def proposed(
    remainder_at: Remainder, chains: Chains, momentum: Array, steps: int, power: float = 1
) -> tuple[Chains, Array]:
    """A move under the Gaussian times exp(`power` remainder), and the chance of accepting it."""
    angles, kicks = _splitting(steps)
    with np.errstate(all="ignore"):
        position, speed = chains.standard.copy(), momentum + power * kicks[0] * chains.gradient
        energy = squared_norm(position) + squared_norm(momentum)
        # In place, since in a large field each copy costs a tenth as much as the gradient.
        places, speeds = position.reshape(-1, copy=False), speed.reshape(-1, copy=False)
        for angle, kick in zip(angles, kicks[1:], strict=True):
            blas.drot(places, speeds, np.cos(angle), np.sin(angle), overwrite_x=1, overwrite_y=1)
            remainder, gradient = remainder_at(position)
            blas.daxpy(gradient.ravel(), speeds, a=power * kick)
        energy -= squared_norm(position) + squared_norm(speed)
        gain = power * (remainder - chains.remainder) + energy / 2
    return Chains(position, remainder, gradient), np.nan_to_num(np.exp(np.minimum(gain, 0)))


def annealed(
    remainder_at: Remainder, shape: tuple[int, ...], schedule: Schedule, rng: Any, mirror: bool
) -> tuple[Chains, Array]:
    """Chains that went from the Gaussian to the posterior, and their log weights (Neal, 2001)."""
    start = normal(rng, shape, mirror)
    chains, log_weights = Chains(start, *remainder_at(start)), np.zeros(shape[:2])
    # Small steps come first, where the remainder of a Gaussian draw can be hugely negative.
    # A long tail fills only at full power, which the second half has.
    powers = np.arange(schedule.temperatures + 1) / (schedule.temperatures // 2 + 1)
    for before, power in pairwise(np.minimum(powers, 1) ** 1.5):
        if power > before:
            log_weights += (power - before) * chains.remainder
        momentum = normal(rng, shape, mirror)
        moved, chances = proposed(remainder_at, chains, momentum, schedule.steps, power)
        chains = moved.unless(rng.random(chances.shape) >= chances, chains)
    return chains, log_weights


def rises(remainder_at: Remainder, standard: Array, own: Array) -> Array:
    """Of the log integral from each row to the next, by bridge sampling (Bennett, 1976).

    In standard coordinates the conditionals of two outer points overlap, however large the field:
    the outer posterior narrows as fast as the remainder grows. `own` is that at `standard`.
    """

    def gains(way: int) -> Array:
        """From a row's own states to the same states at its neighbour."""
        there = remainder_at(np.roll(standard, way, axis=0))[0]
        return np.nan_to_num(np.roll(there, -way, axis=0) - own)

    with np.errstate(all="ignore"):
        ahead, back = gains(1), np.roll(gains(-1), -1, axis=0)
        rise = (np.median(ahead, axis=1) - np.median(back, axis=1))[:, None] / 2
        for _ in range(BRIDGE_STEPS):
            odds = expit(ahead - rise).mean(axis=1) / expit(back + rise).mean(axis=1)
            rise += 0.7 * np.log(odds)[:, None]
    return rise[:, 0]
