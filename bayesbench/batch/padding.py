"""Rewrites graphs of data with n rows as graphs of longer arrays, of which n rows are real.

Spare rows always repeat the last real one. So they are as valid as it is, and leave a maximum or
an `all` as it was. Sums mask them, and a length is read as n. An operation that is not known here
to keep that true is refused if it touches the rows.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import pytensor.tensor as pt
from pytensor import scalar
from pytensor.compile.ops import ViewOp
from pytensor.graph.basic import Constant
from pytensor.raise_op import CheckAndRaise
from pytensor.tensor.basic import Alloc, ARange, Join, MakeVector, ScalarFromTensor
from pytensor.tensor.blockwise import Blockwise
from pytensor.tensor.elemwise import DimShuffle, Elemwise
from pytensor.tensor.exceptions import NotScalarConstantError
from pytensor.tensor.extra_ops import CumOp
from pytensor.tensor.math import All, Dot, Max, Min, Prod, Sum
from pytensor.tensor.math import Any as AnyOf
from pytensor.tensor.shape import Reshape, Shape, Shape_i, SpecifyShape
from pytensor.tensor.subtensor import AdvancedSubtensor, Subtensor, indices_from_subtensor
from pytensor.xtensor.basic import TensorFromXTensor

from bayesbench.graphs.rewriting import rebuilt

# What a spare row must hold in each reduction. None where a repeated row does no harm.
NEUTRAL = {Sum: 0, Prod: 1, Max: None, Min: None, All: None, AnyOf: None}


class Unpaddable(Exception):
    """Spare rows might change the value of a graph."""


@dataclass(frozen=True)
class Rows:
    """An axis of length `capacity`, of which `count` - `lost` entries are real."""

    count: Any
    capacity: int
    lost: int = 0

    @property
    def real(self) -> Any:
        return self.count - self.lost

    def positions(self) -> Any:
        return pt.minimum(pt.arange(self.capacity), self.real - 1)


type Axes = tuple[Rows | None, ...]


class Padder:
    """`axes` says which axes of each array are rows, and `lengths` which integers count rows.

    The rewritten graphs hold for data with at least `fewest` rows.
    """

    def __init__(self, axes: Mapping[Any, Axes], lengths: Mapping[Any, Rows]) -> None:
        self.axes, self.lengths, self.fewest = dict(axes), dict(lengths), 1
        self._entries: dict[Any, list[Any]] = {}
        self._counters: dict[Any, Rows] = {}

    def rewrite(self, outputs: Sequence[Any], given: Mapping[Any, Any]) -> list[Any]:
        """`given` has the padded array for each original one."""
        try:
            return rebuilt(outputs, self._change, given)
        except (TypeError, ValueError, IndexError, NotImplementedError) as error:
            raise Unpaddable(str(error)) from error  # an operation in a form that we do not know

    def axes_of(self, array: Any) -> Axes:
        return self.axes.get(array) or (None,) * getattr(array, "ndim", 0)

    def masked(self, array: Any, neutral: int = 0, among: Sequence[int] | None = None) -> Any:
        for axis, rows in enumerate(self.axes_of(array)):
            if rows and (among is None or axis in among):
                order = ["x"] * axis + [0] + ["x"] * (array.ndim - axis - 1)
                is_real = (pt.arange(rows.capacity) < rows.real).dimshuffle(order)
                array = pt.switch(is_real, array, pt.constant(neutral, dtype=array.dtype))
        return array

    def _change(self, node: Any, inputs: list[Any]) -> list[Any] | None:
        op = node.op
        if isinstance(op, TensorFromXTensor) and not hasattr(inputs[0].type, "dims"):
            return inputs  # the padded copy of data with named dims is a plain array already
        if (length := self._length(op, inputs)) is not None:
            return [length]
        sized = isinstance(op, Alloc | ARange) and any(given in self.lengths for given in inputs)
        if not sized and not any(given in self.axes for given in inputs):
            return None
        rule = next((rule for kind, rule in RULES if isinstance(op, kind)), None)
        if rule is None or len(node.outputs) > 1:
            raise Unpaddable(str(op))
        result, axes = rule(self, op, inputs)
        return [self._marked(result, axes)]

    def _marked(self, array: Any, axes: Sequence[Rows | None]) -> Any:
        if any(axes):
            self.axes[array] = tuple(axes)
        return array

    def _length(self, op: Any, inputs: list[Any]) -> Any:
        """Follows the counts of rows through shapes, and gives each its true value."""
        first: Any = inputs[0] if inputs else None
        if isinstance(op, Shape_i) and first in self.axes:
            return self._extent(first, op.i)
        if isinstance(op, Shape) and first in self.axes:
            return self._vector([self._extent(first, axis) for axis in range(first.ndim)])
        if isinstance(op, MakeVector) and any(given in self.lengths for given in inputs):
            return self._vector(inputs, op.dtype)
        if isinstance(op, Subtensor) and first in self._entries:
            [index] = indices_from_subtensor(inputs[1:], op.idx_list)
            picked = self._entries[first][_fixed(index)]
            return self._vector(picked, first.dtype) if isinstance(picked, list) else picked
        if first not in self.lengths:
            return None
        kind = getattr(op, "scalar_op", None)
        same = isinstance(kind, scalar.Maximum | scalar.Cast) and all(
            self.lengths.get(given) == self.lengths[first] for given in inputs
        )
        if same or isinstance(op, CheckAndRaise | ScalarFromTensor):
            result = op(*inputs)
            if result.dtype in ("int32", "int64"):
                self.lengths[result] = self.lengths[first]
            return result
        return None

    def _extent(self, array: Any, axis: int) -> Any:
        if not (rows := self.axes[array][axis]):
            return Shape_i(axis)(array)
        self.lengths[length := rows.real] = rows
        return length

    def _vector(self, entries: list[Any], dtype: str = "int64") -> Any:
        self._entries[vector := MakeVector(dtype)(*entries)] = entries
        return vector

    def _broadcast(self, arrays: Sequence[Any], cores: Sequence[int] = ()) -> list[Rows | None]:
        """The axes of a result, leaving out so many last ones of each array."""
        met: dict[int, set[Rows | None]] = {}
        for array, core in zip(arrays, cores or [0] * len(arrays), strict=True):
            for axis, rows in enumerate(self.axes_of(array)[: array.ndim - core]):
                there = met.setdefault(axis - array.ndim + core, set())
                if rows or not array.type.broadcastable[axis]:
                    there.add(rows)
        return [_agreed(met[axis]) if met[axis] else None for axis in sorted(met)]

    def _elementwise(self, op: Any, inputs: list[Any]) -> tuple[Any, Any]:
        return op(*inputs), self._broadcast(inputs)

    def _unchanged(self, op: Any, inputs: list[Any]) -> tuple[Any, Any]:
        return op(*inputs), self.axes_of(inputs[0])

    def _shuffled(self, op: Any, inputs: list[Any]) -> tuple[Any, Any]:
        [array], axes = inputs, self.axes[inputs[0]]
        _require(not any(axes[axis] for axis in op.drop))
        result = op(array)
        if array in self._counters:
            self._counters[result] = self._counters[array]
        return result, [None if axis == "x" else axes[axis] for axis in op.new_order]

    def _reshaped(self, op: Any, inputs: list[Any]) -> tuple[Any, Any]:
        """Only a vector that gains axes of length one."""
        flat = op(*inputs).type.broadcastable
        _require(inputs[0].ndim == 1 == flat.count(False) and inputs[0] in self.axes)
        order = ["x" if is_one else 0 for is_one in flat]
        return self._shuffled(DimShuffle(input_ndim=1, new_order=order), inputs[:1])

    def _specified(self, op: Any, inputs: list[Any]) -> tuple[Any, Any]:
        array, *sizes = inputs
        kept = [None if rows else size for rows, size in zip(self.axes[array], sizes, strict=True)]
        return pt.specify_shape(array, kept), self.axes[array]

    def _reduced(self, op: Any, inputs: list[Any]) -> tuple[Any, Any]:
        [array], neutral = inputs, NEUTRAL[next(kind for kind in NEUTRAL if isinstance(op, kind))]
        among = range(array.ndim) if op.axis is None else [axis % array.ndim for axis in op.axis]
        left = [rows for axis, rows in enumerate(self.axes[array]) if axis not in among]
        return op(array if neutral is None else self.masked(array, neutral, among)), left

    def _accumulated(self, op: Any, inputs: list[Any]) -> tuple[Any, Any]:
        axes = self.axes[inputs[0]]
        _require(op.axis is not None)
        result, rows = op(*inputs), axes[op.axis]
        return pt.take(result, rows.positions(), axis=op.axis) if rows else result, axes

    def _product(self, op: Any, inputs: list[Any]) -> tuple[Any, Any]:
        left, right = inputs
        _require(left.ndim == right.ndim > 1)
        before, after = self.axes_of(left), self.axes_of(right)
        _agreed({before[-1], after[-2]})
        result = op(self.masked(left, 0, [left.ndim - 1]), self.masked(right, 0, [right.ndim - 2]))
        return result, [*self._broadcast(inputs, (2, 2)), before[-2], after[-1]]

    def _blockwise(self, op: Any, inputs: list[Any]) -> tuple[Any, Any]:
        if isinstance(op.core_op, Dot):
            return self._product(op, inputs)
        cores = [len(signature) for signature in op.inputs_sig]
        for array, core in zip(inputs, cores, strict=True):
            _require(not any(self.axes_of(array)[array.ndim - core :]))
        return op(*inputs), [*self._broadcast(inputs, cores), *[None] * len(op.outputs_sig[0])]

    def _allocated(self, op: Any, inputs: list[Any]) -> tuple[Any, Any]:
        value, *sizes = inputs
        axes = [self.lengths.get(size) for size in sizes]
        own = zip(self.axes_of(value)[::-1], value.type.broadcastable[::-1], strict=True)
        for (rows, is_one), wanted in zip(own, axes[::-1], strict=False):
            _require(rows == wanted or (is_one and not rows))
        sizes = [rows.capacity if rows else size for rows, size in zip(axes, sizes, strict=True)]
        return pt.alloc(value, *sizes), axes

    def _counted(self, op: Any, inputs: list[Any]) -> tuple[Any, Any]:
        start, stop, step = inputs
        _require(stop in self.lengths and (_fixed(start), _fixed(step)) == (0, 1))
        rows = self.lengths[stop]
        self._counters[result := rows.positions().astype(op.dtype)] = rows
        return result, [rows]

    def _joined(self, op: Any, inputs: list[Any]) -> tuple[Any, Any]:
        # PyTensor has kept the axis in either place.
        axis, arrays = (op.axis, inputs) if hasattr(op, "axis") else (_fixed(inputs[0]), inputs[1:])
        axes = _agreed({self.axes_of(array) for array in arrays})
        _require(not axes[axis])
        return op(*inputs), axes

    def _sliced(self, op: Any, inputs: list[Any]) -> tuple[Any, Any]:
        array, axes = inputs[0], list(self.axes[inputs[0]])
        indices = indices_from_subtensor(inputs[1:], op.idx_list)
        for axis, index in reversed(list(enumerate(indices))):
            if rows := axes[axis]:
                index, axes[axis] = self._within(rows, _fixed(index))
            array = array[(*[slice(None)] * axis, index)]
            if not isinstance(indices[axis], slice):
                del axes[axis]
        return array, axes

    def _within(self, rows: Rows, index: Any) -> tuple[Any, Rows | None]:
        """The index that does to the padded rows what `index` does to the real ones."""
        if not isinstance(index, slice):
            self.fewest = max(self.fewest, rows.lost + (index + 1 if index >= 0 else -index))
            return (index if index >= 0 else rows.real + index), None
        start, stop = index.start or 0, index.stop
        _require(index.step in (None, 1) and start >= 0)
        if stop is not None and stop >= 0:
            self.fewest = max(self.fewest, rows.lost + stop)
            return index, None
        kept = replace(rows, lost=rows.lost + start - (stop or 0))
        self.fewest = max(self.fewest, kept.lost + 1)
        return (index if kept == rows else start + kept.positions()), kept

    def _gathered(self, op: Any, inputs: list[Any]) -> tuple[Any, Any]:
        """Neighbouring arrays of integers, of which only a plain count may index the rows."""
        axes = self.axes_of(inputs[0])
        indices = indices_from_subtensor(inputs[1:], op.idx_list)
        places = [axis for axis, index in enumerate(indices) if not isinstance(index, slice)]
        _require(places == list(range(places[0], places[-1] + 1)))
        for rows, index in zip(axes, indices, strict=False):
            if isinstance(index, slice):
                _require(not rows or index == slice(None))
            else:
                _require("int" in index.dtype and (not rows or self._counters.get(index) == rows))
        picked = self._broadcast([pt.as_tensor(indices[axis]) for axis in places])
        return op(*inputs), [*axes[: places[0]], *picked, *axes[places[-1] + 1 :]]


RULES: tuple[tuple[Any, Callable[..., tuple[Any, Any]]], ...] = (
    (Elemwise, Padder._elementwise),
    ((CheckAndRaise, ViewOp), Padder._unchanged),
    (DimShuffle, Padder._shuffled),
    (Reshape, Padder._reshaped),
    (SpecifyShape, Padder._specified),
    (tuple(NEUTRAL), Padder._reduced),
    (CumOp, Padder._accumulated),
    (Dot, Padder._product),
    (Blockwise, Padder._blockwise),
    (Alloc, Padder._allocated),
    (ARange, Padder._counted),
    (Join, Padder._joined),
    (Subtensor, Padder._sliced),
    (AdvancedSubtensor, Padder._gathered),
)


def _require(condition: bool) -> None:
    if not condition:
        raise Unpaddable


def _agreed[T](choices: set[T]) -> T:
    _require(len(choices) == 1)
    return next(iter(choices))


def _fixed(index: Any) -> Any:
    """An index that no data can change, in Python's own integers."""
    if isinstance(index, slice):
        return slice(_fixed(index.start), _fixed(index.stop), _fixed(index.step))
    if index is None or isinstance(index, Constant):
        return None if index is None else int(index.data)
    try:
        return int(pt.get_scalar_constant_value(pt.as_tensor(index)))
    except NotScalarConstantError:
        raise Unpaddable from None
