"""Variable elimination: the log of a sum, over many integers, of a product of small factors.

An integer is an entry, and takes the states 0, 1, ... The factors come in tables. A table has an
axis for each entry of a factor's scope, and a last axis that runs over the factors. Entries that
share no factor are eliminated together, so independent ones take one step, and a chain of n takes
about log2(n).
"""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from bayesbench.numerics import Array

# Each round is compiled apart. A chain that needs more than this from its ends is halved instead.
MOST_ROUNDS_FROM_THE_ENDS = 12


class Entangled(Exception):
    """These entries would have to be summed over too many joint states."""

    def __init__(self, entries: Sequence[int]) -> None:
        self.entries = entries


class _Part(NamedTuple):
    """Some factors of a table, the entry that takes each, and the place of each axis there."""

    table: int
    factors: Array
    takers: Array
    axes: tuple[int, ...]


@dataclass(frozen=True)
class _Step:
    """`shape` has the states of each of `entries`, and then those of each of its `neighbours`."""

    entries: Array
    neighbours: Array
    shape: tuple[int, ...]
    parts: list[_Part]

    @property
    def cells(self) -> int:
        return math.prod(self.shape) * len(self.entries)


class Elimination:
    """`sizes` counts each entry's states, and each of `scopes` is a table's (factors, entries)."""

    def __init__(self, sizes: Array, scopes: Sequence[Array], most_cells: int) -> None:
        self.sizes, self.steps = sizes, list[_Step]()
        for number, steps in enumerate(_rounds(sizes, scopes, 0, most_cells)):
            self.steps += steps
            if number == MOST_ROUNDS_FROM_THE_ENDS:
                self.steps = [s for steps in _rounds(sizes, scopes, 1, most_cells) for s in steps]
                break
        self.cells = max(step.cells for step in self.steps)
        # The sets of entries that are independent of each other.
        self.components = sum(len(step.entries) for step in self.steps if len(step.shape) == 1)

    def _forward(self, tables: Sequence[Any], tilts: Sequence[Any] = ()) -> Iterator[Any]:
        """Each step's joint table and its log sum over the step's entries."""
        tables = list(tables)
        for number, step in enumerate(self.steps):
            joint = jnp.zeros((*step.shape, len(step.entries)))
            for part in step.parts:
                table = summed_by(picked(tables[part.table], part.factors), part.takers)
                table = _spread(table, np.unique(part.takers), len(step.entries))
                table = table.transpose(*np.argsort(part.axes), -1)
                joint += jnp.expand_dims(table, sorted({*range(len(step.shape))} - {*part.axes}))
            if tilts:
                joint += jnp.expand_dims(tilts[number], range(1, len(step.shape)))
            joint = jnp.where(jnp.isfinite(joint), joint, -jnp.inf)
            tables.append(_log_sum(joint))
            yield joint, tables[-1]

    def log_sums(self, tables: Sequence[Any], tilts: Sequence[Any] = ()) -> Any:
        """One for each component. A factor that is not finite counts as zero."""
        return jnp.concatenate([s for _, s in self._forward(tables, tilts) if s.ndim == 1])

    def marginals(self, tables: Sequence[Any]) -> list[tuple[Array, Any]]:
        """Sets of entries, each with their (states, entries) probabilities."""
        tilts = [jnp.zeros((step.shape[0], len(step.entries))) for step in self.steps]
        masses = jax.grad(lambda tilts: self.log_sums(tables, tilts).sum())(tilts)
        return [(step.entries, mass) for step, mass in zip(self.steps, masses, strict=True)]

    def conditionals(self, tables: Sequence[Any]) -> list[Any]:
        """For each step, (entries, *the neighbours' states, states) probabilities."""
        return [
            jnp.exp(joint - jnp.where(jnp.isfinite(total), total, 0)).swapaxes(0, -1)
            for joint, total in self._forward(tables)
        ]


