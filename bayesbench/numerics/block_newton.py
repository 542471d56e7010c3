"""Newton ascent of many independent problems at once, as code that JAX can compile."""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp

MOST_ITERATIONS = 60
# From further away than this, even an exact step loses digits of the height.
QUADRATIC = 1e6
# Levenberg's damping, as a share of the diagonal, where the curvature is not all downward.
FIRST_DAMPING, DAMPING_GROWTH, MOST_DAMPING = 1e-3, 8.0, 1e12
# Up to this size a factorisation is written out, since a call to LAPACK costs more than its work.
UNROLLED = 4


class Climb(NamedTuple):
    """For each group: the highest point so far, the next step, and what was found there.

    `rest` is the part of the log density that no group moves. A decrement is the squared distance
    to the top, in sds. `lower` is the Cholesky factor of minus the Hessian.
    """

    best: Any
    step: Any
    heights: Any
    rest: Any
    decrements: Any
    lower: Any
    concave: Any
    iterations: Any


def ascend(derivatives: Callable[[Any], tuple[Any, ...]], start: Any, arrived: Any) -> Climb:
    """`derivatives` maps (groups, size) to each group's value, gradient and Hessian, and the rest.

    It stops once every decrement is within `arrived`. With QUADRATIC the density is taken to be
    so, and a step is exact. A group that lost height goes back most of the way.
    """
    groups, size = start.shape
    identity = jnp.eye(size)

    def iterate(state: Climb) -> Climb:
        trial = state.best + state.step
        values, gradients, hessians, rest = derivatives(trial)
        squares = jnp.square(gradients)
        bends = jnp.diagonal(hessians, axis1=1, axis2=2)
        rose = jnp.isfinite(values + squares.sum(1) + bends.sum(1))
        rose &= values >= state.heights - 1e-12 * jnp.abs(values) - 1e-12
        # The ridge bounds the step where the density is nearly linear, and vanishes at the top.
        ridge = jnp.where(arrived >= QUADRATIC, 0, squares / (1e2 + 1e2 * jnp.abs(values))[:, None])
        precisions = jnp.where(rose[:, None, None], ridge[:, None] * identity - hessians, identity)
        lower, concave = _damped_cholesky(precisions)
        slopes = _solve(lower, gradients, transposed=False)
        return Climb(
            jnp.where(rose[:, None], trial, state.best),
            jnp.where(rose[:, None], _solve(lower, slopes, transposed=True), state.step / 5),
            jnp.where(rose, values, state.heights),
            jnp.where(jnp.isfinite(rest), rest, state.rest),
            jnp.where(rose, jnp.square(slopes).sum(1), state.decrements / 25),
            jnp.where(rose[:, None, None], lower, state.lower),
            jnp.where(rose, concave, state.concave),
            state.iterations + 1,
        )

    def unfinished(state: Climb) -> Any:
        going = (state.decrements > arrived).any() & jnp.isfinite(state.heights).all()
        return (state.iterations == 0) | (going & (state.iterations < MOST_ITERATIONS))

    low, high = jnp.full(groups, -jnp.inf), jnp.full(groups, jnp.inf)
    unit, no = jnp.tile(identity, (groups, 1, 1)), jnp.zeros(groups, bool)
    first = Climb(start, jnp.zeros_like(start), low, low[0], high, unit, no, jnp.zeros((), int))
    return jax.lax.while_loop(unfinished, iterate, first)


def _damped_cholesky(precisions: Any) -> tuple[Any, Any]:
    """Factors, and which groups needed no damping to have one."""
    groups, size, _ = precisions.shape
    diagonal = jnp.abs(jnp.diagonal(precisions, axis1=1, axis2=2))
    if size == 1:
        return jnp.sqrt(diagonal + 1e-300)[..., None], precisions[:, 0, 0] > 0
    scale = (diagonal + 1e-9 * diagonal.max(axis=1, keepdims=True) + 1e-300)[:, None] * jnp.eye(
        size
    )

    def attempt(state: tuple[Any, Any, Any]) -> tuple[Any, Any, Any]:
        _, damping, _ = state
        lower = _cholesky(precisions + damping[:, None, None] * scale)
        done = lower[:, -1, -1] > 0  # a failure anywhere leaves NaN there
        more = jnp.maximum(FIRST_DAMPING, DAMPING_GROWTH * damping)
        return lower, jnp.where(done, damping, more), done

    lower, damping, _ = jax.lax.while_loop(
        lambda state: (~state[2] & (state[1] < MOST_DAMPING)).any(),
        attempt,
        (jnp.zeros_like(precisions), jnp.zeros(groups), jnp.zeros(groups, bool)),
    )
    return lower, damping == 0


def _cholesky(matrices: Any) -> Any:
    size = matrices.shape[-1]
    if size > UNROLLED:
        return jax.lax.linalg.cholesky(matrices, symmetrize_input=False)
    columns: list[Any] = []
    for index in range(size):
        column = matrices[:, index] - sum(done * done[:, index, None] for done in columns)
        columns.append(column / jnp.sqrt(column[:, index, None]) * (jnp.arange(size) >= index))
    return jnp.stack(columns, axis=2)


def _solve(lower: Any, vectors: Any, transposed: bool) -> Any:
    size = lower.shape[-1]
    if size > UNROLLED:
        return jax.lax.linalg.triangular_solve(
            lower, vectors[..., None], left_side=True, lower=True, transpose_a=transposed
        )[..., 0]
    matrix, found = lower.swapaxes(1, 2) if transposed else lower, dict[int, Any]()
    for row in reversed(range(size)) if transposed else range(size):
        known = sum(matrix[:, row, column] * value for column, value in found.items())
        found[row] = (vectors[:, row] - known) / matrix[:, row, row]
    return jnp.stack([found[row] for row in range(size)], axis=1)
