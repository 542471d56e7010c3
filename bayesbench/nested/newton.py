"""Newton ascent of many independent problems at once, as code that JAX can compile."""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp

MOST_ITERATIONS = 60
# From further away than this, even an exact step loses digits of the height.
QUADRATIC = 1e4
# Levenberg's damping, as a share of the diagonal, where the curvature is not all downward.
FIRST_DAMPING, DAMPING_GROWTH, MOST_DAMPING = 1e-3, 8.0, 1e12


class Solved(NamedTuple):
    """For each group. A decrement is the squared distance to the top in sds, or NaN on failure."""

    factor: Any
    step: Any
    decrements: Any
    log_volumes: Any


class Local(NamedTuple):
    """A density near a point: each group's value, gradient, and diagonal of minus the Hessian.

    `rest` is the part that no group moves. `solve` takes what to add to that diagonal.
    """

    values: Any
    gradients: Any
    curvatures: Any
    rest: Any
    solve: Callable[[Any], Solved]


class Climb(NamedTuple):
    """For each group: the highest point so far, and what was found there."""

    best: Any
    heights: Any
    rest: Any
    solved: Solved
    concave: Any
    # After a step back, the decrement no longer says how far away the top is.
    rose: Any
    iterations: Any

    @property
    def height(self) -> Any:
        """At the top that the last step points to."""
        return (self.heights + self.solved.decrements / 2).sum() + self.rest


def ascend(
    local: Callable[[Any], Local],
    start: Any,
    blank: Any,
    converged: Callable[[Climb], Any],
    exact: Any,
    pinned: Any,
    quadratic: bool = False,
) -> tuple[Climb, Any]:
    """The climb from `start`, which is (groups, size), and whether it found every top.

    It stops once each decrement is within `converged`. With `exact` the density is taken to be
    quadratic, and one that is known to be `quadratic` is compiled without safeguards. Coordinates
    that are `pinned` stay put. A group that lost height goes back most of the way. `blank` is
    shaped as a factor.
    """
    groups = len(start)

    def iterate(state: Climb) -> Climb:
        trial = state.best + state.solved.step
        values, gradients, curvatures, rest, solve = local(trial)
        if quadratic:
            solved = solve(jnp.zeros_like(curvatures))
            sound = jnp.isfinite(solved.decrements + solved.log_volumes)
            return Climb(trial, values, rest, solved, sound, sound, state.iterations + 1)
        squares = jnp.square(gradients)
        rose = jnp.isfinite(values + squares.sum(1) + curvatures.sum(1))
        rose &= values >= state.heights - 1e-12 * jnp.abs(values) - 1e-12
        # The ridge bounds the step where the density is nearly linear, and vanishes at the top.
        ridge = jnp.where(exact, 0, squares / (1e2 + 1e2 * jnp.abs(values))[:, None])
        ridge += pinned * MOST_DAMPING * (1 + jnp.abs(curvatures))
        solved, concave = _damped(solve, ridge, curvatures, rose)

        def either(new: Any, old: Any) -> Any:
            return jnp.where(rose.reshape(groups, *[1] * (new.ndim - 1)), new, old)

        old = state.solved
        back = old._replace(step=old.step / 5, decrements=old.decrements / 25)
        return Climb(
            either(trial, state.best),
            either(values, state.heights),
            jnp.where(jnp.isfinite(rest), rest, state.rest),
            jax.tree.map(either, solved, back),
            either(concave, state.concave),
            rose,
            state.iterations + 1,
        )

    def unfinished(state: Climb) -> Any:
        going = (state.solved.decrements > converged(state)).any()
        going &= jnp.isfinite(state.heights).all()
        return (state.iterations == 0) | (going & (state.iterations < MOST_ITERATIONS))

    low, no = jnp.full(groups, -jnp.inf), jnp.zeros(groups, bool)
    nothing = Solved(blank, jnp.zeros_like(start), -low, jnp.zeros(groups))
    first = Climb(start, low, low[0], nothing, no, no, jnp.zeros((), int))
    end = jax.lax.while_loop(unfinished, iterate, first)
    found = (end.solved.decrements <= converged(end)) & end.concave
    return end, found.all() & jnp.isfinite(end.height)


def _damped(
    solve: Callable[[Any], Solved], ridge: Any, curvatures: Any, wanted: Any
) -> tuple[Solved, Any]:
    """The solutions, and which groups needed no damping to have one."""
    groups, size = curvatures.shape
    if size == 1:
        whole = curvatures + ridge
        return solve(jnp.abs(whole) - curvatures + 1e-300), whole[:, 0] > 0
    sizes = jnp.abs(curvatures)
    scale = sizes + 1e-9 * sizes.max(axis=1, keepdims=True) + 1e-300
    solve = jax.jit(solve)  # so that it is traced once

    def attempt(state: tuple[Solved, Any, Any]) -> tuple[Solved, Any, Any]:
        _, damping, _ = state
        solved = solve(ridge + damping[:, None] * scale)
        done = jnp.isfinite(solved.decrements + solved.log_volumes) | ~wanted
        more = jnp.maximum(FIRST_DAMPING, DAMPING_GROWTH * damping)
        return solved, jnp.where(done, damping, more), done

    nothing = jax.tree.map(jnp.zeros_like, jax.eval_shape(solve, ridge))
    solved, damping, _ = jax.lax.while_loop(
        lambda state: (~state[2] & (state[1] < MOST_DAMPING)).any(),
        attempt,
        (nothing, jnp.zeros(groups), jnp.zeros(groups, bool)),
    )
    return solved, damping == 0
