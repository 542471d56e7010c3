"""Hamiltonian transitions that turn exactly under a standard Gaussian, and kick with the remainder.

A quarter turn swaps the position with the momentum (Shahbaba, Lan, Johnson and Neal, 2014). So
where the remainder is small, each transition gives an independent draw that is close to its own
momentum, and chains that are given the same momenta soon meet.
"""

from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np
from scipy.linalg import blas

from bayesbench.nested.field.expansion import Whitened
from bayesbench.numerics import Array
from bayesbench.numerics.elliptical import squared_norm


class Sampler(NamedTuple):
    """Transitions before a state counts as a draw, of which none keeps the skewed Gaussian's draws,
    and the leapfrog steps in each."""

    burn_in: int
    steps: int


@dataclass(frozen=True)
class Chains:
    """Positions (rows, chains, size), with the remainder and its gradient there."""

    standard: Array
    remainder: Array
    gradient: Array

    @classmethod
    def at(cls, field: Whitened, standard: Array) -> "Chains":
        remainder, gradient = field.remainder(standard)
        return cls(np.broadcast_to(standard, gradient.shape), remainder, gradient)


def mirrored(half: Array) -> Array:
    """Each chain next to its mirror image, which cancels most of the noise in odd functions."""
    return np.stack([half, -half], axis=-2).reshape(*half.shape[:-2], -1, half.shape[-1])


@cache
def _splitting(steps: int) -> tuple[Array, Array]:
    """The angles between kicks, and the kicks' sizes: Gauss and Lobatto's rule on a quarter turn.

    Even steps leave an energy error of first order in the remainder, and these hardly any (Laskar
    and Robutel, 2001). Rejections are what make most of the noise in coupled chains.
    """
    legendre = np.polynomial.Legendre.basis(steps)
    nodes = np.r_[-1, np.sort(legendre.deriv().roots().real), 1]
    return np.pi / 4 * np.diff(nodes), np.pi / 2 / (steps * (steps + 1) * legendre(nodes) ** 2)


def transition(
    field: Whitened,
    chains: Chains,
    momentum: Array,
    log_uniform: Array,
    steps: int,
    power: float = 1,
) -> Chains:
    """Leaves the Gaussian times exp(`power` remainder) invariant."""
    angles, kicks = _splitting(steps)
    with np.errstate(all="ignore"):
        position, speed = chains.standard.copy(), momentum + power * kicks[0] * chains.gradient
        energy = squared_norm(position) + squared_norm(momentum)
        # In place, since in a large field each copy costs a tenth as much as the gradient.
        places, speeds = position.reshape(-1, copy=False), speed.reshape(-1, copy=False)
        for angle, kick in zip(angles, kicks[1:], strict=True):
            blas.drot(places, speeds, np.cos(angle), np.sin(angle), overwrite_x=1, overwrite_y=1)
            remainder, gradient = field.remainder(position)
            blas.daxpy(gradient.ravel(), speeds, a=power * kick)
        energy -= squared_norm(position) + squared_norm(speed)
        rejected = ~(log_uniform < power * (remainder - chains.remainder) + energy / 2)
    for new, old in zip((position, remainder, gradient), vars(chains).values(), strict=True):
        new[rejected] = old[rejected]
    return Chains(position, remainder, gradient)


def fresh(
    rng: np.random.Generator, shape: tuple[int, ...], mirror: bool = True
) -> tuple[Array, Array]:
    """Momenta for chains of this shape, and the log uniforms of their accept steps."""
    *rows, count, size = shape
    momenta = rng.standard_normal((*rows, count // (1 + mirror), size))
    return mirrored(momenta) if mirror else momenta, -rng.standard_exponential((*rows, count))


def corrected(
    field: Whitened,
    sampler: Sampler,
    chains: Chains | None,
    momenta: Array,
    rng: np.random.Generator,
    mirror: bool = True,
) -> Chains:
    """The states that `momenta` lead to. Chains that have not begun are burnt in first."""
    if chains is None:
        chains = Chains.at(field, fresh(rng, momenta.shape, mirror)[0])
        for _ in range(sampler.burn_in - 1):
            chains = transition(field, chains, *fresh(rng, momenta.shape, mirror), sampler.steps)
    log_uniform = -rng.standard_exponential(momenta.shape[:2])
    return transition(field, chains, momenta, log_uniform, sampler.steps)
