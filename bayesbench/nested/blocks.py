"""The conditional modes of latent variables, one for each outer point, with their Gaussians."""

from dataclasses import dataclass, fields
from functools import cached_property
from typing import Self

import numpy as np

from bayesbench.numerics import Array


@dataclass(frozen=True)
class Summits:
    """A row for each `outer` point. `factors` hold the Cholesky factors of minus the Hessians.

    `heights` are the log densities at the modes, and minus infinity where the search failed.
    `log_integrals` are Laplace's approximations.
    """

    outer: Array
    centres: Array
    factors: Array
    heights: Array
    log_integrals: Array

    def __getitem__(self, rows: Array | slice) -> Self:
        return type(self)(*(getattr(self, part.name)[rows] for part in fields(self)))

    def __setitem__(self, rows: Array | slice, other: "Summits") -> None:
        for part in fields(self)[1:]:
            getattr(self, part.name)[rows] = getattr(other, part.name)


class GroupSummits(Summits):
    """Of small independent groups: `centres` is (rows, groups, size), and `factors` are lower."""

    @property
    def log_volumes(self) -> Array:
        return -np.log(np.diagonal(self.factors, axis1=-2, axis2=-1)).sum(axis=-1)

    @cached_property
    def roots(self) -> Array:
        """Upper triangular R, with R R' the dispersion."""
        if self.factors.shape[-1] == 1:
            return 1 / self.factors
        return np.linalg.inv(self.factors).swapaxes(-1, -2)

    def place(self, standard: Array) -> Array:
        """(rows, points, groups, size), from standard points that broadcast to that shape."""
        standard = standard[(None,) * (4 - standard.ndim)]
        if self.centres.shape[-1] == 1:
            return self.centres[:, None] + self.roots[:, None, :, :, 0] * standard
        moves = standard.swapaxes(1, 2) @ self.roots.swapaxes(-1, -2)
        return self.centres[:, None] + moves.swapaxes(1, 2)


@dataclass(frozen=True)
class FieldSummits(Summits):
    """Of a field. The scalars' `means` and `variances` are from a few fixed draws of its Gaussian.

    They serve the outer rule's checks, and as control variates, so they need to be smooth in the
    outer point but not accurate. `bends` is the diagonal of minus the Hessian.
    """

    means: Array
    variances: Array
    bends: Array
