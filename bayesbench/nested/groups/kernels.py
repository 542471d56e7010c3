"""What is compiled for groups. Each function takes one outer point, and the data last."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from bayesbench.nested import newton
from bayesbench.nested.groups.tiny_cholesky import newton_steps
from bayesbench.nested.inner import whole_point
from bayesbench.nested.split import Split

type Function = Callable[[Any, Sequence[Any]], Any]


@dataclass(frozen=True)
class GroupKernels:
    """The first of the data is each term's group, or the number of groups if it has none.

    No term depends on two, so one product of the Hessian with a vector gives a column of every
    group's Hessian at once. A latent point is (groups, size).
    """

    split: Split
    density: Function
    terms: Function
    variables: Function

    def sums(self, outer: Any, latent: Any, data: Sequence[Any]) -> list[Any]:
        terms = self.terms(whole_point(self.split, outer, latent), data[1:])
        # Fused into the sum, the terms would be computed one at a time, without vectors.
        apart = jax.lax.optimization_barrier(jnp.concatenate([term.ravel() for term in terms]))
        return [jax.ops.segment_sum(apart, data[0], len(latent) + 1, mode="promise_in_bounds")]

    def scalars(self, outer: Any, latent: Any, data: Sequence[Any]) -> list[Any]:
        variables = self.variables(whole_point(self.split, outer, latent), data[1:])
        return [jnp.concatenate([part.ravel().astype(float) for part in variables])]

    def climb(
        self, outer: Any, start: Any, pinned: Any, converged: Any, data: Sequence[Any]
    ) -> list[Any]:
        identity = jnp.eye(start.shape[1])

        def total(latent: Any) -> Any:
            return self.density(whole_point(self.split, outer, latent), data[1:])[0]

        def local(latent: Any) -> newton.Local:
            def slope(shift: Any) -> tuple[Any, Any]:
                gradients = jax.grad(total)(latent + shift)
                return gradients, gradients

            hessians, gradients = jax.jacfwd(slope, has_aux=True)(jnp.zeros(start.shape[1]))
            [sums] = self.sums(outer, latent, data)

            def solve(added: Any) -> newton.Solved:
                return newton_steps(added[:, None] * identity - hessians, gradients)

            curvatures = -jnp.diagonal(hessians, axis1=1, axis2=2)
            return newton.Local(sums[:-1], gradients, curvatures, sums[-1], solve)

        blank, exact = jnp.tile(identity, (len(start), 1, 1)), converged >= newton.QUADRATIC
        end, found = newton.ascend(local, start, blank, lambda _: converged, exact, pinned)
        log_volume = end.solved.log_volumes.sum() + start.size / 2 * np.log(2 * np.pi)
        factor = jnp.where(found, end.solved.factor, identity)
        return [
            (end.best + jnp.where(found, end.solved.step, 0)).ravel(),
            factor,
            jnp.square(factor).sum(axis=2).ravel(),
            jnp.where(found, end.height, -jnp.inf),
            jnp.where(found, end.height + log_volume, -jnp.inf),
            end.iterations,
        ]
