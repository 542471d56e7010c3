"""Gaussians with block-diagonal precisions, one for each row."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy

from bayesbench.numerics import Array

# Up to this size all the factors are inverted at once. Larger ones are solved with, one by one.
LARGEST_INVERTED = 48


@dataclass(frozen=True)
class Summits:
    """For each row and group: the mode, and the Cholesky factor of minus the Hessian there.

    `heights` are the log densities at the modes, and minus infinity where the search failed.
    """

    centres: Array
    lower: Array
    heights: Array

    def __getitem__(self, rows: Array | slice) -> "Summits":
        return Summits(self.centres[rows], self.lower[rows], self.heights[rows])

    @property
    def log_volumes(self) -> Array:
        return -np.log(np.diagonal(self.lower, axis1=-2, axis2=-1)).sum(axis=-1)

    @property
    def log_integrals(self) -> Array:
        """Laplace's approximation, for each row."""
        constant = self.centres[0].size / 2 * np.log(2 * np.pi)
        return self.heights + self.log_volumes.sum(axis=1) + constant

    @cached_property
    def roots(self) -> Array:
        """Upper triangular R, with R R' the dispersion."""
        size = self.lower.shape[-1]
        if size == 1:
            return 1 / self.lower
        if size <= LARGEST_INVERTED // 4:
            return np.linalg.inv(self.lower).swapaxes(-1, -2)
        # LAPACK's triangular inverse is several times cheaper, and has no batched form.
        factors = self.lower.reshape(-1, size, size)
        return np.reshape([scipy.linalg.lapack.dtrtri(f.T)[0] for f in factors], self.lower.shape)

    def place(self, standard: Array) -> Array:
        """(rows, points, groups, size), from standard points that broadcast to that shape."""
        standard = standard[(None,) * (4 - standard.ndim)]
        rows, _, size = self.centres.shape
        if size == 1:
            return self.centres[:, None] + self.roots[:, None, :, :, 0] * standard
        if size > LARGEST_INVERTED and standard.shape[1] < size and "roots" not in vars(self):
            each = np.broadcast_to(standard[:, :, 0], (rows, standard.shape[1], size))
            solve = scipy.linalg.blas.dtrsm
            moves = [solve(1.0, f[0].T, z.T).T for f, z in zip(self.lower, each, strict=True)]
            return self.centres[:, None] + np.array(moves)[:, :, None]
        moves = standard.swapaxes(1, 2) @ self.roots.swapaxes(-1, -2)
        return self.centres[:, None] + moves.swapaxes(1, 2)

    def pull(self, gradients: Array) -> Array:
        """Gradients (rows, points, groups, size), with respect to the standard points."""
        return (gradients.swapaxes(1, 2) @ self.roots).swapaxes(1, 2)
