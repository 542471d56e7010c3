"""Evaluates a model's graphs with JAX, compiled once for any number of points."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import pytensor.tensor as pt

from bayesbench.cache import cache_dir
from bayesbench.numerics import Array
from bayesbench.target.conversions import to_jax
from bayesbench.target.graph import ModelGraph

jax.config.update("jax_enable_x64", True)
# Every result is read at once, so a hand-over to another thread would only add to the wait.
jax.config.update("jax_cpu_enable_async_dispatch", False)
if jax.config.jax_compilation_cache_dir is None:
    jax.config.update("jax_compilation_cache_dir", str(cache_dir() / "jax"))
    jax.config.update("jax_persistent_cache_min_compile_time_secs", 0.05)

# Doubles in the widest intermediate array of one chunk, and in the buffers of one call.
CHUNK_ELEMENTS, BUFFER_ELEMENTS = 2**16, 2**14
MOST_CHUNK_ROWS, MOST_BUFFER_ROWS = 64, 1024


@cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(os.cpu_count())


def _threads() -> int:
    """Every core, unless a scheduler or the user has set OMP_NUM_THREADS."""
    limit = os.environ.get("OMP_NUM_THREADS", "")
    return int(limit) if limit.isdigit() and int(limit) else os.cpu_count() or 1


class Kernel:
    """A function of one row of each input, compiled to run over any number of rows.

    The compiled code takes a buffer of fixed size and loops over as many chunks as are filled,
    so one compilation serves every count, and memory is bounded by the chunk.
    """

    def __init__(
        self,
        function: Callable[..., Any],
        shapes: Sequence[tuple[int, ...]],
        data: Sequence[Any],
        width: int,
    ) -> None:
        rows = [jax.ShapeDtypeStruct(shape, jnp.float64) for shape in shapes]
        function = jax.jit(function)  # so that it is traced once
        self.outputs = jax.eval_shape(function, *rows, data)
        per_row = sum(array.size for array in (*rows, *self.outputs))
        # Small chunks stay in the cache and waste little on a short batch. Eight rows fill a vector.
        fitting = CHUNK_ELEMENTS // max(width, per_row)
        self.chunk = chunk = _power_of_two(max(min(fitting, 8), fitting // 16), MOST_CHUNK_ROWS)
        self.rows = max(chunk, _power_of_two(BUFFER_ELEMENTS // per_row, MOST_BUFFER_ROWS))
        self.width = width

        def over_chunk(inputs: Sequence[Any], data: Sequence[Any]) -> Sequence[Any]:
            if chunk == 1:
                return [out[None] for out in function(*(array[0] for array in inputs), data)]
            return jax.vmap(lambda *row: function(*row, data))(*inputs)

        def over_buffer(buffers: Sequence[Any], chunks: Any, data: Sequence[Any]) -> Any:
            def fill(index: Any, results: list[Any]) -> list[Any]:
                inputs = [jax.lax.dynamic_slice_in_dim(b, index * chunk, chunk) for b in buffers]
                return [
                    jax.lax.dynamic_update_slice_in_dim(result, part, index * chunk, 0)
                    for result, part in zip(results, over_chunk(inputs, data), strict=True)
                ]

            empty = [jnp.zeros((self.rows, *out.shape), out.dtype) for out in self.outputs]
            return jax.lax.fori_loop(0, chunks, fill, empty)

        buffers = [jax.ShapeDtypeStruct((self.rows, *shape), jnp.float64) for shape in shapes]
        self.compiled = jax.jit(over_buffer).lower(buffers, np.int64(1), data).compile()

    def __call__(self, inputs: Sequence[Array], data: Sequence[Any]) -> list[Array]:
        count = len(inputs[0])
        results = [np.empty((count, *out.shape), out.dtype) for out in self.outputs]
        # Handing work to a thread costs about as much as a chunk or two.
        threads = _threads() if count * self.width > 4 * CHUNK_ELEMENTS else 1
        stride = min(self.rows, self.chunk * max(1, -(-count // (self.chunk * threads))))

        def run(start: int) -> None:
            filled = min(stride, count - start)
            chunks = -(-filled // self.chunk)
            buffers = [np.empty((self.rows, *array.shape[1:])) for array in inputs]
            for buffer, array in zip(buffers, inputs, strict=True):
                buffer[:filled] = array[start : start + filled]
                buffer[filled : chunks * self.chunk] = array[start]
            parts = self.compiled(buffers, np.int64(chunks), data)
            for result, part in zip(results, parts, strict=True):
                result[start : start + filled] = np.asarray(part)[:filled]

        starts = range(0, count, stride)
        list(_pool().map(run, starts) if threads > 1 and len(starts) > 1 else map(run, starts))
        return results


def _power_of_two(at_most: int, cap: int) -> int:
    return min(cap, 1 << (max(at_most, 1).bit_length() - 1))


class JaxEngine:
    """`arguments` are the data that may change without compiling again; the rest are frozen."""

    name = "jax"

    def __init__(self, graph: ModelGraph, arguments: Sequence[Any]) -> None:
        self.graph, self.arguments = graph, list(arguments)
        self.frozen = {
            shared: pt.constant(shared.get_value())
            for shared in graph.shared
            if shared not in self.arguments
        }
        self.density = self.function([graph.log_density])
        self.variables = self.function(graph.variables)
        self.point = jax.ShapeDtypeStruct((graph.coordinates.size,), jnp.float64)
        data = self.data()
        self.shapes = [out.shape for out in jax.eval_shape(self.variables, self.point, data)]
        traced = jax.make_jaxpr(self.density)(self.point, data)
        self.width = max(
            [1, *(v.aval.size for step in traced.eqns for v in step.outvars)]  # type: ignore[attr-defined]
        )
        # Some operations compile and have no derivative, which is better found out now.
        jax.eval_shape(self._derivatives, self.point, data)

    def data(self) -> list[Any]:
        return [jnp.array(shared.get_value(borrow=True)) for shared in self.arguments]

    def function(self, outputs: Sequence[Any]) -> Callable[[Any, Sequence[Any]], Any]:
        """Graphs of the value variables, as a JAX function of (point, data)."""
        inputs = [
            pt.tensor(dtype=shared.dtype, shape=shared.get_value(borrow=True).shape)
            for shared in self.arguments
        ]
        stand_ins = dict(zip(self.arguments, inputs, strict=True))
        outputs = self.graph.of_point(outputs, self.frozen | stand_ins)
        flat = to_jax(self.graph.point, inputs, outputs)
        return lambda point, data: [jnp.asarray(out) for out in flat(point, *data)]

    def _derivatives(self, point: Any, data: Sequence[Any]) -> list[Any]:
        def slope(point: Any) -> tuple[Any, tuple[Any, Any]]:
            value, gradient = jax.value_and_grad(lambda x: self.density(x, data)[0])(point)
            return gradient, (value, gradient)

        hessian, (value, gradient) = jax.jacfwd(slope, has_aux=True)(point)
        return [value, gradient, hessian]

    def _kernel(self, function: Callable[..., Any], width: int) -> Kernel:
        return Kernel(function, [self.point.shape], self.data(), width)

    def compile_density(self) -> Kernel:
        return self._kernel(self.density, self.width)

    def compile_derivatives(self) -> Kernel:
        return self._kernel(self._derivatives, CHUNK_ELEMENTS)

    def compile_scalars(self) -> Kernel:
        def scalars(point: Any, data: Sequence[Any]) -> list[Any]:
            parts = [part.ravel().astype(float) for part in self.variables(point, data)]
            return [jnp.concatenate(parts)]

        return self._kernel(scalars, 1)

    def compile_graphs(self, outputs: Sequence[Any]) -> Kernel:
        return self._kernel(self.function(outputs), self.width)
