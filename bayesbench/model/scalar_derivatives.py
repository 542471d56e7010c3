"""Gradients and Hessians of a target's scalars, a different one at each point."""

from typing import Any

import jax
import numpy as np

from bayesbench.core.kernel import CHUNK_ELEMENTS, Kernel
from bayesbench.model.engines.jax_engine import JaxEngine
from bayesbench.model.target import Target
from bayesbench.numerics import Array
from bayesbench.numerics.differences import Differences


def scalar_derivatives(target: Target, points: Array, columns: Array) -> list[Array]:
    """The value, the gradient and the Hessian of scalar `columns[i]` at `points[i]`."""
    engine = target.compiled.engine
    if isinstance(engine, JaxEngine):
        if not isinstance(target.bound.columns, slice):
            columns = target.bound.columns[columns]
        return target.run("scalar derivatives", lambda: _compile(engine), points, columns)

    count, dim = points.shape
    results = [np.empty(count), np.empty((count, dim)), np.empty((count, dim, dim))]
    for column in np.unique(columns):
        rows = columns == column
        found = Differences()(lambda at, j=column: target.scalars(at)[:, j], points[rows])  # type: ignore[misc]
        for result, part in zip(results, found, strict=True):
            result[rows] = part
    return results


def _compile(engine: JaxEngine) -> Kernel:
    def derivatives(point: Any, column: Any, data: Any) -> list[Any]:
        def scalar(x: Any) -> Any:
            return engine.computed_scalars(x, data)[column.astype(int)]

        return [scalar(point), jax.grad(scalar)(point), jax.hessian(scalar)(point)]

    return Kernel(derivatives, [engine.point.shape, ()], engine.data, CHUNK_ELEMENTS)
