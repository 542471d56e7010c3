"""Cholesky factors of a sparse matrix, as code that JAX can compile.

A matrix is the values of a lower triangle whose diagonal comes first. With H = L L', `whiten`
solves with L and `colour` with L', on the columns of an array. `inverse` is the selected inverse:
that of H, at H's own entries. A matrix that is not positive definite gives NaN.
"""

from dataclasses import dataclass, field
from typing import Any

import jax
import jax.numpy as jnp
from jax.scipy.linalg import solve_triangular
from jax.tree_util import register_dataclass

LEAST_BLOCK, MOST_BLOCKS = 128, 6

type Cholesky = Dense | Cholmod | Condensed


def static() -> Any:
    return field(metadata={"static": True})


def take(values: Any, places: Any) -> Any:
    return values.at[places].get(mode="promise_in_bounds", wrap_negative_indices=False)


def add_up(values: Any, places: Any, size: int) -> Any:
    total = jnp.zeros((size, *values.shape[1:]))
    return total.at[places].add(values, mode="promise_in_bounds", wrap_negative_indices=False)


def lower_factor(matrix: Any) -> Any:
    return jax.lax.linalg.cholesky(matrix, symmetrize_input=False)


def log_determinant(lower: Any) -> Any:
    return 2 * jnp.log(jnp.diagonal(lower)).sum()


@register_dataclass
@dataclass(frozen=True)
class Dense:
    """LAPACK's, for a matrix that is small or fills in.

    The factor is kept as L', whose rows are LAPACK's columns, which spares the solves a copy.
    """

    rows: Any
    columns: Any
    size: int = static()
    raises = False

    def factor(self, values: Any) -> tuple[Any, Any]:
        matrix = add_up(values, self.columns * self.size + self.rows, self.size**2)
        upper = lower_factor(matrix.reshape(self.size, self.size).T).T
        return upper, log_determinant(upper)

    def whiten(self, upper: Any, vectors: Any) -> Any:
        return solve_triangular(upper.T, vectors, lower=True)

    def colour(self, upper: Any, vectors: Any) -> Any:
        return solve_triangular(upper.T, vectors, lower=True, trans=1)

    def inverse(self, upper: Any) -> Any:
        """Its lower triangle, in blocks of columns, which each need the factor's last corner only.

        LAPACK's solve is several times faster than XLA's product of the root with itself.
        """
        blocks, width = [], max(LEAST_BLOCK, -(-self.size // MOST_BLOCKS))
        for start in range(0, self.size, width):
            corner = upper[start:, start:]
            axes = jnp.eye(len(corner), min(width, len(corner)))
            block = self.colour(corner, self.whiten(corner, axes))
            blocks.append(jnp.pad(block.T, [(0, 0), (start, 0)]))
        return take(jnp.vstack(blocks).ravel(), self.columns * self.size + self.rows)


@register_dataclass
@dataclass(frozen=True)
class Cholmod:
    """CHOLMOD's, which analyses a pattern once, and finds recent factors again by their values.

    It raises a ValueError, out of the compiled code, where the others give NaN.
    """

    rows: Any
    columns: Any
    size: int = static()
    raises = True

    def factor(self, values: Any) -> tuple[Any, Any]:
        import sparsax

        finite = jnp.isfinite(values).all()
        values = jnp.where(finite, values, self.rows == self.columns)
        found = sparsax.logdet(self.columns, self.rows, values, self.size)
        return values, jnp.where(finite, found, jnp.nan)

    def whiten(self, values: Any, vectors: Any) -> Any:
        import sparsax

        return self._solved(values, vectors, sparsax.MODE_P, sparsax.MODE_L)

    def colour(self, values: Any, vectors: Any) -> Any:
        import sparsax

        return self._solved(values, vectors, sparsax.MODE_LT, sparsax.MODE_PT)

    def inverse(self, values: Any) -> Any:
        import sparsax

        return sparsax.selinv(self.columns, self.rows, self._usable(values), self.size)

    def _solved(self, values: Any, vectors: Any, *modes: int) -> Any:
        import sparsax

        usable = self._usable(values)
        return sparsax.factor_solve(self.columns, self.rows, usable, [(vectors, modes)])[0]

    def _usable(self, values: Any) -> Any:
        """A search that failed leaves zeros."""
        return jnp.where(values[0] > 0, values, self.rows == self.columns)


@register_dataclass
@dataclass(frozen=True)
class Condensed:
    """Eliminates variables that are not coupled to each other, all at once, before `inner`.

    The effects of one factor are such a set. What is left is far smaller, and often dense.
    An edge joins a variable that is `gone` to one that is `kept`, and a pair is two edges of one.
    """

    gone: Any
    kept: Any
    order: Any
    edge_sources: Any
    edge_gone: Any
    edge_kept: Any
    lefts: Any
    rights: Any
    slots: Any
    # Each entry of the inner matrix among ours, or one past them; and the reverse, for `inverse`.
    carried: Any
    returned: Any
    inner: Cholesky

    @property
    def raises(self) -> bool:
        return self.inner.raises

    def factor(self, values: Any) -> tuple[Any, Any]:
        pivots = jnp.sqrt(take(values, self.gone))
        edges = take(values, self.edge_sources) / take(pivots, self.edge_gone)
        products = take(edges, self.lefts) * take(edges, self.rights)
        rest = take(jnp.append(values, 0), self.carried)
        inner, found = self.inner.factor(rest - add_up(products, self.slots, len(rest)))
        return (pivots, edges, inner), found + 2 * jnp.log(pivots).sum()

    def whiten(self, factor: Any, vectors: Any) -> Any:
        pivots, edges, inner = factor
        first = take(vectors, self.gone) / pivots[:, None]
        known = add_up(edges[:, None] * take(first, self.edge_gone), self.edge_kept, len(self.kept))
        return jnp.concatenate([first, self.inner.whiten(inner, take(vectors, self.kept) - known)])

    def colour(self, factor: Any, vectors: Any) -> Any:
        pivots, edges, inner = factor
        rest = self.inner.colour(inner, vectors[len(pivots) :])
        known = add_up(edges[:, None] * take(rest, self.edge_kept), self.edge_gone, len(pivots))
        first = (vectors[: len(pivots)] - known) / pivots[:, None]
        return take(jnp.concatenate([first, rest]), self.order)

    def inverse(self, factor: Any) -> Any:
        """One step of Takahashi's recursion."""
        pivots, edges, inner = factor
        rest, ratios = self.inner.inverse(inner), edges / take(pivots, self.edge_gone)
        between = take(rest, self.slots) * jnp.where(self.lefts == self.rights, -0.5, -1)
        across = add_up(between * take(ratios, self.rights), self.lefts, len(edges))
        across += add_up(between * take(ratios, self.lefts), self.rights, len(edges))
        own = pivots**-2 - add_up(ratios * across, self.edge_gone, len(pivots))
        return take(jnp.concatenate([own, across, rest]), self.returned)