class Backward:
    """Joint draws of all entries, from rows of `conditionals`. `owners` has each draw's row."""

    def __init__(
        self,
        elimination: Elimination,
        conditionals: Sequence[Array],
        owners: Array,
        rng: np.random.Generator,
    ) -> None:
        self.states = np.zeros((len(owners), len(elimination.sizes)), int)
        self._steps = []
        for step, masses in reversed(list(zip(elimination.steps, conditionals, strict=True))):
            count = step.shape[0]
            given = [self.states[:, column] for column in step.neighbours.T]
            places = (owners[:, None], np.arange(len(step.entries)), *given)
            lines = np.ravel_multi_index(places, masses.shape[:-1])
            cdf = np.zeros((masses.size // count, count + 1))
            np.cumsum(masses.reshape(-1, count), axis=1, out=cdf[:, 1:])
            # With each line lifted clear of the last, one search serves all of them.
            stairs = (cdf[:, 1:] + 2 * np.arange(len(cdf))[:, None]).ravel()
            levels = 2 * lines + (1 - rng.random(lines.shape)) * cdf[lines, -1]
            found = np.searchsorted(stairs, levels) - lines * count
            self.states[:, step.entries] = np.clip(found, 0, count - 1)
            self._steps.append((step.entries, masses.reshape(-1, count), cdf, lines))

    def chances(self, first: Array, end: Array) -> Array:
        """(draws, entries): the chance that each entry had of the states first to end - 1."""
        chances = np.empty(self.states.shape)
        for entries, _, cdf, lines in self._steps:
            chances[:, entries] = cdf[lines, end[..., entries]] - cdf[lines, first[..., entries]]
        return chances

    def chances_of(self, states: Array) -> Array:
        """The same of one state each, which loses no digits however small it is."""
        chances = np.empty(self.states.shape)
        for entries, masses, _, lines in self._steps:
            chances[:, entries] = masses[lines, states[..., entries]]
        return chances


def _rounds(
    sizes: Array, scopes: Sequence[Array], slack: int, most_cells: int
) -> Iterator[list[_Step]]:
    """Each round takes entries that share no factor and have the fewest neighbours, to `slack`."""
    size_of, tables = sizes.tolist(), [table.tolist() for table in scopes]
    held: dict[int, set[tuple[int, int]]] = {entry: set() for entry in range(len(sizes))}

    def register(table: int) -> None:
        for factor, scope in enumerate(tables[table]):
            for entry in scope:
                held[entry].add((table, factor))

    for table in range(len(tables)):
        register(table)
    while held:
        near = {
            entry: sorted({other for t, f in factors for other in tables[t][f]} - {entry})
            for entry, factors in held.items()
        }
        fewest, blocked = min(map(len, near.values())), set[int]()
        alike = defaultdict(list)
        for entry in sorted(near, key=lambda entry: len(near[entry])):
            if len(near[entry]) <= fewest + slack and entry not in blocked:
                blocked.update(near[entry])
                alike[tuple(size_of[e] for e in (entry, *near[entry]))].append(entry)
        steps = []
        for shape, entries in alike.items():
            if math.prod(shape) * len(entries) > most_cells:
                raise Entangled([entries[0], *near[entries[0]]])
            taken = defaultdict(list)
            for taker, entry in enumerate(entries):
                order = [entry, *near[entry]]
                for table, factor in sorted(held.pop(entry)):
                    scope = tables[table][factor]
                    taken[table, tuple(map(order.index, scope))].append((factor, taker))
                    for other in set(scope) - {entry}:
                        held[other].remove((table, factor))
            parts = [
                _Part(t, np.array(pairs)[:, 0], np.array(pairs)[:, 1], axes)
                for (t, axes), pairs in taken.items()
            ]
            tables.append([near[entry] for entry in entries])
            register(len(tables) - 1)
            steps.append(_Step(np.array(entries), np.array(tables[-1], int), shape, parts))
        yield steps


def _log_sum(joint: Any) -> Any:
    """Over the first axis. JAX's own has NaN derivatives where every state is impossible."""
    peak = jax.lax.stop_gradient(joint).max(axis=0)
    possible = jnp.isfinite(peak)
    total = jnp.exp(joint - jnp.where(possible, peak, 0)).sum(axis=0)
    return jnp.log(jnp.where(possible, total, 1)) + peak


def picked(table: Any, places: Array) -> Any:
    """Along the last axis. A slice is much faster than a gather, above all in the gradient."""
    stride = int(places[1] - places[0]) if len(places) > 1 else 1
    if stride > 0 and (np.diff(places) == stride).all():
        return jax.lax.slice_in_dim(table, int(places[0]), int(places[-1]) + 1, stride, axis=-1)
    return table[..., places]


def summed_by(table: Any, groups: Array) -> Any:
    """Sums along the last axis, one for each distinct group, in their order."""
    distinct, numbers = np.unique(groups, return_inverse=True)
    count, leading = len(distinct), table.shape[:-1]
    if not len(groups) % count:
        if (numbers.reshape(count, -1) == np.arange(count)[:, None]).all():
            return table.reshape(*leading, count, -1).sum(axis=-1)
        if (numbers.reshape(-1, count) == np.arange(count)).all():
            return table.reshape(*leading, -1, count).sum(axis=-2)
    return jnp.zeros((*leading, count)).at[..., numbers].add(table)


def _spread(table: Any, places: Array, count: int) -> Any:
    if len(places) == count:
        return table
    return jnp.zeros((*table.shape[:-1], count)).at[..., places].set(table)
