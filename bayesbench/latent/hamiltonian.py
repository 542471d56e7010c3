"""Hamiltonian transitions that turn exactly under a standard Gaussian, and kick with the remainder.

A quarter turn swaps the position with the momentum (Shahbaba, Lan, Johnson and Neal, 2014). So
where the remainder is small, each transition gives an independent draw that is close to its own
momentum, and chains that are given the same momenta soon meet.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from bayesbench.latent.expansion import Whitened
from bayesbench.numerics import Array


class Sampler(NamedTuple):
    """Transitions before a state counts as a draw, of which none keeps the Gaussian's own draws,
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


def transition(
    field: Whitened,
    chains: Chains,
    momentum: Array,
    log_uniform: Array,
    steps: int,
    power: float = 1,
) -> Chains:
    """Leaves the Gaussian times exp(`power` remainder) invariant."""
    angle = np.pi / 2 / steps
    cos, sin, kick = np.cos(angle), np.sin(angle), angle * power / 2
    end, speed = chains, momentum
    with np.errstate(all="ignore"):
        for _ in range(steps):
            speed = speed + kick * end.gradient
            position, speed = cos * end.standard + sin * speed, cos * speed - sin * end.standard
            end = Chains.at(field, position)
            speed += kick * end.gradient
        energy = np.square(end.standard) + np.square(speed)
        energy -= np.square(chains.standard) + np.square(momentum)
        gain = power * (end.remainder - chains.remainder) - energy.sum(axis=-1) / 2
    accepted = log_uniform < gain
    return Chains(
        np.where(accepted[..., None], end.standard, chains.standard),
        np.where(accepted, end.remainder, chains.remainder),
        np.where(accepted[..., None], end.gradient, chains.gradient),
    )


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
