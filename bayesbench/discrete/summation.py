"""The terms of a log density, with its discrete variables summed out."""

from collections.abc import Callable, Mapping, Sequence
from functools import cache, cached_property, partial
from typing import Any

import jax.numpy as jnp
import numpy as np
import scipy
from pytensor.graph.traversal import ancestors

from bayesbench.core.errors import Unsupported
from bayesbench.discrete import families, pieces
from bayesbench.discrete.elimination import Entangled
from bayesbench.discrete.enumeration import Enumeration, ranks_of
from bayesbench.discrete.variables import Variables
from bayesbench.discrete.windows import Ladder, Reach, Window, reach_to, window_between
from bayesbench.graphs.conversions import has_cut
from bayesbench.graphs.rewriting import as_tensor, following, plain
from bayesbench.graphs.traced import Traced
from bayesbench.numerics import Array

# Joint states times entries, in the largest table behind one evaluation of the density.
MOST_CELLS = 2**23
# A first window takes in the prior's range too, while its table stays this small.
CHEAP_CELLS = 2**14


class Summation:
    """`terms` takes the place of the terms given, and ends with the log sums. Each of those is of
    one set of entries that is independent of the rest, so a hierarchical model keeps its groups.
    """

    def __init__(
        self,
        variables: Variables,
        terms: Sequence[Any],
        names: Sequence[str],
        reaches: Mapping[str, Reach],
    ) -> None:
        self.variables, self._names = variables, names
        self._inputs = variables.inputs[: len(variables.summed)]
        self._entries = variables.entries[: len(variables.summed)]
        moving = following(self._inputs, terms)
        owned = [(k, p) for k, t in enumerate(terms) if t in moving for p in self._pieces_of(t)]
        self._owners = [place for place, _ in owned]
        self._pieces = pieces.chosen_last(variables.of_point([p for _, p in owned]), self._inputs)
        self._interpreter = variables.interpreter(self._pieces, [names[k] for k in self._owners])
        self._scopes = scopes = variables.scopes(self._interpreter)
        used = np.unique(np.concatenate([mark.ravel() for mark in scopes.marks]))
        self._ranks = ranks_of([scopes.sets[mark] for mark in used], variables.summed_entries)

        self.windows: dict[str, Window] = {}
        for rv, own in zip(variables.summed, self._entries, strict=True):
            lower, upper = families.bounds(rv)
            given = reaches.get(rv.name)
            self.windows[rv.name] = window_between(
                self._extreme(rv.name, lower, np.min),
                self._extreme(rv.name, upper, np.max),
                partial(self._first_reach, own) if given is None else lambda _, known=given: known,
            )
        self.enumeration = self._enumeration()
        self.elimination = self.enumeration.elimination
        self._function = cache(partial(variables.to_jax, self._pieces))
        self.terms = self._summed(terms, [piece for _, piece in owned])
        self.term_names = [*names, names[self._owners[-1]]]

    def _pieces_of(self, term: Any) -> list[Any]:
        bare, walls = pieces.apart_from_checks(plain([term])[0], self._inputs)
        return [*pieces.summands(bare, following(self._inputs, [bare])), *walls]

    def widened(self, names: Sequence[str]) -> dict[str, Reach]:
        return {n: w.widened() if n in names else w.reach for n, w in self.windows.items()}

    def each_entry(self, of: Callable[[Window], Any]) -> Array:
        pairs = zip(self.windows.values(), self._entries, strict=False)
        return np.concatenate([np.broadcast_to(of(w), own.shape).ravel() for w, own in pairs])

    def _extreme(self, name: str, bound: Any, pick: Any) -> Array | None:
        """A bound's extreme over its parent's window. None if more than one entry moves it."""
        if bound is None or isinstance(bound, int):
            return None if bound is None else np.array(bound)
        variables = self.variables
        [graph] = variables.of_point(
            variables.written(variables.graph.model.replace_rvs_by_values([bound]))
        )
        if graph in following([variables.graph.point], [graph]):
            return None
        interpreter = variables.interpreter([graph], [name])
        scopes = variables.scopes(interpreter)
        marks, values = scopes.marks[0], variables.start.copy()
        if len(parents := scopes.alone(marks[marks > 0])) == 0:
            return interpreter(variables.inputs_at(values))[0].astype(int)
        if (parents < 0).any():
            return None
        lower, sizes = (
            self.each_entry(of)[parents] for of in (lambda w: w.lower, lambda w: w.size)
        )
        found = []
        for state in range(sizes.max()):
            values[parents] = lower + np.minimum(state, sizes - 1)
            found += [v for v in interpreter(variables.inputs_at(values)) if v is not None]
        return pick(found, axis=0).astype(int)

    @cached_property
    def _spans(self) -> tuple[Array, Array]:
        variables, scopes, count = self.variables, self._scopes, self.variables.summed_entries
        lengths = [mark.size for mark in scopes.marks]
        sets = [scopes.sets[m] for mark in scopes.marks for m in mark.ravel()]
        entries = np.array([entry for scope in sets for entry in scope], int)
        factors = np.repeat(np.arange(len(sets)), [len(scope) for scope in sets])
        own_term = [self._names.index(rv.name) for rv in variables.summed]
        is_prior = (
            np.repeat(self._owners, lengths)[factors]
            == np.repeat(own_term, [own.size for own in self._entries])[entries]
        )
        holders, own = (
            scipy.sparse.csr_array((weights, (entries, factors)), (count, len(sets)))
            for weights in (np.ones(len(entries)), is_prior * 1.0)
        )

        def inputs_at(values: Array) -> dict[Any, Array]:
            return variables.inputs_at(np.concatenate([values, variables.start[count:]]))

        ladder = Ladder(self._interpreter, inputs_at, lengths, holders, own)
        return ladder.spans(variables.start[:count], self._ranks)

    def _first_reach(self, own: Array, origin: Array) -> Reach:
        needed, by_prior = (reach_to(span[0, own], span[1, own], origin) for span in self._spans)
        cheap = CHEAP_CELLS // max(mark.size for mark in self._scopes.marks)
        if self._ranks.any():  # a table over two windows grows as their product
            cheap = int(cheap**0.5)
        return Reach(*(max(a, min(b, cheap)) for a, b in zip(needed, by_prior, strict=True)))

    def _enumeration(self) -> Enumeration:
        reads = [
            [place for place, given in enumerate(self._inputs) if given in behind]
            for behind in (set(ancestors([piece])) for piece in self._pieces)
        ]
        scopes, sizes = self._scopes, self.each_entry(lambda window: window.size)
        try:
            return Enumeration(
                scopes, scopes.marks, reads, self._entries, sizes, self._ranks, MOST_CELLS
            )
        except Entangled as error:
            raise self._refusal(error.entries, sizes) from None

    def _refusal(self, entries: Sequence[int], sizes: Array) -> Unsupported:
        names = " and ".join(dict.fromkeys(repr(self.variables.layout.name_at(e)) for e in entries))
        limit = f"Summing them out would take over {MOST_CELLS:,} terms at each point."
        if sizes[list(entries)].max() > 100:
            return Unsupported(
                f"The discrete values of {names} are too many. {limit} Give a narrower prior, or "
                "make the variable continuous: a large count can be a pm.Gamma, and a change "
                "point a pm.Uniform inside a steep pm.math.sigmoid."
            )
        return Unsupported(
            f"Too many discrete entries of {names} meet in one term. {limit} Let each observation "
            "depend on a few of them, or use continuous variables, such as a shrinkage prior in "
            "place of indicators. `pm.sample` can take the model as it is."
        )

    def tables(self, point: Any, cut: bool = True) -> tuple[list[Any], list[Any]]:
        """In JAX: the factors' tables, and the entries of each piece that are in none."""
        predicted = [
            self.variables.start[own] for own in self.variables.entries[len(self._inputs) :]
        ]

        def at(states: Sequence[Any]) -> Any:
            values = (w.lower + own for w, own in zip(self.windows.values(), states, strict=True))
            return self._function(cut)(point, *values, *predicted)

        return self.enumeration.tabulate(at)

    def _summed(self, terms: Sequence[Any], graphs: Sequence[Any]) -> list[Any]:
        graph, behind = self.variables.graph, set(ancestors(graphs))
        used = [value in behind for value in graph.value_variables]
        groups = {
            place: [k for k, owner in enumerate(self._owners) if owner == place]
            for place in self._owners
        }

        def function(cut: bool, *values: Any) -> list[Any]:
            given = iter(values)
            parts = [
                jnp.ravel(next(given)) if is_used else jnp.zeros(part.stop - part.start)
                for is_used, part in zip(used, graph.coordinates.slices.values(), strict=True)
            ]
            tables, constants = self.tables(jnp.concatenate(parts), cut)
            rests = [jnp.concatenate([constants[k] for k in own]) for own in groups.values()]
            return [*rests, self.elimination.log_sums(tables)]

        lengths = [sum(len(self.enumeration.constant[k]) for k in own) for own in groups.values()]
        self._make = lambda cut: partial(function, cut)
        operation = Traced(
            self._make,
            [*lengths, self.elimination.components],
            has_cut(graph.point, self._pieces),
        )
        *rests, sums = operation(*(as_tensor(v) for v in graph.value_variables if v in behind))
        replaced = dict(zip(groups, rests, strict=True))
        return [*(replaced.get(place, term) for place, term in enumerate(terms)), sums]
