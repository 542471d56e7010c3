"""One compiled form of a model for data of many lengths.

The model keeps its true data. Only the compiled graphs see padded copies, and for each new set of
data their log density is compared with PyMC's own on the true ones.
"""

from collections.abc import Mapping
from copy import copy
from dataclasses import dataclass
from typing import Any, NoReturn

import numpy as np
import pymc as pm
import pytensor
from pytensor.graph.traversal import ancestors

from bayesbench.batch.padding import Axes, Padder, Rows, Unpaddable
from bayesbench.core.layout import Layout
from bayesbench.graphs.rewriting import flattened, plain
from bayesbench.model.compiled import CompiledModel
from bayesbench.model.graph import ModelGraph
from bayesbench.model.jax_engine import JaxEngine

# The name of a pm.Data, and one of its axes.
type Axis = tuple[str, int]


@dataclass(frozen=True)
class Padding:
    """Each group of axes, which have one length, with the length that they are padded to.

    `changing` names the data that may change. Integers and masks among them become arguments.
    """

    capacities: tuple[tuple[tuple[Axis, ...], int], ...]
    changing: tuple[str, ...]


class NeedsOwnShape(BaseException):
    """Ends a fit that would see spare rows. A method's `except Exception` must not swallow it."""


class PaddedGraph:
    """Raises Unpaddable unless `graph` is proved to keep its values."""

    def __init__(self, model: pm.Model, original: ModelGraph, padding: Padding) -> None:
        if original.discrete:
            raise Unpaddable("The sums over discrete variables are planned for one set of data.")
        self.counts = pytensor.shared(np.ones(len(padding.capacities), np.int64), "rows")
        self._leaders = [(model[axes[0][0]], axes[0][1]) for axes, _ in padding.capacities]
        self._rows = [Rows(self.counts[k], size) for k, (_, size) in enumerate(padding.capacities)]
        pairs = zip(padding.capacities, self._rows, strict=True)
        rows_of = {axis: rows for (axes, _), rows in pairs for axis in axes}
        self.copies: dict[Any, tuple[Any, Axes]] = {}
        given, lengths = {}, {}
        for name in padding.changing:
            data = model[name]
            axes = tuple(rows_of.get((name, axis)) for axis in range(data.ndim))
            if any(axes) or data.dtype == "bool" or (not data.ndim and "int" in data.dtype):
                given[data] = self._copy_of(data, axes)
            for dim, rows in zip(model.named_vars_to_dims.get(name, ()), axes, strict=False):
                if rows and dim:
                    given[model.dim_lengths[dim]], lengths[rows.count] = rows.count, rows
        marked = {given[data]: axes for data, (_, axes) in self.copies.items() if any(axes)}
        self._padder = Padder(marked, lengths)
        self.graph = self._rewritten(original, given)

    def _copy_of(self, data: Any, axes: Axes) -> Any:
        """A numeric array, since the engine would freeze a mask or a single integer."""
        dtype = "int8" if data.dtype == "bool" else data.dtype
        array = pytensor.shared(np.zeros((1,) * max(data.ndim, 1), dtype), data.name)
        self.copies[data] = array, axes
        return (array if data.ndim else array[0]).astype(data.dtype)

    def _rewritten(self, original: ModelGraph, given: Mapping[Any, Any]) -> ModelGraph:
        outputs, count = [*original.terms, *original.variables], len(original.terms)
        touched = [
            k for k, out in enumerate(outputs) if not given.keys().isdisjoint(ancestors([out]))
        ]
        new = self._padder.rewrite(plain([outputs[k] for k in touched]), given)
        for k, output in zip(touched, new, strict=True):
            outputs[k] = self._padder.masked(output) if k < count else output
        graph = copy(original)
        graph.terms, graph.variables = outputs[:count], outputs[count:]
        graph.log_density = sum(term.sum() for term in graph.terms)
        graph.scalars = flattened(graph.variables)
        self.arrays = [self.counts, *(array for array, _ in self.copies.values())]
        graph.shared = [*(data for data in original.shared if data not in given), *self.arrays]
        return graph

    def read_data(self) -> None:
        counts = [data.get_value(borrow=True).shape[axis] for data, axis in self._leaders]
        self.counts.set_value(np.array(counts, np.int64))
        for data, (array, axes) in self.copies.items():
            value = np.atleast_1d(data.get_value(borrow=True)).astype(array.dtype)
            for axis, rows in enumerate(axes):
                if rows:
                    value = value.take(np.arange(rows.capacity), axis, mode="clip")
            array.set_value(value, borrow=True)

    @property
    def fewest_rows(self) -> int:
        return self._padder.fewest

    def has_rows(self, variable: Any) -> bool:
        return any(self._padder.axes_of(variable))

    def real_shape(self, variable: Any, padded: tuple[int, ...]) -> tuple[int, ...]:
        counts = dict(
            zip((rows.count for rows in self._rows), self.counts.get_value(), strict=True)
        )
        return tuple(
            int(counts[rows.count]) - rows.lost if rows else length
            for rows, length in zip(self._padder.axes_of(variable), padded, strict=True)
        )


class PaddedModel(CompiledModel):
    """Raises Unpaddable if the compiled code could not take other data as arguments."""

    def __init__(self, model: pm.Model, padding: Padding) -> None:
        self._padding = padding
        super().__init__(model)
        if self.engine_note or not self.engine.frozen.keys().isdisjoint(self._padded.arrays):
            raise Unpaddable(self.engine_note)
        if isinstance(self.engine, JaxEngine) and any(
            map(self._padded.has_rows, self.graph.variables)
        ):
            # A target picks the real scalars out. Code that is traced from the engine would not.
            self.engine.variables = _refuse

    def _as_compiled(self, model: pm.Model, graph: ModelGraph) -> ModelGraph:
        self._padded = PaddedGraph(model, graph, self._padding)
        self._padded.read_data()
        return self._padded.graph

    def still_describes(self, model: pm.Model) -> bool:
        self._padded.read_data()
        start, coordinates = self.graph.initial_values(0), self.graph.coordinates
        return super().still_describes(model) and all(
            start[value].shape == coordinates.shapes[name]
            for name, value in self.graph.value_names.items()
        )

    def refresh(self, model: pm.Model) -> bool:
        self._coords = dict(model.coords)
        self.layout = self._layout(model)
        return super().refresh(model)

    def _layout(self, model: pm.Model) -> Layout:
        """Of the real entries alone, whose places among the padded ones are `columns`."""
        whole = super()._layout(model)
        shapes = {
            name: self._padded.real_shape(variable, shape)
            for (name, shape), variable in zip(
                whole.shapes.items(), self.graph.variables, strict=True
            )
        }
        self.columns = slice(None)
        if shapes != whole.shapes:
            real = [whole.columns(name)[tuple(map(slice, shapes[name]))] for name in shapes]
            self.columns = np.concatenate([columns.ravel() for columns in real])
        return Layout(shapes, whole.dims, whole.coords)


def _refuse(*_: Any) -> NoReturn:
    raise NeedsOwnShape
