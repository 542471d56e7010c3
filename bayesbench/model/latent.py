"""A target's log density as a function of outer variables and of blocks of latent ones."""

from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from bayesbench.core.errors import NotApplicable
from bayesbench.model.jax_engine import JaxEngine
from bayesbench.model.kernel import Kernel
from bayesbench.model.target import Target
from bayesbench.numerics import Array, block_newton
from bayesbench.numerics.blocks import Summits

# Points of a field are evaluated in bundles that share an outer point, and so share all the work
# that depends on it alone, such as the Cholesky factor of a Gaussian process.
BUNDLE = 16


class BlockDensity:
    """`blocks` is (groups, size), the coordinates of each group. A field is one group.

    `term_groups` gives the group of each term of the log density, or the number of groups for a
    term that depends on none. No term may depend on two, so one product of the Hessian with a
    vector gives a column of every group's Hessian at once.

    Outer points are (rows, outer), and the latent ones at each are (rows, points, groups, size).
    """

    def __init__(self, target: Target, outer: Array, blocks: Array, term_groups: Array) -> None:
        engine = target.compiled.engine
        if not isinstance(engine, JaxEngine):
            raise NotApplicable("`nested` needs a model that JAX can differentiate.")
        self.target, self.engine, self.blocks = target, engine, blocks
        self._is_field = len(blocks) == 1
        if not self._is_field:
            self._jax_terms = target.part("jax terms", lambda: engine.function(engine.graph.terms))
        self._bundle = BUNDLE if self._is_field else 1
        self._order = np.argsort(np.concatenate([outer, blocks.ravel()]))
        self._key = (blocks.shape, blocks.tobytes())
        # The groups of the terms follow the data, so they are passed with it.
        self._data = [term_groups.astype(np.int32), *target.compiled.data]

    def join(self, outer: Array, latent: Array) -> Array:
        """Whole points, one for each latent point."""
        flat = latent.reshape(-1, self.blocks.size)
        return np.hstack([np.repeat(outer, latent.shape[1], axis=0), flat])[:, self._order]

    def summits(self, outer: Array, starts: Array, arrived: float) -> Summits:
        """Newton's method from `starts`, until within a squared distance `arrived` of the top."""
        width = self.engine.width * self.blocks.shape[1]
        starts = np.broadcast_to(starts, (len(outer), *self.blocks.shape))
        self.target.context.spend(0)
        *found, iterations = self._run(
            self._climb, width, outer, starts, np.full(len(outer), arrived)
        )
        self.target.context.spend(int(iterations.sum()))
        return Summits(*found)

    def outer_gradients(self, outer: Array, summits: Summits) -> Array:
        """Of the log of Laplace's integral over the latent variables."""
        self.target.context.spend(len(outer))
        width = self.engine.width * self.blocks.shape[1]
        return self._run(self._laplace_slope, width, outer, summits.centres, summits.roots)[0]

    def values(self, outer: Array, latent: Array) -> Array:
        """(rows, points, groups + 1): each group's log density, then that of the other terms."""
        if self._is_field:
            return np.pad(self.slopes(outer, latent)[0][..., None], ((0, 0), (0, 0), (0, 1)))
        self.target.context.spend(len(outer) * latent.shape[1])
        [values] = self._bundled(self._sums, self.engine.width, outer, latent)
        return np.where(np.isfinite(values), values, -np.inf)

    def slopes(self, outer: Array, latent: Array) -> tuple[Array, Array]:
        """The log density, and its gradient in the latent variables."""
        self.target.context.spend(len(outer) * latent.shape[1])
        values, gradients = self._bundled(self._slopes, self.engine.width, outer, latent)
        return np.where(np.isfinite(values), values, -np.inf), gradients

    def scalars(self, outer: Array, latent: Array) -> Array:
        return self._bundled(self._scalars, 1, outer, latent)[0]

    def outer_scalars(self, outer: Array, columns: Array) -> Array:
        """Scalars that depend on no latent variable, at no cost for those that do."""

        def _outer_scalars(outer: Any, data: Sequence[Any]) -> list[Any]:
            whole = self._whole(outer, jnp.zeros(self.blocks.shape))
            variables = self.engine.variables(whole, data[1:])
            parts = zip(variables, self.target.layout.slices.values(), strict=True)
            chosen = [value.ravel().astype(float) for value, part in parts if columns[part].all()]
            return [jnp.concatenate(chosen)]

        return self._run(_outer_scalars, 1, outer)[0]

    def _run(self, function: Callable[..., Any], width: int, *inputs: Array) -> list[Array]:
        shapes = [array.shape[1:] for array in inputs]
        kernel = self.target.part(
            (function.__name__, *self._key), lambda: Kernel(function, shapes, self._data, width)
        )
        return kernel(inputs, self._data)

    def _bundled(
        self, one: Callable[..., Any], width: int, outer: Array, latent: Array
    ) -> list[Array]:
        def bundle(outer: Any, latent: Any, data: Sequence[Any]) -> Any:
            return jax.vmap(lambda point: one(outer, point, data))(latent)

        bundle.__name__ = one.__name__
        rows, count = latent.shape[:2]
        if spare := -count % self._bundle:
            latent = np.concatenate([latent, np.repeat(latent[:, :1], spare, axis=1)], axis=1)
        outer = np.repeat(outer, (count + spare) // self._bundle, axis=0)
        latent = latent.reshape(-1, self._bundle, *self.blocks.shape)
        results = self._run(bundle, width * self._bundle, outer, latent)
        return [part.reshape(rows, count + spare, *part.shape[2:])[:, :count] for part in results]

    # What follows is traced by JAX.

    def _whole(self, outer: Any, latent: Any) -> Any:
        point = jnp.concatenate([outer, latent.ravel()])
        runs = np.split(self._order, np.flatnonzero(np.diff(self._order) != 1) + 1)
        if len(runs) > 16:
            return point[self._order]
        # Slices are much faster than a gather, above all in the gradient.
        return jnp.concatenate([point[run[0] : run[-1] + 1] for run in runs])

    def _total(self, outer: Any, latent: Any, data: Sequence[Any]) -> Any:
        return self.engine.density(self._whole(outer, latent), data[1:])[0]

    def _sums(self, outer: Any, latent: Any, data: Sequence[Any]) -> list[Any]:
        terms = [term.ravel() for term in self._jax_terms(self._whole(outer, latent), data[1:])]
        # Fused into the sum, the terms would be computed one at a time, without vectors.
        apart = jax.lax.optimization_barrier(jnp.concatenate(terms))
        return [jax.ops.segment_sum(apart, data[0], len(self.blocks) + 1, mode="promise_in_bounds")]

    def _slopes(self, outer: Any, latent: Any, data: Sequence[Any]) -> list[Any]:
        return list(jax.value_and_grad(self._total, 1)(outer, latent, data))

    def _scalars(self, outer: Any, latent: Any, data: Sequence[Any]) -> list[Any]:
        variables = self.engine.variables(self._whole(outer, latent), data[1:])
        return [jnp.concatenate([part.ravel().astype(float) for part in variables])]

    def _climb(self, outer: Any, start: Any, arrived: Any, data: Sequence[Any]) -> list[Any]:
        def derivatives(latent: Any) -> tuple[Any, ...]:
            def slope(shift: Any) -> tuple[Any, list[Any]]:
                found = self._slopes(outer, latent + shift, data)
                return found[1], found

            origin = jnp.zeros(latent.shape[1])
            hessians, (total, gradients) = jax.jacfwd(slope, has_aux=True)(origin)
            if self._is_field:
                return total[None], gradients, hessians, jnp.zeros(())
            [sums] = self._sums(outer, latent, data)
            return sums[:-1], gradients, hessians, sums[-1]

        end = block_newton.ascend(derivatives, start, arrived)
        height = (end.heights + end.decrements / 2).sum() + end.rest
        found = ((end.decrements <= arrived) & end.concave).all() & jnp.isfinite(height)
        return [
            jnp.where(found, end.best + end.step, start),
            jnp.where(found, end.lower, jnp.eye(start.shape[1])),
            jnp.where(found, height, -jnp.inf),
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
