"""Tabulates every factor of the discrete entries over all its states, in one pass.

Entries that share no factor step through their states together, along one axis. So n independent
labels with k states cost k evaluations of the terms, and not k^n or n k.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from bayesbench.discrete.elimination import Elimination, Entangled, picked, summed_by
from bayesbench.discrete.scopes import Scopes
from bayesbench.numerics import Array


class _Table(NamedTuple):
    """The `places` of a piece whose entries lie along `axes`, summed by their scopes' `marks`."""

    piece: int
    axes: tuple[int, ...]
    places: Array
    marks: Array


def ranks_of(sets: Sequence[tuple[int, ...]], count: int) -> Array:
    """A greedy colouring, in which the entries of each set all differ."""
    earlier: list[set[int]] = [set() for _ in range(count)]
    for scope in sets:
        for place, entry in enumerate(scope):
            earlier[entry].update(scope[:place])
    ranks: list[int] = []
    for others in earlier:
        ranks.append(min(set(range(len(others) + 1)) - {ranks[other] for other in others}))
    return np.array(ranks)


class Enumeration:
    """Raises Entangled if a table would have over `most_cells`.

    Each piece of the log density has its `marks` among `scopes`, and `reads` some variables.
    `entries` gives each variable's entries, in its shape.
    """

    def __init__(
        self,
        scopes: Scopes,
        marks: Sequence[Array],
        reads: Sequence[Sequence[int]],
        entries: Sequence[Array],
        sizes: Array,
        ranks: Array,
        most_cells: int,
    ) -> None:
        kinds, axis_of = np.unique(np.column_stack([ranks, sizes]), axis=0, return_inverse=True)
        self.lengths: list[int] = kinds[:, 1].tolist()
        self.variable_axes = [axis_of[own] for own in entries]
        self.piece_axes = [
            sorted({int(axis) for v in read for axis in np.unique(self.variable_axes[v])})
            for read in reads
        ]
        self.constant = [np.flatnonzero(mark == 0) for mark in marks]
        self.cells, self._tables, factor_scopes = 0, list[_Table](), []
        for piece, mark in enumerate(np.ravel(mark) for mark in marks):
            cells = math.prod(self.lengths[axis] for axis in self.piece_axes[piece]) * mark.size
            if cells > most_cells:
                raise Entangled(max((scopes.sets[m] for m in np.unique(mark)), key=len))
            self.cells = max(self.cells, cells)
            alike = defaultdict(list)
            for number in np.unique(mark[mark > 0]):
                scope = sorted(scopes.sets[number], key=axis_of.__getitem__)
                alike[tuple(axis_of[scope].tolist())].append((number, scope))
            for axes, members in alike.items():
                places = np.flatnonzero(np.isin(mark, [number for number, _ in members]))
                self._tables.append(_Table(piece, axes, places, mark[places]))
                factor_scopes.append(np.array([scope for _, scope in members]))
        self.elimination = Elimination(sizes, factor_scopes, most_cells)
        self.cells = max(self.cells, self.elimination.cells)

    def tabulate(self, pieces: Callable[[list[Any]], Sequence[Any]]) -> tuple[list[Any], list[Any]]:
        """The tables, and each piece's constant entries. `pieces` takes each variable's states."""

        def at(*steps: Any) -> list[Any]:
            states = [sum((own == a) * steps[a] for a in np.unique(own)) for own in axes]
            return [jnp.ravel(piece).astype(float) for piece in pieces(states)]

        axes, count, function = self.variable_axes, len(self.lengths), at
        for axis in reversed(range(count)):
            function = jax.vmap(
                function,
                tuple(0 if other == axis else None for other in range(count)),
                [0 if axis in own else None for own in self.piece_axes],
            )
        found = function(*map(jnp.arange, self.lengths))

        def along(piece: int, axes: Sequence[int], places: Array) -> Any:
            index = tuple(slice(None) if axis in axes else 0 for axis in self.piece_axes[piece])
            return picked(found[piece][index], places)

        tables = [summed_by(along(t.piece, t.axes, t.places), t.marks) for t in self._tables]
        constants = [
            along(piece, (), places) if len(places) else jnp.zeros(0)
            for piece, places in enumerate(self.constant)
        ]
        return tables, constants
