"""Product rules: their points, made on demand, and interpolation between them."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import reduce

import numpy as np

from bayesbench.numerics import Array

BATCH = 2**14
# Doubles in a batch of long rows.
BATCH_ELEMENTS = 2**20


@dataclass(frozen=True)
class ProductGrid:
    """Every combination of one node from each axis, last axis fastest, mapped by `place`.

    It slices like an array of points and stores none of them.
    """

    axes: Sequence[Array]
    place: Callable[[Array], Array] = np.asarray

    def __len__(self) -> int:
        return math.prod(self.shape)

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(len(axis) for axis in self.axes)

    def __getitem__(self, rows: slice) -> Array:
        digits = np.unravel_index(np.arange(*rows.indices(len(self))), self.shape)
        columns = [axis[digit] for axis, digit in zip(self.axes, digits, strict=True)]
        return self.place(np.stack(columns, axis=-1))


def batches(size: int, length: int = BATCH) -> Iterator[slice]:
    return (slice(start, start + length) for start in range(0, size, length))


def batches_of(size: int, width: int) -> Iterator[slice]:
    """Of rows that each hold `width` numbers."""
    return batches(size, max(1, BATCH_ELEMENTS // width))


def evaluate(function: Callable[[Array], Array], grid: ProductGrid | Array) -> Array:
    return np.concatenate([function(grid[rows]) for rows in batches(len(grid))])


def log_product_weights(log_weights: Sequence[Array]) -> Array:
    return reduce(np.add.outer, log_weights).ravel()


def row_products(bases: Sequence[Array], rows: int) -> Array:
    """For each row, the products of one entry from each basis, in the grid's order."""
    product = np.ones((rows, 1))
    for basis in bases:
        product = (product[:, :, None] * basis[:, None, :]).reshape(rows, -1)
    return product


def interpolate(values: Array, bases: Sequence[Array]) -> Array:
    """Sum over the grid of values[i, j, ...] bases[0][m, i] bases[1][m, j] ..., for each m."""
    half = len(bases) // 2
    matrix = values.reshape(math.prod(basis.shape[1] for basis in bases[:half]), -1)
    parts = []
    for rows in batches(len(bases[0]), max(1, 2**21 // matrix.shape[1])):
        # The points lie along the last axis, where NumPy's loops are long.
        chosen = [basis[rows].T for basis in bases]
        total = matrix @ reduce(_column_products, chosen[half:])
        for basis in chosen[:half]:
            total = np.einsum("ijm,im->jm", total.reshape(len(basis), -1, basis.shape[1]), basis)
        parts.append(total[0])
    return np.concatenate(parts)


def _column_products(left: Array, right: Array) -> Array:
    return (left[:, None] * right).reshape(-1, left.shape[1])
