"""Newton steps for many tiny matrices, written out: a call to LAPACK costs more than its work."""

from typing import Any

import jax.numpy as jnp

from bayesbench.nested.newton import Solved


def newton_steps(precisions: Any, gradients: Any) -> Solved:
    """Of (groups, size, size) and (groups, size)."""
    lower = _cholesky(precisions)
    slopes = _solve(lower, gradients, range(lower.shape[1]))
    step = _solve(lower.swapaxes(1, 2), slopes, range(lower.shape[1])[::-1])
    log_volumes = -jnp.log(jnp.diagonal(lower, axis1=1, axis2=2)).sum(1)
    return Solved(lower, step, jnp.square(slopes).sum(1), log_volumes)


def _cholesky(matrices: Any) -> Any:
    size = matrices.shape[-1]
    columns: list[Any] = []
    for index in range(size):
        column = matrices[:, index] - sum(done * done[:, index, None] for done in columns)
        columns.append(column / jnp.sqrt(column[:, index, None]) * (jnp.arange(size) >= index))
    return jnp.stack(columns, axis=2)


def _solve(triangles: Any, vectors: Any, rows: range) -> Any:
    found: dict[int, Any] = {}
    for row in rows:
        known = sum(triangles[:, row, column] * value for column, value in found.items())
        found[row] = (vectors[:, row] - known) / triangles[:, row, row]
    return jnp.stack([found[row] for row in sorted(rows)], axis=1)
