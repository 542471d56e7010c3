"""A field's density and its derivatives at one outer point, as code that JAX can compile."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from bayesbench.nested.field.program import LATENT, Program, Values
from bayesbench.nested.field.sparsity import Assembly, Passes, Sparsity
from bayesbench.nested.sparse.arrow import Matrix
from bayesbench.nested.sparse.cholesky import add_up, take


@dataclass(frozen=True)
class TracedField:
    """A point holds the field's own coordinates. An extended one adds the hubs' values."""

    program: Program
    plan: Sparsity
    outer: Any
    data: Sequence[Any]
    settled: Values | None = None

    @property
    def size(self) -> int:
        return self.program.size(LATENT)

    def log_density(self, point: Any) -> Any:
        return self._results(point, self.program.outputs[:1]).sum() + self.plan.log_jacobian

    def scalars(self, point: Any, held: Collection[int] = ()) -> Any:
        return self._results(point, self.program.outputs[1:], held)

    def slopes(self, points: Any) -> tuple[Any, Any]:
        """The log density and its gradient at each row. XLA gathers far faster row by row."""
        program = self.program
        if not program.gathers:
            return jax.vmap(jax.value_and_grad(self.log_density))(points)
        settled = program.run(program.given(self.outer, None, self.data), program.settled)
        each = jax.value_and_grad(replace(self, settled=settled).log_density)
        return jax.lax.map(each, points)

    def derivatives(self, point: Any, cautious: Any = None) -> tuple[Any, Any, Matrix]:
        """The log density, its gradient, and minus its Hessian in the extended coordinates.

        Where `cautious` is true, the terms of the sparse part are made concave.
        """
        plan, hubs = self.plan, self.plan.hubs
        extended = jnp.concatenate([point, self._results(point, hubs)])
        size = len(extended)

        def slope(extended: Any) -> tuple[Any, Any]:
            value, gradient = jax.value_and_grad(self.log_density)(extended)
            return gradient, value

        gradient, along, value = jax.linearize(slope, extended, has_aux=True)
        directions = np.eye(size - plan.sparse_size, size, plan.sparse_size)
        border, values = jnp.zeros((size, 0)), jnp.zeros(0)
        if len(directions):
            border = -jax.vmap(along, out_axes=1)(directions)
        if plan.assembly:
            values = self._sparse_part(plan.assembly, extended, cautious)
        constraints = jnp.zeros((size, 0))
        if hubs:
            sums = jax.jacrev(self._results)(point, hubs)
            constraints = jnp.vstack([-sums.T, jnp.eye(len(sums))])
            gradient = gradient[: self.size] + gradient[self.size :] @ sums
        return value, gradient, Matrix(values, border, constraints)

    def linearised(self, point: Any, covariance: Matrix) -> tuple[Any, Any]:
        """The scalars' slopes, in each pass and then along the border, and their variances."""
        plan, size = self.plan.linearisation, self.plan.sparse_size
        directions = jnp.eye(self.size - size, self.size, size)
        if plan is not None:
            directions = jnp.vstack([_seeds(plan.passes, self.size), directions])
        slopes = _along(lambda at: self.scalars(at, plan.held if plan else ()), point, directions)
        slopes = jnp.where(jnp.isfinite(slopes), slopes, 0)
        own, border = jnp.split(slopes, [plan.passes.count if plan else 0])
        across = covariance.border[:, : len(border)]
        pulled = across[size : self.size].T @ border
        if plan is None:
            return slopes, (pulled * border).sum(axis=0)
        own = jnp.where(plan.columns >= 0, own, 0)
        pulled += 2 * jnp.einsum("cs,csb->bs", own, take(across, jnp.maximum(plan.columns, 0)))
        products = take(own.ravel(), plan.lefts) * take(own.ravel(), plan.rights)
        products *= take(covariance.values, plan.slots) * jnp.where(plan.slots < size, 1, 2)
        variances = add_up(products, plan.owners, own.shape[1]) + (pulled * border).sum(axis=0)
        return jnp.vstack([own, border]), variances

    def _known(self, point: Any) -> Values:
        program, plan, latent = self.program, self.plan, point[: self.size]
        if plan.basis_columns is not None:
            latent = (take(latent, plan.basis_columns) * plan.basis_weights).sum(axis=0)
        known = (self.settled or {}) | program.given(self.outer, latent, self.data)
        hubs = point[self.size :]
        return known | self._apart(hubs, plan.hubs) if len(hubs) else known

    def _apart(self, flat: Any, values: Sequence[int]) -> Values:
        parts = jnp.split(flat, np.cumsum([*map(self.program.size, values)])[:-1])
        shaped = map(jnp.reshape, parts, map(self.program.shape, values))
        return dict(zip(values, shaped, strict=True))

    def _results(self, point: Any, wanted: Sequence[int], held: Collection[int] = ()) -> Any:
        values = self.program.run(self._known(point), wanted, held)
        parts = [jnp.ravel(values[value]).astype(float) for value in wanted]
        return jnp.concatenate([jnp.zeros(0), *parts])

    def _sparse_part(self, plan: Assembly, extended: Any, cautious: Any) -> Any:
        program, total = self.program, self.program.outputs[0]
        values = program.run(self._known(extended), [total])
        # What follows the predictors is computed again from them. The rest stays as it is.
        stale = set(plan.later)
        for step in program.behind([total]):
            if not stale.isdisjoint(step.inputs):
                stale.update(step.outputs)
        fixed = {value: found for value, found in values.items() if value not in stale}

        def of_predictors(flat: Any) -> Any:
            return program.run(fixed | self._apart(flat, plan.predictors), [total])[total]

        def predictors(at: Any) -> Any:
            return self._results(at, plan.predictors)

        flat = predictors(extended)
        design = _along(predictors, extended, _seeds(plan.linear, len(extended))).ravel()
        passes = _along(jax.grad(of_predictors), flat, _seeds(plan.curved, len(flat)))
        curvatures = -take(passes.ravel(), plan.curvatures)
        if cautious is not None:
            own = plan.curved_rows == plan.curved_columns
            sums = add_up(jnp.abs(curvatures), plan.curved_rows, len(flat))
            curvatures = jnp.where(cautious & own, take(sums, plan.curved_rows), curvatures)
        # XLA would compute each entry again for every product that reads it.
        design, curvatures = jax.lax.optimization_barrier((design, curvatures))
        products = take(design, plan.lefts) * take(curvatures, plan.middles)
        products *= take(design, plan.rights)
        return add_up(products, plan.slots, len(self.plan.arrow.rows))


def _seeds(passes: Passes, size: int) -> Any:
    moved = passes.colours == jnp.arange(passes.count)[:, None]
    return jnp.pad(moved.astype(float), ((0, 0), (0, size - moved.shape[1])))


def _along(function: Callable[[Any], Any], point: Any, directions: Any) -> Any:
    return jax.vmap(lambda direction: jax.jvp(function, [point], [direction])[1])(directions)
