"""The log density of each block of latent coordinates, with derivatives within the block."""

from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from bayesbench.core.errors import NotApplicable
from bayesbench.model.jax_engine import JaxEngine
from bayesbench.model.kernel import CHUNK_ELEMENTS, Kernel
from bayesbench.model.target import Target
from bayesbench.numerics import Array


class BlockDensity:
    """`blocks` is (groups, size), the coordinates of each group.

    `term_groups` gives the group of each term of the log density, or the number of groups for a
    term that depends on none. No term may depend on two, so one product of the Hessian with a
    vector gives a column of every group's Hessian at once.
    """

    def __init__(self, target: Target, outer: Array, blocks: Array, term_groups: Array) -> None:
        engine = target.compiled.engine
        if not isinstance(engine, JaxEngine):
            raise NotApplicable("`nested` needs a model that JAX can differentiate.")
        self.target, self.engine, self.blocks = target, engine, blocks
        self._jax_terms = target.part("jax terms", lambda: engine.function(engine.graph.terms))
        self._order = np.argsort(np.concatenate([outer, blocks.ravel()]))
        self._shapes = [outer.shape, blocks.shape]
        self._key = (blocks.shape, blocks.tobytes())
        # The groups of the terms follow the data, so they are passed with it.
        self._data = [jnp.asarray(term_groups, dtype=jnp.int32), *target.compiled.data]

    def join(self, outer: Array, latent: Array) -> Array:
        """Whole points, from (n, outer) and (n, groups, size)."""
        return np.concatenate([outer, latent.reshape(len(latent), -1)], axis=1)[:, self._order]

    def values(self, outer: Array, latent: Array) -> Array:
        """(n, groups + 1): each group's log density, and then that of the remaining terms."""
        return self._run(self._sums, self.engine.width, outer, latent)[0]

    def derivatives(self, outer: Array, latent: Array) -> list[Array]:
        """The values, and each group's gradient and Hessian."""
        width = min(CHUNK_ELEMENTS, 4 * self.engine.width * self.blocks.shape[1])
        return self._run(self._derivatives, width, outer, latent)

    def outer_scalars(self, outer: Array, columns: Array) -> Array:
        """Scalars that depend on no latent variable, at no cost for those that do."""
        blocks, engine = self.blocks, self.engine

        def scalars(outer: Any, data: Sequence[Any]) -> list[Any]:
            variables = engine.variables(self._whole(outer, jnp.zeros(blocks.shape)), data[1:])
            parts = zip(variables, self.target.layout.slices.values(), strict=True)
            chosen = [value.ravel().astype(float) for value, part in parts if columns[part].all()]
            return [jnp.concatenate(chosen)]

        kernel = self.target.part(
            ("outer scalars", *self._key), lambda: Kernel(scalars, self._shapes[:1], self._data, 1)
        )
        return kernel([outer], self._data)[0]

    def _run(self, function: Any, width: int, outer: Array, latent: Array) -> list[Array]:
        self.target.context.spend(len(outer))
        kernel = self.target.part(
            (function.__name__, *self._key),
            lambda: Kernel(function, self._shapes, self._data, width),
        )
        return kernel([outer, latent], self._data)

    def _whole(self, outer: Any, latent: Any) -> Any:
        point = jnp.concatenate([outer, latent.ravel()])
        runs = np.split(self._order, np.flatnonzero(np.diff(self._order) != 1) + 1)
        if len(runs) > 16:
            return point[self._order]
        # Slices are much faster than a gather, above all in the gradient.
        return jnp.concatenate([point[run[0] : run[-1] + 1] for run in runs])

    def _terms(self, outer: Any, latent: Any, data: Sequence[Any]) -> list[Any]:
        return [term.ravel() for term in self._jax_terms(self._whole(outer, latent), data[1:])]

    def _by_group(self, terms: list[Any], data: Sequence[Any]) -> Any:
        # Fused into the sum, the terms would be computed one at a time, without vectors.
        return jax.ops.segment_sum(
            jax.lax.optimization_barrier(jnp.concatenate(terms)),
            data[0],
            len(self.blocks) + 1,
            mode="promise_in_bounds",
        )

    def _sums(self, outer: Any, latent: Any, data: Sequence[Any]) -> list[Any]:
        return [self._by_group(self._terms(outer, latent, data), data)]

    def _derivatives(self, outer: Any, latent: Any, data: Sequence[Any]) -> list[Any]:
        def total(latent: Any) -> tuple[Any, list[Any]]:
            terms = self._terms(outer, latent, data)
            return sum(term.sum() for term in terms), terms

        def slope(shift: Any) -> tuple[Any, tuple[Any, list[Any]]]:
            gradient, terms = jax.grad(total, has_aux=True)(latent + shift)
            return gradient, (gradient, terms)

        hessians, (gradient, terms) = jax.jacfwd(slope, has_aux=True)(jnp.zeros(latent.shape[1]))
        return [self._by_group(terms, data), gradient, hessians]
