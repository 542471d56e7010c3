"""The rows of a batch that are still at work, so that one algorithm runs in NumPy and in JAX.

NumPy picks those rows out. A compiled program has fixed shapes, and carries all rows with a mask.
"""

from collections.abc import Callable
from typing import Any, NamedTuple, Protocol, Self

import numpy as np

from bayesbench.numerics import Array


class Rows(Protocol):
    """Arrays are whole, with every row, or a part, with what `of` gives."""

    def size(self) -> Any: ...

    def of(self, whole: Array) -> Array: ...

    def put(self, whole: Array, part: Array) -> Array:
        """`whole` with this part in it. The old one may not be used again."""

    def where(self, kept: Array, *parts: Array) -> tuple[Self, tuple[Array, ...]]:
        """Fewer rows, and these parts for them."""

    def each(self, function: Callable[..., tuple[Array, ...]], *parts: Array) -> tuple[Array, ...]:
        """A costly function of a batch, which is spared the rows that are not at work."""

    def repeat[T](self, going: Callable[[T], Any], step: Callable[[T], T], state: T) -> T: ...

    def if_any[T](self, step: Callable[[], T], otherwise: T) -> T:
        """`otherwise` is what `step` would give with no rows."""


class PickedRows(NamedTuple):
    numbers: Array

    def size(self) -> int:
        return len(self.numbers)

    def of(self, whole: Array) -> Array:
        return whole[self.numbers]

    def put(self, whole: Array, part: Array) -> Array:
        whole[self.numbers] = part
        return whole

    def where(self, kept: Array, *parts: Array) -> tuple["PickedRows", tuple[Array, ...]]:
        if np.count_nonzero(kept) == len(kept):
            return self, parts
        return PickedRows(self.numbers[kept]), tuple(part[kept] for part in parts)

    def each(self, function: Callable[..., tuple[Array, ...]], *parts: Array) -> tuple[Array, ...]:
        return function(*parts)

    def repeat[T](self, going: Callable[[T], Any], step: Callable[[T], T], state: T) -> T:
        while going(state):
            state = step(state)
        return state

    def if_any[T](self, step: Callable[[], T], otherwise: T) -> T:
        return step() if len(self.numbers) else otherwise
