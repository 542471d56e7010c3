"""One compiled form of a model for data of many lengths.

The model keeps its true data. Only the compiled graphs see padded copies, and for each new set of
data their log density is compared with PyMC's own on the true ones.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NoReturn

import numpy as np
import pytensor
from pytensor.graph.traversal import ancestors

from bayesbench.batch.padding import Axes, Padder, Rows, Unpaddable
from bayesbench.core.meter import CompileMeter
from bayesbench.graphs.function import Data
from bayesbench.graphs.rewriting import plain
from bayesbench.model.compiled import in_jax
from bayesbench.model.engines.jax_engine import JaxEngine
from bayesbench.model.frozen import Frozen
from bayesbench.model.graph import ModelGraph, graph_of
from bayesbench.model.program import Bound, CompiledModel, Parts, compiling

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

    def __init__(self, original: ModelGraph, padding: Padding) -> None:
        model = original.model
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
        return replace(original, terms=outputs[:count], variables=outputs[count:])

    def inputs(self, data: Data) -> Data:
        """The data, with their padded copies and the counts of real rows."""
        counts = [data[shared].shape[axis] for shared, axis in self._leaders]
        inputs = {**data, self.counts: np.array(counts, np.int64)}
        for shared, (array, axes) in self.copies.items():
            value = np.atleast_1d(data[shared]).astype(array.dtype)
            for axis, rows in enumerate(axes):
                if rows:
                    value = value.take(np.arange(rows.capacity), axis, mode="clip")
            inputs[array] = value
        return inputs

    @property
    def fewest_rows(self) -> int:
        return self._padder.fewest

    def has_rows(self, variable: Any) -> bool:
        return any(self._padder.axes_of(variable))

    def real_shape(self, variable: Any, padded: tuple[int, ...], inputs: Data) -> tuple[int, ...]:
        counts = dict(zip((rows.count for rows in self._rows), inputs[self.counts], strict=True))
        return tuple(
            int(counts[rows.count]) - rows.lost if rows else length
            for rows, length in zip(self._padder.axes_of(variable), padded, strict=True)
        )


@dataclass(frozen=True, eq=False)
class PaddedModel(CompiledModel):
    padded: PaddedGraph = field(kw_only=True)

    def inputs(self, data: Data) -> Data:
        return self.padded.inputs(data)

    def shapes(self, inputs: Data) -> Sequence[tuple[int, ...]]:
        pairs = zip(self.graph.variables, self.engine.shapes, strict=True)
        return [self.padded.real_shape(variable, shape, inputs) for variable, shape in pairs]


def compile_padded(frozen: Frozen, padding: Padding, meter: CompileMeter) -> Bound:
    """Raises Unpaddable if the compiled code could not take other data as arguments."""
    before = meter.total
    with compiling(meter):
        original = graph_of(frozen)
        padded = PaddedGraph(original, padding)

    def make(graph: ModelGraph, engine: JaxEngine, parts: Parts, seconds: float) -> PaddedModel:
        if any(map(padded.has_rows, graph.variables)):
            # A target picks the real scalars out. Code that is traced from the engine would not.
            engine = replace(engine, variables=_refuse)
        return PaddedModel(graph, engine, parts, seconds, padded=padded)

    inputs = padded.inputs(frozen.data)
    bound = in_jax(frozen, original, padded.graph, inputs, make, meter, meter.total - before)
    if isinstance(bound, str) or bound.compiled.engine.signature.values.keys() - frozen.data.keys():
        raise Unpaddable
    return bound


def _refuse(*_: Any) -> NoReturn:
    raise NeedsOwnShape
