"""A Gaussian whose precision is sparse but for a dense border, under a few linear constraints.

The border holds the variables that touch every term, such as fixed effects. A sum of many variables
joins the border as one more variable, and a constraint ties it to them. That is conditioning by
kriging (Rue and Held, 2005), which in standard coordinates is a projection. A matrix with no sparse
part is all border.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import jax.numpy as jnp
from jax.scipy.linalg import solve_triangular
from jax.tree_util import register_dataclass

from bayesbench.nested.sparse.cholesky import Cholesky, log_determinant, lower_factor, take

# A direction that only a constraint holds has no curvature. It is lent some, to be projected out.
LENT_CURVATURE = 1e-10


class Matrix(NamedTuple):
    """The sparse part's entries, the border's whole columns, and a column for each constraint."""

    values: Any
    border: Any
    constraints: Any

    @property
    def sparse_size(self) -> int:
        return len(self.border) - self.border.shape[1]

    @property
    def diagonal(self) -> Any:
        size = self.sparse_size
        return jnp.concatenate([self.values[:size], jnp.diagonal(self.border[size:])])

    def plus(self, diagonal: Any) -> "Matrix":
        size = self.sparse_size
        return self._replace(
            values=self.values.at[:size].add(diagonal[:size]),
            border=self.border.at[size:].add(jnp.diag(diagonal[size:])),
        )


class Factor(NamedTuple):
    """`normals` are orthonormal, and times `spread`' they are the whitened constraints."""

    sparse: Any
    coupling: Any
    corner: Any
    normals: Any
    spread: Any
    log_determinant: Any


@register_dataclass
@dataclass(frozen=True)
class Arrow:
    """`rows` and `columns` are the sparse part's entries."""

    rows: Any
    columns: Any
    cholesky: Cholesky | None

    def factor(self, matrix: Matrix) -> Factor:
        size, ties = matrix.sparse_size, matrix.constraints.shape[1]
        sparse, found, coupling, corner = (), 0.0, matrix.border[:size], matrix.border[size:]
        if ties:
            corner += LENT_CURVATURE * jnp.diag(jnp.diagonal(corner))
        if self.cholesky is not None:
            sparse, found = self.cholesky.factor(matrix.values)
            if coupling.size:
                coupling = self.cholesky.whiten(sparse, coupling)
                corner -= coupling.T @ coupling
        if corner.size:
            corner = lower_factor(corner)
            found += log_determinant(corner)
        free = Factor(sparse, coupling, corner, matrix.constraints[:, :0], jnp.zeros((0, 0)), found)
        if not ties:
            return free
        whitened = self.whiten(free, matrix.constraints)
        spread = lower_factor(whitened.T @ whitened)
        normals = solve_triangular(spread, whitened.T, lower=True).T
        return Factor(sparse, coupling, corner, normals, spread, found + log_determinant(spread))

    @staticmethod
    def projected(factor: Factor, standard: Any) -> Any:
        normals = factor.normals
        return standard - normals @ (normals.T @ standard) if normals.size else standard

    def whiten(self, factor: Factor, gradients: Any) -> Any:
        """Gradients in columns, with respect to the standard coordinates."""
        first, last = jnp.split(gradients, [len(factor.coupling)])
        if self.cholesky is not None:
            first = self.cholesky.whiten(factor.sparse, first)
            last -= factor.coupling.T @ first
        if last.size:
            last = solve_triangular(factor.corner, last, lower=True)
        return self.projected(factor, jnp.concatenate([first, last]))

    def colour(self, factor: Factor, standard: Any) -> Any:
        """Offsets from the mean. They meet the constraints if `standard` has been projected."""
        first, last = jnp.split(standard, [len(factor.coupling)])
        if last.size:
            last = solve_triangular(factor.corner, last, lower=True, trans=1)
        if self.cholesky is not None:
            first = self.cholesky.colour(factor.sparse, first - factor.coupling @ last)
        return jnp.concatenate([first, last])

    def inverse(self, factor: Factor) -> Matrix:
        """The covariance at the precision's entries, and the kriging weights of the constraints."""
        (size, width), ties = factor.coupling.shape, factor.normals.shape[1]
        axes = jnp.eye(size + width, width, -size)
        roots = self.colour(factor, jnp.hstack([axes, factor.normals]))
        signed = roots * jnp.where(jnp.arange(width + ties) < width, 1, -1)
        values, weights = jnp.zeros(0), roots[:, width:]
        if self.cholesky is not None:
            low_rank = (take(signed, self.rows) * take(roots, self.columns)).sum(axis=1)
            values = self.cholesky.inverse(factor.sparse) + low_rank
        if ties:
            weights = solve_triangular(factor.spread, weights.T, lower=True, trans=1).T
        return Matrix(values, signed @ roots[size:].T, weights)

    def half_trace(self, inverse: Matrix, matrix: Matrix) -> Any:
        """With `inverse` held still, it changes with `matrix` as half the log determinant does."""
        size = matrix.sparse_size
        products, border = inverse.values * matrix.values, inverse.border * matrix.border
        total = products.sum() - products[:size].sum() / 2 + border.sum() - border[size:].sum() / 2
        return total + (inverse.constraints * matrix.constraints).sum()
