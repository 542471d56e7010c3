"""`Rows` within a JAX program."""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp


class MaskedRows(NamedTuple):
    mask: Any

    def size(self) -> Any:
        return self.mask.sum()

    def of(self, whole: Any) -> Any:
        return whole

    def put(self, whole: Any, part: Any) -> Any:
        return jnp.where(self.mask.reshape(-1, *[1] * (whole.ndim - 1)), part, whole)

    def where(self, kept: Any, *parts: Any) -> tuple["MaskedRows", tuple[Any, ...]]:
        return MaskedRows(self.mask & kept), parts

    def each(self, function: Callable[..., tuple[Any, ...]], *parts: Any) -> tuple[Any, ...]:
        """One row at a time, since a few slow climbs often outlast all the others."""
        function = jax.jit(function)  # so that it is traced once
        shapes = jax.eval_shape(function, *(part[:1] for part in parts))

        def fill(state: Any) -> Any:
            waiting, results = state
            row = waiting.argmax()
            found = function(*(part[row][None] for part in parts))
            results = tuple(
                old.at[row].set(new[0]) for old, new in zip(results, found, strict=True)
            )
            return waiting.at[row].set(False), results

        empty = tuple(jnp.zeros((len(self.mask), *out.shape[1:]), out.dtype) for out in shapes)
        return self.repeat(lambda state: state[0].any(), fill, (self.mask, empty))[1]

    def repeat[T](self, going: Callable[[T], Any], step: Callable[[T], T], state: T) -> T:
        return jax.lax.while_loop(going, step, state)

    def if_any[T](self, step: Callable[[], T], otherwise: T) -> T:
        return step()
