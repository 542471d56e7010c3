"""Named arrays laid end to end in one vector, with a label for each scalar."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import product
from typing import Any

import numpy as np

from bayesbench.core.errors import Unsupported, unknown
from bayesbench.numerics import Array


@dataclass(frozen=True)
class Layout:
    """`whole` names the discrete variables, and the integers that are computed from them."""

    shapes: Mapping[str, tuple[int, ...]]
    dims: Mapping[str, Sequence[str | None]] = field(default_factory=dict)
    coords: Mapping[str, Sequence[Any]] = field(default_factory=dict)
    whole: frozenset[str] = frozenset()

    @cached_property
    def slices(self) -> dict[str, slice]:
        slices, start = {}, 0
        for name, shape in self.shapes.items():
            slices[name] = slice(start, start + math.prod(shape))
            start = slices[name].stop
        return slices

    @cached_property
    def size(self) -> int:
        return sum(math.prod(shape) for shape in self.shapes.values())

    @cached_property
    def is_whole(self) -> Array:
        sizes = [math.prod(shape) for shape in self.shapes.values()]
        return np.repeat([name in self.whole for name in self.shapes], sizes)

    @cached_property
    def labels(self) -> list[str]:
        """As ArviZ writes them: "sigma", "p[north]", "chol[1, 0]". A repeat is "p[north #2]"."""
        return [label for name in self.shapes for label in self._labels_of(name)]

    def _labels_of(self, name: str) -> list[str]:
        if not self.shapes[name]:
            return [name]
        labels, seen = [], Counter[str]()
        for entry in product(*self.ticks(name)):
            seen[text := ", ".join(map(str, entry))] += 1
            labels.append(f"{name}[{text} #{seen[text]}]" if seen[text] > 1 else f"{name}[{text}]")
        return labels

    @cached_property
    def _positions(self) -> dict[str, int]:
        return {label: position for position, label in enumerate(self.labels)}

    def ticks(self, name: str) -> list[Sequence[Any]]:
        """The coordinate values along each axis of a variable."""
        dims = [*self.dims.get(name, ()), *[None] * len(self.shapes[name])]
        ticks: list[Sequence[Any]] = []
        for dim, length in zip(dims, self.shapes[name], strict=False):
            values = self.coords.get(dim or "", range(length))
            if len(values) != length:
                raise Unsupported(
                    f"{name!r} has {length} entries along {dim!r}, which has {len(values)} coords."
                )
            ticks.append(values)
        return ticks

    def name_at(self, index: int) -> str:
        return next(name for name, part in self.slices.items() if index < part.stop)

    def columns(self, name: str) -> Array:
        """The positions of a variable, in its own shape, or of one labelled scalar."""
        if name in self.slices:
            part = self.slices[name]
            return np.arange(part.start, part.stop).reshape(self.shapes[name])
        if name in self._positions:
            return np.asarray(self._positions[name])
        raise unknown("variable", name, [*self.slices, *self.labels[:1000]])

    def split(self, rows: Array) -> dict[str, Array]:
        """Vectors along the last axis, as named arrays with the same leading axes."""
        return {
            name: rows[..., part].reshape((*rows.shape[:-1], *self.shapes[name]))
            for name, part in self.slices.items()
        }

    def join(self, variables: Mapping[str, Any], leading: tuple[int, ...] = ()) -> Array:
        """The inverse of `split`. A variable that is not given becomes NaN."""
        rows = np.full((*leading, self.size), np.nan)
        for name, part in self.slices.items():
            if name in variables:
                rows[..., part] = np.reshape(variables[name], (*leading, part.stop - part.start))
        return rows
