"""What is compiled for a field. Each function takes one outer point, and the data last."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.flatten_util import ravel_pytree

from bayesbench.nested import newton
from bayesbench.nested.field.program import LATENT, Program
from bayesbench.nested.field.sparsity import Sparsity
from bayesbench.nested.field.traced import TracedField
from bayesbench.nested.sparse.arrow import Arrow, Factor, Matrix

# Below the floor, a search may stop when what is left to gain is this share of the depth.
SHARE_OF_DEPTH = 1 / 16
# A marginal variance over the conditional one. Beyond this the factor is mostly rounding error, as
# in a centred hierarchy whose sd is a millionth.
MOST_INFLATION = 1e12
# In sds, as a root mean square. A larger shift of the mean shows that its expansion has failed.
LONGEST_SHIFT = 1.0


@dataclass(frozen=True)
class FieldKernels:
    """The first of the data is the plan.

    A factor travels as one flat vector. Standard points are rows, with an entry for each hub too.
    """

    program: Program
    example: Sparsity
    quadratic: bool

    @cached_property
    def standard_size(self) -> int:
        return self.program.size(LATENT) + sum(map(self.program.size, self.example.hubs))

    @cached_property
    def _shapes(self) -> Factor:
        size, plan = self.standard_size, self.example
        entries = 0 if plan.assembly is None else len(plan.arrow.rows)
        ties = size - self.program.size(LATENT)
        shapes = (entries,), (size, size - plan.sparse_size), (size, ties)
        matrix = Matrix(*(jax.ShapeDtypeStruct(shape, jnp.float64) for shape in shapes))
        return jax.eval_shape(Arrow.factor, plan.arrow, matrix)

    def _blank(self) -> tuple[Any, Any]:
        return ravel_pytree(jax.tree.map(jnp.zeros_like, self._shapes))

    def _open(
        self, outer: Any, flat: Any, data: Sequence[Any]
    ) -> tuple[TracedField, Arrow, Factor]:
        field = TracedField(self.program, data[0], outer, data[1:])
        return field, field.plan.arrow, self._blank()[1](flat)

    def _padded(self, vector: Any) -> Any:
        hubs = self.standard_size - len(vector)
        return jnp.pad(vector, [(0, hubs)] + [(0, 0)] * (vector.ndim - 1))

    def climb(
        self, outer: Any, start: Any, pinned: Any, settings: Any, data: Sequence[Any]
    ) -> list[Any]:
        blank = self._blank()[0]
        field, arrow, _ = self._open(outer, blank, data)
        converged, floor, cautious = settings
        size, constant = field.size, field.size / 2 * np.log(2 * np.pi)
        raises = arrow.cholesky is not None and arrow.cholesky.raises

        def local(points: Any) -> newton.Local:
            value, gradient, matrix = field.derivatives(points[0], cautious > 0 if raises else None)
            diagonal = matrix.diagonal[None, :size]

            def solve(added: Any) -> newton.Solved:
                factor = arrow.factor(matrix.plus(self._padded(added[0])))
                slope = arrow.whiten(factor, self._padded(gradient)[:, None])
                step, log_volume = arrow.colour(factor, slope)[:size].T, -factor.log_determinant / 2
                kept = ravel_pytree(factor)[0][None], diagonal
                return newton.Solved(kept, step, jnp.square(slope).sum(0), log_volume[None])

            return newton.Local(value[None], gradient[None], diagonal, jnp.zeros(()), solve)

        def enough(state: newton.Climb) -> Any:
            depth = floor - state.height - state.solved.log_volumes[0] - constant
            deep = state.concave & state.rose & (depth > 0)
            return converged + jnp.where(deep, SHARE_OF_DEPTH * depth, 0)

        nothing, exact = (blank[None], jnp.zeros((1, size))), converged >= newton.QUADRATIC
        given = start[None], nothing, enough, exact, pinned[None], self.quadratic
        end, found = newton.ascend(local, *given)
        [centre] = end.best + jnp.where(found, end.solved.step, 0)
        [flat], [curvatures] = end.solved.factor
        [move] = self._moves(outer, flat, jnp.ones((1, self.standard_size)), data)
        found &= (jnp.square(move) * curvatures).max() < MOST_INFLATION
        height = jnp.where(found, end.height, -jnp.inf)
        log_integral = jnp.where(found, height + end.solved.log_volumes[0] + constant, -jnp.inf)
        return [centre, flat, curvatures, height, log_integral, end.iterations]

    def _moves(self, outer: Any, flat: Any, standard: Any, data: Sequence[Any]) -> Any:
        field, arrow, factor = self._open(outer, flat, data)
        return arrow.colour(factor, arrow.projected(factor, standard.T))[: field.size].T

    def moments(self, outer: Any, mode: Any, flat: Any, data: Sequence[Any]) -> list[Any]:
        """The field's mean to third order, and the scalars there, with their variances and slopes.

        The mean lies one Newton step up Laplace's log integral, as a function of where it is taken.
        """
        field, arrow, factor = self._open(outer, flat, data)
        covariance, mean = arrow.inverse(factor), mode

        def laplace(point: Any) -> Any:
            value, _, matrix = field.derivatives(point)
            return value - arrow.half_trace(covariance, matrix)

        if not self.quadratic:
            shift = arrow.whiten(factor, self._padded(jax.grad(laplace)(mode))[:, None])
            shift /= jnp.maximum(1, jnp.sqrt(jnp.square(shift).mean()) / LONGEST_SHIFT)
            mean += jnp.nan_to_num(arrow.colour(factor, shift)[: field.size, 0])
        slopes, variances = field.linearised(mean, covariance)
        return [mean, field.scalars(mean), jnp.maximum(variances, 0), slopes]

    def remainder(
        self, outer: Any, centre: Any, flat: Any, standard: Any, data: Sequence[Any]
    ) -> list[Any]:
        """The log density over a standard normal's, and its gradient, or zero if there is none."""
        field, arrow, factor = self._open(outer, flat, data)
        values, gradients = field.slopes(centre + self._moves(outer, flat, standard, data))
        pulled = arrow.whiten(factor, self._padded(gradients.T))
        pulled = (pulled + arrow.projected(factor, standard.T)).T
        return [values + _squares(factor, standard) / 2, jnp.where(jnp.isfinite(pulled), pulled, 0)]

    def scalars(
        self, outer: Any, centre: Any, flat: Any, standard: Any, data: Sequence[Any]
    ) -> list[Any]:
        """The scalars, the offsets at which they are taken, and their squared lengths in sds."""
        field, _, factor = self._open(outer, flat, data)
        moves = self._moves(outer, flat, standard, data)
        return [jax.vmap(field.scalars)(centre + moves), moves, _squares(factor, standard)]

    def solved(self, outer: Any, flat: Any, vectors: Any, data: Sequence[Any]) -> list[Any]:
        """The dispersion times each row."""
        field, arrow, factor = self._open(outer, flat, data)
        return [arrow.colour(factor, arrow.whiten(factor, self._padded(vectors.T)))[: field.size].T]


def _squares(factor: Factor, standard: Any) -> Any:
    return jnp.square(standard).sum(1) - jnp.square(standard @ factor.normals).sum(1)
