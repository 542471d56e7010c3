"""Smolyak's sparse combination of Gauss-Hermite rules, for the standard normal weight.

With Q_l the rule of 2 l + 1 nodes and D_l = Q_l - Q_(l-1), the rule of level L is the sum of
D_l1 x ... x D_ld over l1 + ... + ld <= L. It is exact to total degree 2 L + 1.
"""

import math
from collections.abc import Iterator
from functools import reduce
from itertools import combinations, product

import numpy as np
import scipy

from bayesbench.numerics import Array
from bayesbench.numerics.product import batches

# The levels of a point's coordinates that are not zero. Points that share them form a block.
type Levels = tuple[int, ...]


def _orders(nodes: int) -> list[int]:
    return [*range(1, nodes, 2), nodes]


def size(nodes: int, dim: int) -> int:
    """The number of points, counted without making them."""
    off_centre = [order - order % 2 for order in _orders(nodes)]
    total, ways = 0, np.array([1], object)
    for moved in range(len(off_centre)):
        total += math.comb(dim, moved) * ways.sum()
        ways = np.convolve(ways, np.array(off_centre, object))[: len(off_centre)]
    return int(total)


def _blocks(budget: int, most: int) -> Iterator[Levels]:
    """Every tuple of at most `most` positive levels that sum to at most `budget`."""
    yield ()
    for first in range(1, budget + 1) if most else ():
        for rest in _blocks(budget - first, most - 1):
            yield (first, *rest)


class SparseRule:
    """The rule whose finest axis has `nodes` nodes. Each point appears once."""

    def __init__(self, nodes: int, dim: int) -> None:
        self.dim, self.depth = dim, len(_orders(nodes))
        self._roots, self._masses, self._central = [], [], []
        for order in _orders(nodes):
            roots, masses = scipy.special.roots_hermitenorm(order)
            moved, masses = np.arange(order) != (order - 1) / 2, masses / masses.sum()
            self._roots.append(roots[moved])
            self._masses.append(masses[moved])
            self._central.append(masses[~moved].sum())
        self._blocks = list(_blocks(self.depth - 1, dim))
        self._axes = [
            np.array(list(combinations(range(dim), moved)), int)
            for moved in range(min(self.depth, dim + 1))
        ]

    def points(self) -> scipy.sparse.csr_array:
        parts = []
        for levels in self._blocks:
            axes = self._axes[len(levels)]
            values = np.array(list(product(*(self._roots[level] for level in levels))))
            count = len(axes) * len(values)
            entries = np.tile(values.ravel(), len(axes)), np.repeat(axes, len(values), 0).ravel()
            starts = np.arange(count + 1) * len(levels)
            parts.append(scipy.sparse.csr_array((*entries, starts), shape=(count, self.dim)))
        return scipy.sparse.vstack(parts, format="csr")

    def weights(self, level: int) -> Array:
        """The signed weights, on the same points, of this rule or of a lower one."""
        parts = []
        for levels in self._blocks:
            at_centre = [np.diff(self._central, prepend=0)] * (self.dim - len(levels))
            masses = reduce(np.multiply.outer, (self._masses[own] for own in levels), np.ones(1))
            coefficient = self._coefficients(levels, at_centre)[level]
            parts.append(coefficient * np.tile(masses.ravel(), len(self._axes[len(levels)])))
        return np.concatenate(parts)

    def _coefficients(self, levels: Levels, differences: list[Array]) -> Array:
        """A block's sum of products of differences, for the rule of each level.

        A node off the centre is added at its own level and taken away at the next.
        """
        series = np.eye(self.depth)[sum(levels)]
        for factor in [np.array([1, -1])] * len(levels) + differences:
            series = np.convolve(series, factor)[: self.depth]
        return np.cumsum(series)

    def interpolate(self, values: Array, places: Array) -> Array:
        """At `places`, the same combination of the polynomials through `values` at the points."""
        surpluses = self._surpluses(values)
        result = np.full(len(places), surpluses.pop(())[0])
        # The last axis of each block is summed by a matrix product, which is most of the work.
        matrices = {}
        for levels, block in surpluses.items():
            axes = self._axes[len(levels)]
            matrix = np.zeros((len(self._axes[len(levels) - 1]), self.dim, *block.shape[1:]))
            matrix[self._rank(axes[:, :-1]), axes[:, -1]] = block
            matrix = np.moveaxis(matrix, 1, -2).reshape(-1, self.dim * block.shape[-1])
            matrices[levels] = matrix * self._coefficients(levels, [])[-1]
        widest = max((len(matrix) for matrix in matrices.values()), default=1)
        for rows in batches(len(places), int(np.clip(2**20 // widest, 16, 1024))):
            bases = [_lagrange(roots, places[rows].T) for roots in self._roots]
            count = len(places[rows])
            for (*first, last), matrix in matrices.items():
                axes = self._axes[len(first)]
                left = np.ones((len(axes), 1, count))
                for level, own in zip(first, axes.T, strict=True):
                    left = (left[:, :, None] * bases[level][own, None]).reshape(
                        len(axes), -1, count
                    )
                summed = matrix.T @ left.reshape(-1, count)
                result[rows] += np.einsum("im,im->m", summed, bases[last].reshape(-1, count))
        return result

    def _surpluses(self, values: Array) -> dict[Levels, Array]:
        """For each block, the part of `values` that vanishes when any of its coordinates does."""
        blocks, start = {}, 0
        for levels in self._blocks:
            shape = (len(self._axes[len(levels)]), *(len(self._roots[level]) for level in levels))
            blocks[levels] = values[start : start + math.prod(shape)].reshape(shape)
            start += math.prod(shape)
        surpluses = {}
        for levels, block in blocks.items():
            surpluses[levels] = np.zeros(block.shape)
            for kept in product((True, False), repeat=len(levels)):
                own = np.flatnonzero(kept)
                rows = self._rank(self._axes[len(levels)][:, own])
                part = blocks[tuple(levels[i] for i in own)][rows]
                spread = np.where([True, *kept], block.shape, 1)
                surpluses[levels] += (-1) ** kept.count(False) * part.reshape(spread)
        return surpluses

    def _rank(self, axes: Array) -> Array:
        """The place of each row among all the combinations of as many axes."""
        powers = self.dim ** np.arange(axes.shape[1])[::-1]
        return np.searchsorted(self._axes[axes.shape[1]] @ powers, axes @ powers)


def _lagrange(roots: Array, places: Array) -> Array:
    """Polynomials, along a new middle axis, that are 1 at one root and 0 at the others and 0."""
    table = places[:, None] / roots[:, None]
    for index, root in enumerate(roots):
        others = np.arange(len(roots)) != index
        table[:, others] *= (places[:, None] - root) / (roots[others, None] - root)
    return table
