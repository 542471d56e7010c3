"""Compiles a JAX function of one row so that it runs over any number of rows, on every core."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax._src.core import jaxprs_in_params

from bayesbench.core.jax_scope import jax_scope
from bayesbench.numerics import Array
from bayesbench.numerics.sizes import power_of_two

# Doubles in the widest intermediate array of one chunk, and in the buffers of one call.
CHUNK_ELEMENTS, BUFFER_ELEMENTS = 2**16, 2**14
MOST_CHUNK_ROWS, MOST_BUFFER_ROWS, WIDE = 64, 1024, 512
COMPILER_OPTIONS: dict[str, Any] = {
    # XLA stops at 256 bits by default. A processor without wider vectors ignores the preference.
    "xla_cpu_prefer_vector_width": 512,
    # Its library of vector routines repays a call for a product of matrices, but seldom for a sum.
    "xla_cpu_experimental_ynn_fusion_type": "LIBRARY_FUSION_TYPE_INDIVIDUAL_DOT",
    # The default hands even tiny operations to other threads.
    "xla_cpu_scheduler_type": "CPU_SCHEDULER_TYPE_MEMORY_OPTIMIZED",
}


def primitives(traced: Any) -> set[str]:
    inner = (primitives(part) for step in traced.eqns for part in jaxprs_in_params(step.params))
    return {step.primitive.name for step in traced.eqns}.union(*inner)


def is_best_one_by_one(traced: Any, width: int) -> bool:
    """Long arrays fill the processor's vectors by themselves, but the steps of a loop do not."""
    return width >= WIDE and primitives(traced).isdisjoint({"scan", "while"})


@cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(os.cpu_count())


@cache
def _on_device(count: int) -> Any:
    """Sending it there at each call would add a sixth to a short one."""
    return jax.device_put(np.int64(count))


def usable_cores() -> int:
    """Every core, unless a scheduler or the user has set OMP_NUM_THREADS."""
    limit = os.environ.get("OMP_NUM_THREADS", "")
    return (
        int(limit)
        if limit.isdigit() and int(limit)
        else getattr(os, "process_cpu_count", os.cpu_count)() or 1
    )


class Kernel:
    """A function of one row of each input, compiled to run over any number of rows.

    The compiled code takes a buffer of fixed size and loops over as many chunks as are filled,
    so one compilation serves every count, and memory is bounded by the chunk.
    """

    @jax_scope()
    def __init__(
        self,
        function: Callable[..., Any],
        shapes: Sequence[tuple[int, ...]],
        data: Sequence[Any],
        width: int,
    ) -> None:
        rows = [jax.ShapeDtypeStruct(shape, jnp.float64) for shape in shapes]
        function = jax.jit(function)  # so that it is traced once
        traced, self.outputs = jax.make_jaxpr(function, return_shape=True)(*rows, data)
        per_row = sum(array.size for array in (*rows, *self.outputs))
        # Small chunks stay in the cache and waste little on a short batch. Eight fill a vector.
        fitting = CHUNK_ELEMENTS // max(width, per_row)
        if is_best_one_by_one(traced.jaxpr, width):
            fitting = 1
        self.chunk = chunk = power_of_two(max(min(fitting, 8), fitting // 16), 1, MOST_CHUNK_ROWS)
        self.rows = power_of_two(BUFFER_ELEMENTS // per_row, chunk, MOST_BUFFER_ROWS)
        self.width = width

        def over_chunk(inputs: Sequence[Any], data: Sequence[Any]) -> Sequence[Any]:
            if chunk == 1:
                return [out[None] for out in function(*(array[0] for array in inputs), data)]
            return jax.vmap(lambda *row: function(*row, data))(*inputs)

        def over_buffer(buffers: Sequence[Any], chunks: Any, data: Sequence[Any]) -> Any:
            if self.rows == chunk:
                return over_chunk(buffers, data)

            def fill(index: Any, results: list[Any]) -> list[Any]:
                inputs = [jax.lax.dynamic_slice_in_dim(b, index * chunk, chunk) for b in buffers]
                return [
                    jax.lax.dynamic_update_slice_in_dim(result, part, index * chunk, 0)
                    for result, part in zip(results, over_chunk(inputs, data), strict=True)
                ]

            empty = [jnp.zeros((self.rows, *out.shape), out.dtype) for out in self.outputs]
            return jax.lax.fori_loop(0, chunks, fill, empty)

        buffers = [jax.ShapeDtypeStruct((self.rows, *shape), jnp.float64) for shape in shapes]
        lowered = jax.jit(over_buffer).lower(buffers, np.int64(1), data)
        self.compiled = lowered.compile(COMPILER_OPTIONS)

    def __call__(
        self,
        inputs: Sequence[Array],
        data: Sequence[Any],
        between: Callable[[], None] = lambda: None,
    ) -> list[Array]:
        """`between` is called before each of several buffers, and may raise to end the work."""
        count = len(inputs[0])
        # Handing work to a thread costs about as much as a chunk or two.
        threads = usable_cores() if count * self.width > 4 * CHUNK_ELEMENTS else 1
        stride = min(self.rows, self.chunk * max(1, -(-count // (self.chunk * threads))))
        if 0 < count <= stride:
            return [part.copy() for part in self._once(inputs, data)]
        results = [np.empty((count, *out.shape), out.dtype) for out in self.outputs]

        def run(start: int) -> None:
            between()
            parts = self._once([array[start : start + stride] for array in inputs], data)
            for result, part in zip(results, parts, strict=True):
                result[start : start + stride] = part

        starts = range(0, count, stride)
        list(_pool().map(run, starts) if threads > 1 else map(run, starts))
        return results

    def _once(self, inputs: Sequence[Array], data: Sequence[Any]) -> list[Array]:
        """For rows that fit in the buffer. The results are views of JAX's own arrays."""
        filled = len(inputs[0])
        chunks = -(-filled // self.chunk)

        def padded(array: Array) -> Array:
            if filled == self.rows:
                return np.ascontiguousarray(array, float)
            buffer = np.empty((self.rows, *array.shape[1:]))
            buffer[:filled] = array
            if filled % self.chunk:
                buffer[filled : chunks * self.chunk] = array[0]
            return buffer

        with jax_scope():
            parts = self.compiled([*map(padded, inputs)], _on_device(chunks), data)
        return [np.asarray(part)[:filled] for part in parts]
