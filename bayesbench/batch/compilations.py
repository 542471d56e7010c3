"""Decides which data sets share a compiled model, and keeps the latest few of those."""

from collections import defaultdict
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache

import pymc as pm
from cachetools import LRUCache

from bayesbench.batch.data_sets import DataSet, Template
from bayesbench.batch.padded import Axis, PaddedGraph, Padding, compile_padded
from bayesbench.batch.padding import Unpaddable
from bayesbench.core.context import Context
from bayesbench.core.meter import CompileMeter
from bayesbench.graphs.function import PYTENSOR
from bayesbench.model.compiled import rebound, target_of
from bayesbench.model.frozen import Frozen, freeze
from bayesbench.model.graph import graph_of
from bayesbench.model.program import Bound
from bayesbench.model.target import Target

# Below this, rows cost less than the calls that carry them.
LEAST_CAPACITY = 128
MOST_KEPT = 8

type Groups = tuple[tuple[Axis, ...], ...]


@dataclass(frozen=True)
class Bucket:
    """The data sets of one compiled model. `lengths` are of the axes that are not padded."""

    padding: Padding
    lengths: tuple[tuple[Axis, int], ...]


def buckets_of[K: Hashable](template: Template, sets: Mapping[K, DataSet]) -> dict[K, Bucket]:
    """Rows are padded to a power of two, where that is proved safe and saves a compilation."""
    model = template.model
    changing = tuple(sorted({name for data in sets.values() for name in data}))

    def lengths_of(data: DataSet) -> dict[Axis, int]:
        shapes = {name: data.get(name, template.own[name]).shape for name in changing}
        return {(name, k): length for name in changing for k, length in enumerate(shapes[name])}

    shapes = {key: tuple(lengths_of(data).items()) for key, data in sets.items()}
    distinct = list(dict.fromkeys(shapes.values()))
    varying = {axis for shape in distinct for axis, _ in set(shape) - set(distinct[0])}
    graph = cache(lambda: graph_of(freeze(model)))

    @cache
    def fewest_rows(groups: Groups) -> float:
        padding = Padding(tuple((axes, LEAST_CAPACITY) for axes in groups), changing)
        try:
            with PYTENSOR:
                return PaddedGraph(graph(), padding).fewest_rows
        except Unpaddable:
            return float("inf")

    def bucket_of(lengths: dict[Axis, int]) -> Bucket:
        alike: dict[int, tuple[Axis, ...]] = defaultdict(tuple)
        for axis in sorted(varying):
            alike[lengths[axis]] += (axis,)
        safe = {axes: n for n, axes in alike.items() if n >= fewest_rows((axes,))}
        if safe and min(safe.values()) < fewest_rows(tuple(safe)):
            safe = {}
        capacities = [
            (axes, max(LEAST_CAPACITY, 1 << (n - 1).bit_length())) for axes, n in safe.items()
        ]
        padded = {axis for axes in safe for axis in axes}
        rest = tuple(item for item in lengths.items() if item[0] not in padded)
        return Bucket(Padding(tuple(capacities), changing), rest)

    members = defaultdict(list)
    for shape in distinct:
        members[bucket_of(dict(shape))].append(shape)
    chosen = {
        shape: bucket if len(alike) > 1 else Bucket(replace(bucket.padding, capacities=()), shape)
        for bucket, alike in members.items()
        for shape in alike
    }
    return {key: chosen[shape] for key, shape in shapes.items()}


class Compilations:
    def __init__(self) -> None:
        self._frozen: Frozen | None = None
        self._kept: LRUCache[Bucket, Bound] = LRUCache(MOST_KEPT)
        self._unpaddable: set[Bucket] = set()

    def target_of(
        self, bucket: Bucket, model: pm.Model, context: Context, variables: Sequence[str] | None
    ) -> Target:
        """Where the bucket's code cannot serve, the model is compiled as any other is."""
        if bucket in self._unpaddable:
            return target_of(model, context, variables)
        meter, kept = CompileMeter(), self._kept.get(bucket)
        self._frozen = frozen = freeze(model, self._frozen)
        try:
            bound = (kept and rebound(kept, frozen, meter)) or compile_padded(
                frozen, bucket.padding, meter
            )
        except Unpaddable:
            if not kept:  # and otherwise the fault lies with this data set alone
                self._unpaddable.add(bucket)
            return target_of(model, context, variables)
        self._kept[bucket] = bound
        return Target(model, bound, context, variables, meter)
