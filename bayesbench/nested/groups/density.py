"""Latent variables in small groups that are independent given the outer ones."""

from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from bayesbench.model.target import Target
from bayesbench.nested import block_newton
from bayesbench.nested.blocks import GroupSummits
from bayesbench.nested.groups.tiny_cholesky import newton_steps
from bayesbench.nested.latent_density import LatentDensity
from bayesbench.numerics import Array


class GroupDensity(LatentDensity):
    """`blocks` is (groups, size), the coordinates of each group.

    `term_groups` gives the group of each term of the log density, or the number of groups for a
    term that depends on none. No term may depend on two, so one product of the Hessian with a
    vector gives a column of every group's Hessian at once.

    Outer points are (rows, outer), and the latent ones at each are (rows, points, groups, size).
    """

    def __init__(self, target: Target, outer: Array, blocks: Array, term_groups: Array) -> None:
        super().__init__(target, outer, blocks)
        engine = self.engine
        self._jax_terms = target.part("jax terms", lambda: engine.function(engine.graph.terms))
        self._width = engine.width * blocks.shape[1]
        self.key = (blocks.shape, blocks.tobytes())
        # The groups of the terms follow the data, so they are passed with it.
        self.data = [term_groups.astype(np.int32), *target.data]

    def summits(self, outer: Array, starts: Array, converged: float, floor: float) -> GroupSummits:
        starts = np.broadcast_to(starts, (len(outer), *self.latent.shape))
        self.target.context.spend(0)
        *found, iterations = self._run(
            self._climb, self._width, outer, starts, np.full(len(outer), converged)
        )
        self.target.context.spend(int(iterations.sum()))
        return GroupSummits(outer, *found)

    def outer_gradients(self, summits: GroupSummits) -> Array:
        self.target.context.spend(len(summits.outer))
        return self._run(
            self._laplace_slope, self._width, summits.outer, summits.centres, summits.roots
        )[0]

    def values(self, outer: Array, latent: Array) -> Array:
        """(rows, points, groups + 1): each group's log density, then that of the other terms."""
        self.target.context.spend(len(outer) * latent.shape[1])
        values = self._at_each(self._sums, self.engine.width, outer, latent)
        return np.where(np.isfinite(values), values, -np.inf)

    def scalars(self, outer: Array, latent: Array) -> Array:
        return self._at_each(self._scalars, 1, outer, latent)

    def _at_each(self, one: Callable[..., Any], width: int, outer: Array, latent: Array) -> Array:
        flat = latent.reshape(-1, *self.latent.shape)
        [found] = self._run(one, width, np.repeat(outer, latent.shape[1], axis=0), flat)
        return found.reshape(*latent.shape[:2], found.shape[1])

    # What follows is traced by JAX.

    def _total(self, outer: Any, latent: Any, data: Sequence[Any]) -> Any:
        return self._density(self._whole(outer, latent), data[1:])[0]

    def _sums(self, outer: Any, latent: Any, data: Sequence[Any]) -> list[Any]:
        terms = [term.ravel() for term in self._jax_terms(self._whole(outer, latent), data[1:])]
        # Fused into the sum, the terms would be computed one at a time, without vectors.
        apart = jax.lax.optimization_barrier(jnp.concatenate(terms))
        return [jax.ops.segment_sum(apart, data[0], len(self.latent) + 1, mode="promise_in_bounds")]

    def _scalars(self, outer: Any, latent: Any, data: Sequence[Any]) -> list[Any]:
        variables = self.engine.variables(self._whole(outer, latent), data[1:])
        return [jnp.concatenate([part.ravel().astype(float) for part in variables])]

    def _climb(self, outer: Any, start: Any, converged: Any, data: Sequence[Any]) -> list[Any]:
        identity = jnp.eye(start.shape[1])

        def local(latent: Any) -> block_newton.Local:
            def slope(shift: Any) -> tuple[Any, Any]:
                gradients = jax.grad(self._total, 1)(outer, latent + shift, data)
                return gradients, gradients

            hessians, gradients = jax.jacfwd(slope, has_aux=True)(jnp.zeros(start.shape[1]))
            [sums] = self._sums(outer, latent, data)

            def solve(added: Any) -> block_newton.Solved:
                return newton_steps(added[:, None] * identity - hessians, gradients)

            bends = -jnp.diagonal(hessians, axis1=1, axis2=2)
            return block_newton.Local(sums[:-1], gradients, bends, sums[-1], solve)

        blank, exact = jnp.tile(identity, (len(start), 1, 1)), converged >= block_newton.QUADRATIC
        end, found = block_newton.ascend(local, start, blank, lambda _: converged, exact)
        log_volume = end.solved.log_volumes.sum() + start.size / 2 * np.log(2 * np.pi)
        return [
            jnp.where(found, end.best + end.solved.step, start),
            jnp.where(found, end.solved.factor, identity),
            jnp.where(found, end.height, -jnp.inf),
            jnp.where(found, end.height + log_volume, -jnp.inf),
            end.iterations,
        ]

    def _laplace_slope(self, outer: Any, mode: Any, roots: Any, data: Sequence[Any]) -> list[Any]:
        """With V = R R' held still, -log det(-H) / 2 changes as trace(V H) / 2 does."""

        def height_and_trace(outer: Any, latent: Any) -> Any:
            def along(direction: Any) -> tuple[Any, Any]:
                def slope(x: Any) -> tuple[Any, Any]:
                    return jax.jvp(lambda y: self._total(outer, y, data), [x], [direction])

                (height, _), (_, bend) = jax.jvp(slope, [latent], [direction])
                return height, bend

            heights, bends = jax.vmap(along, in_axes=2)(roots)
            return heights[0] + bends.sum() / 2

        direct, by_mode = jax.grad(height_and_trace, (0, 1))(outer, mode)
        # By the implicit function theorem, the mode moves by V times the mixed second derivative.
        weighted = jnp.einsum("gij,gj->gi", roots, jnp.einsum("gij,gi->gj", roots, by_mode))
        _, through_mode = jax.jvp(
            lambda x: jax.grad(self._total)(outer, x, data), [mode], [weighted]
        )
        return [direct + through_mode]
