"""Decides which data sets share a compiled model, and keeps the latest few of those."""

from collections import defaultdict
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, replace
from functools import cache

import pymc as pm

from bayesbench.batch.data_sets import DataSet, Template
from bayesbench.batch.padded import Axis, PaddedGraph, PaddedModel, Padding
from bayesbench.batch.padding import Unpaddable
from bayesbench.model.compiled import serve_with
from bayesbench.model.graph import ModelGraph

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
    graph = cache(lambda: ModelGraph(model))

    @cache
    def fewest_rows(groups: Groups) -> float:
        padding = Padding(tuple((axes, LEAST_CAPACITY) for axes in groups), changing)
        try:
            return PaddedGraph(model, graph(), padding).fewest_rows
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
    def __init__(self, model: pm.Model) -> None:
        self.model = model
        self._kept: dict[Bucket, PaddedModel] = {}
        self._unpaddable: set[Bucket] = set()

    def prepare(self, bucket: Bucket) -> None:
        """Readies the model for a fit to its present data.

        Where the bucket's code cannot serve, the fit compiles the model as it does any other.
        """
        serve_with(self.model, None)
        if bucket in self._unpaddable:
            return
        kept = self._kept.get(bucket)
        if not (kept and kept.still_describes(self.model) and kept.refresh(self.model)):
            try:
                kept = PaddedModel(self.model, bucket.padding)
            except Unpaddable:
                if not kept:  # and otherwise the fault lies with this data set alone
                    self._unpaddable.add(bucket)
                return
        self._kept.pop(bucket, None)
        self._kept[bucket] = kept
        if len(self._kept) > MOST_KEPT:
            del self._kept[next(iter(self._kept))]
        serve_with(self.model, kept)
