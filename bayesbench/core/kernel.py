"""Compiles a JAX function of one row so that it runs over any number of rows, on every core."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from bayesbench.core.jax_scope import jax_scope
from bayesbench.numerics import Array
from bayesbench.numerics.sizes import power_of_two

# Doubles in the widest intermediate array of one chunk, and in the buffers of one call.
CHUNK_ELEMENTS, BUFFER_ELEMENTS = 2**16, 2**14
MOST_CHUNK_ROWS, MOST_BUFFER_ROWS = 64, 1024
# XLA stops at 256 bits by default. A processor without wider vectors ignores the preference.
COMPILER_OPTIONS: dict[str, Any] = {"xla_cpu_prefer_vector_width": 512}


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
        self.outputs = jax.eval_shape(function, *rows, data)
        per_row = sum(array.size for array in (*rows, *self.outputs))
        # Small chunks stay in the cache and waste little on a short batch. Eight fill a vector.
        fitting = CHUNK_ELEMENTS // max(width, per_row)
        self.chunk = chunk = power_of_two(max(min(fitting, 8), fitting // 16), 1, MOST_CHUNK_ROWS)
        self.rows = power_of_two(BUFFER_ELEMENTS // per_row, chunk, MOST_BUFFER_ROWS)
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
        lowered = jax.jit(over_buffer).lower(buffers, np.int64(1), data)
        self.compiled = lowered.compile(COMPILER_OPTIONS)

    def __call__(self, inputs: Sequence[Array], data: Sequence[Any]) -> list[Array]:
        count = len(inputs[0])
        # Handing work to a thread costs about as much as a chunk or two.
        threads = usable_cores() if count * self.width > 4 * CHUNK_ELEMENTS else 1
        stride = min(self.rows, self.chunk * max(1, -(-count // (self.chunk * threads))))
        if 0 < count <= stride:
            return [part.copy() for part in self._once(inputs, data)]
        results = [np.empty((count, *out.shape), out.dtype) for out in self.outputs]

        def run(start: int) -> None:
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
        buffers = [np.empty((self.rows, *array.shape[1:])) for array in inputs]
        for buffer, array in zip(buffers, inputs, strict=True):
            buffer[:filled] = array
            if filled % self.chunk:
                buffer[filled : chunks * self.chunk] = array[0]
        with jax_scope():
            parts = self.compiled(buffers, _on_device(chunks), data)
        return [np.asarray(part)[:filled] for part in parts]
