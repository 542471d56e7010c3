"""A target's log density as a function of outer variables and of latent ones."""

from collections.abc import Callable, Hashable, Sequence
from typing import Any

import jax.numpy as jnp
import numpy as np

from bayesbench.core.errors import NotApplicable
from bayesbench.core.kernel import Kernel
from bayesbench.model.engines.jax_engine import JaxEngine
from bayesbench.model.target import Target
from bayesbench.nested.blocks import Summits
from bayesbench.numerics import Array


class LatentDensity:
    """`latent` holds the places of the latent coordinates in a whole point.

    Subclasses set `data`, which their compiled code takes, and a `key` for all that it depends on.
    """

    data: list[Any]
    key: Hashable

    def __init__(self, target: Target, outer: Array, latent: Array) -> None:
        engine = target.compiled.engine
        if not isinstance(engine, JaxEngine):
            raise NotApplicable("`nested` needs a model that JAX can differentiate.")
        self.target, self.engine, self.latent = target, engine, latent
        self._density = target.part("row by row", engine.row_by_row)
        self.outer_size = len(outer)
        self._order = np.argsort(np.concatenate([outer, latent.ravel()]))

    def summits(self, outer: Array, starts: Array, converged: float, floor: float) -> Summits:
        """Newton's method from `starts`, until within a squared distance `converged` of the top.

        Where Laplace's log integral is far below `floor`, it may stop sooner.
        """
        raise NotImplementedError

    def outer_gradients(self, summits: Any) -> Array:
        """Of the log of Laplace's integral over the latent variables."""
        raise NotImplementedError

    def part_of(self, points: Array) -> Array:
        """The latent coordinates of whole points."""
        return points[:, self.latent]

    def join(self, outer: Array, latent: Array) -> Array:
        """Whole points, from one outer point and any number of latent ones."""
        flat = latent.reshape(-1, self.latent.size)
        return np.hstack([np.tile(outer, (len(flat), 1)), flat])[:, self._order]

    def outer_scalars(self, outer: Array, columns: Array) -> Array:
        """Scalars that depend on no latent variable, at no cost for those that do."""

        def _outer_scalars(outer: Any, data: Sequence[Any]) -> list[Any]:
            whole = self._whole(outer, jnp.zeros(self.latent.shape))
            variables = self.engine.variables(whole, data[1:])
            parts = zip(variables, self.target.layout.slices.values(), strict=True)
            chosen = [value.ravel().astype(float) for value, part in parts if columns[part].all()]
            return [jnp.concatenate(chosen)]

        return self._run(_outer_scalars, 1, outer)[0]

    def _run(self, function: Callable[..., Any], width: int, *inputs: Array) -> list[Array]:
        shapes = [array.shape[1:] for array in inputs]
        kernel = self.target.part(
            (function.__name__, self.key), lambda: Kernel(function, shapes, self.data, width)
        )
        return kernel(inputs, self.data)

    def _whole(self, outer: Any, latent: Any) -> Any:
        """Traced by JAX. Slices are much faster than a gather, above all in the gradient."""
        point = jnp.concatenate([outer, latent.ravel()])
        ends = (np.diff(self._order) != 1) | (self._order[1:] == self.outer_size)
        runs = np.split(self._order, np.flatnonzero(ends) + 1)
        if len(runs) > 2 * len(self.target.coordinates.shapes):
            return point[self._order]
        return jnp.concatenate([point[run[0] : run[-1] + 1] for run in runs])
