"""What is compiled for a field. Each function takes one outer point, and the data last."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.flatten_util import ravel_pytree

from bayesbench.nested import block_newton
from bayesbench.nested.field.program import LATENT, Program
from bayesbench.nested.field.sparsity import Sparsity
from bayesbench.nested.field.traced import TracedField
from bayesbench.nested.sparse.arrow import Arrow, Factor, Matrix

# Below the floor, a search may stop when what is left to gain is this share of the depth.
SHARE_OF_DEPTH = 1 / 16
# A marginal variance over the conditional one. Beyond this the factor is mostly rounding error, as
# in a centred hierarchy whose sd is a millionth.
MOST_INFLATION = 1e12


@dataclass(frozen=True)
class FieldKernels:
    """The first of the data is the plan, with the fixed draws behind the stand-in moments.

    A factor travels as one flat vector. Standard points are rows, with an entry for each hub too.
    """

    program: Program
    example: Sparsity

    @cached_property
    def standard_size(self) -> int:
        return self.program.size(LATENT) + sum(map(self.program.size, self.example.hubs))

    @cached_property
    def _shapes(self) -> Factor:
        size, plan = self.standard_size, self.example
        entries = 0 if plan.assembly is None else len(plan.arrow.rows)
        shapes = (
            (entries,),
            (size, size - plan.sparse_size),
            (size, size - self.program.size(LATENT)),
        )
        matrix = Matrix(*(jax.ShapeDtypeStruct(shape, jnp.float64) for shape in shapes))
        return jax.eval_shape(Arrow.factor, plan.arrow, matrix)

    def _blank(self) -> tuple[Any, Any]:
        return ravel_pytree(jax.tree.map(jnp.zeros_like, self._shapes))

    def _open(
        self, outer: Any, flat: Any, data: Sequence[Any]
    ) -> tuple[TracedField, Arrow, Factor]:
        field = TracedField(self.program, data[0][0], outer, data[1:])
        return field, field.plan.arrow, self._blank()[1](flat)

    def _padded(self, vector: Any) -> Any:
        return jnp.pad(
            vector, [(0, self.standard_size - len(vector))] + [(0, 0)] * (vector.ndim - 1)
        )

    def climb(self, outer: Any, start: Any, settings: Any, data: Sequence[Any]) -> list[Any]:
        blank = self._blank()[0]
        field, arrow, _ = self._open(outer, blank, data)
        converged, floor, cautious = settings
        size, constant = field.size, field.size / 2 * np.log(2 * np.pi)
        raises = arrow.cholesky is not None and arrow.cholesky.raises

        def local(points: Any) -> block_newton.Local:
            value, gradient, matrix = field.derivatives(points[0], cautious > 0 if raises else None)
            bends = matrix.diagonal[None, :size]

            def solve(added: Any) -> block_newton.Solved:
                factor = arrow.factor(matrix.plus(self._padded(added[0])))
                slope = arrow.whiten(factor, self._padded(gradient)[:, None])
                step, log_volume = arrow.colour(factor, slope)[:size].T, -factor.log_determinant / 2
                kept = ravel_pytree(factor)[0][None], bends
                return block_newton.Solved(kept, step, jnp.square(slope).sum(0), log_volume[None])

            return block_newton.Local(value[None], gradient[None], bends, jnp.zeros(()), solve)

        def enough(state: block_newton.Climb) -> Any:
            depth = floor - state.height - state.solved.log_volumes[0] - constant
            return converged + jnp.where(state.concave & (depth > 0), SHARE_OF_DEPTH * depth, 0)

        nothing, exact = (blank[None], jnp.zeros((1, size))), converged >= block_newton.QUADRATIC
        end, found = block_newton.ascend(local, start[None], nothing, enough, exact)
        centre = jnp.where(found, (end.best + end.solved.step)[0], start)
        [flat], [bends] = end.solved.factor
        moves = self._moves(outer, flat, data[0][1], data)
        found &= (_mean([*map(jnp.square, moves)]) * bends).max() < MOST_INFLATION
        height = jnp.where(found, end.height, -jnp.inf)
        log_integral = jnp.where(found, height + end.solved.log_volumes[0] + constant, -jnp.inf)
        values = jax.vmap(field.scalars)(centre + jnp.vstack([moves, -moves]))
        offsets = [row - values[0] for row in values]
        mean, square = _mean(offsets), _mean([*map(jnp.square, offsets)])
        means, variances = values[0] + mean, jnp.maximum(square - jnp.square(mean), 0)
        return [centre, flat, height, log_integral, means, variances, bends, end.iterations]

    def _moves(self, outer: Any, flat: Any, standard: Any, data: Sequence[Any]) -> Any:
        field, arrow, factor = self._open(outer, flat, data)
        return arrow.colour(factor, arrow.projected(factor, standard.T))[: field.size].T

    def remainder(
        self, outer: Any, centre: Any, flat: Any, standard: Any, data: Sequence[Any]
    ) -> list[Any]:
        """The log density over a standard normal's, and its gradient."""
        field, arrow, factor = self._open(outer, flat, data)
        points = centre + self._moves(outer, flat, standard, data)
        values, gradients = field.slopes(points)
        squares = jnp.square(standard).sum(1) - jnp.square(standard @ factor.normals).sum(1)
        pulled = arrow.whiten(factor, self._padded(gradients.T))
        return [values + squares / 2, (pulled + arrow.projected(factor, standard.T)).T]

    def scalars(
        self, outer: Any, centre: Any, flat: Any, standard: Any, data: Sequence[Any]
    ) -> list[Any]:
        """The scalars, and the offsets from the mode at which they are taken."""
        moves = self._moves(outer, flat, standard, data)
        return [jax.vmap(self._open(outer, flat, data)[0].scalars)(centre + moves), moves]

    def solved(self, outer: Any, flat: Any, vectors: Any, data: Sequence[Any]) -> list[Any]:
        """The dispersion times each row."""
        field, arrow, factor = self._open(outer, flat, data)
        return [arrow.colour(factor, arrow.whiten(factor, self._padded(vectors.T)))[: field.size].T]

    def expanded(self, outer: Any, mode: Any, flat: Any, data: Sequence[Any]) -> list[Any]:
        """All that needs the selected inverse.

        That is the gradient of Laplace's log integral, the shift from the mode to the mean, and
        the scalars' slopes with the variances that they give.
        """
        field, arrow, factor = self._open(outer, flat, data)
        covariance = arrow.inverse(factor)

        def at(outer: Any) -> TracedField:
            return self._open(outer, flat, data)[0]

        def laplace(outer: Any, point: Any) -> Any:
            value, _, matrix = at(outer).derivatives(point)
            return value - arrow.half_trace(covariance, matrix)

        direct, by_mode = jax.grad(laplace, (0, 1))(outer, mode)
        shift = arrow.whiten(factor, self._padded(by_mode)[:, None])
        move = arrow.colour(factor, shift)[: field.size, 0]
        # By the implicit function theorem, the mode moves by the dispersion times the mixed
        # second derivative.
        through_mode = jax.grad(lambda outer: jax.jvp(at(outer).log_density, [mode], [move])[1])(
            outer
        )
        return [direct + through_mode, move, *field.linearised(mode + move, covariance)]


def _mean(rows: list[Any]) -> Any:
    """XLA's own reduction down a few long rows takes ten times as long."""
    return sum(rows) / len(rows)
