"""Gaussian and Student-t densities with a centre and a triangular scale."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy

from bayesbench.numerics import Array


@dataclass(frozen=True)
class Frame:
    """The affine map x = centre + scale z, with `scale` a lower Cholesky factor."""

    centre: Array
    scale: Array

    @cached_property
    def log_volume(self) -> float:
        return float(np.log(self.scale.diagonal()).sum())

    @cached_property
    def inverse(self) -> Array:
        return scipy.linalg.lapack.dtrtri(self.scale, lower=1)[0]

    @property
    def covariance(self) -> Array:
        return self.scale @ self.scale.T

    @property
    def sd(self) -> Array:
        return np.sqrt(squared_norm(self.scale))

    def place(self, standard: Array) -> Array:
        return self.centre + standard @ self.scale.T

    def standardise(self, points: Array) -> Array:
        return (points - self.centre) @ self.inverse.T

    def widened(self, factor: float) -> "Frame":
        return Frame(self.centre, self.scale * factor)


def squared_norm(rows: Array) -> Array:
    return np.einsum("...i,...i->...", rows, rows)


def log_normal(standard: Array) -> Array:
    return -0.5 * (squared_norm(standard) + standard.shape[-1] * math.log(2 * math.pi))


def log_student_at(squared_radii: Array, dof: float, dim: int) -> Array:
    constant = math.lgamma((dof + dim) / 2) - math.lgamma(dof / 2)
    constant -= dim / 2 * math.log(dof * math.pi)
    return constant - (dof + dim) / 2 * np.log1p(squared_radii / dof)
