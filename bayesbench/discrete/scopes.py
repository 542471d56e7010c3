"""Which entries of the discrete variables each entry of a graph is computed from.

It is read from the operations and not from trials, which would miss a dependence that shows only
in some states. An operation with no rule here is taken to mix everything that it is given.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from pytensor import scalar
from pytensor.compile.ops import DeepCopyOp, ViewOp
from pytensor.raise_op import CheckAndRaise
from pytensor.tensor import basic, extra_ops, subtensor
from pytensor.tensor.blockwise import Blockwise
from pytensor.tensor.elemwise import CAReduce, DimShuffle, Elemwise
from pytensor.tensor.math import Argmax, Dot
from pytensor.tensor.reshape import JoinDims, SplitDims
from pytensor.tensor.shape import Reshape, Shape, Shape_i, SpecifyShape

from bayesbench.core.errors import Unsupported
from bayesbench.graphs.interpreter import Interpreter
from bayesbench.numerics import Array

# No sum over more entries than this is affordable, so a scope keeps only this many.
LARGEST_SCOPE = 32
RESHAPING = (
    *(Reshape, SpecifyShape, JoinDims, SplitDims),
    *(basic.TensorFromScalar, basic.ScalarFromTensor, ViewOp, DeepCopyOp, CheckAndRaise),
)
REARRANGING = (DimShuffle, basic.Split, basic.ExtractDiag, extra_ops.Repeat)
READING = (subtensor.Subtensor, subtensor.AdvancedSubtensor)
WRITING = (subtensor.IncSubtensor, subtensor.AdvancedIncSubtensor)


class Scopes:
    """`marks` has an array for each output, in its shape, of indices into `sets`.

    Entries are numbered through `discrete`, end to end. Mark 0 is the empty set, and the next
    `count` marks say that the output's entry is a mere copy of a discrete one.
    """

    def __init__(
        self, interpreter: Interpreter, values: Mapping[Any, Array], discrete: Sequence[Any]
    ) -> None:
        self._moving, self._marks, self.count = interpreter.moving, {}, 0
        for variable in discrete:
            numbers = 1 + self.count + np.arange(values[variable].size)
            self._marks[variable] = numbers.reshape(values[variable].shape)
            self.count += numbers.size
        alone = [(entry,) for entry in range(self.count)]
        self.sets: list[tuple[int, ...]] = [(), *alone, *alone]
        self._numbers = {scope: number for number, scope in enumerate(self.sets)}
        self.marks = []
        results = interpreter(values, self._watch)
        for name, output, value in zip(
            interpreter.names, interpreter.outputs, results, strict=True
        ):
            if value is None:
                raise Unsupported(
                    f"{name!r} cannot be computed at the initial values of the discrete "
                    "variables. Give them an initval."
                )
            self.marks.append(self._of(output, value))

    def copied(self, marks: Array) -> Array:
        """The entry that each is a copy of, or -1."""
        return np.where(marks <= self.count, marks - 1, -1)

    def alone(self, marks: Array) -> Array:
        """The one entry that each is computed from, or -1."""
        return np.where((marks > 0) & (marks <= 2 * self.count), (marks - 1) % self.count, -1)

    def _of(self, variable: Any, value: Any) -> Array:
        return self._marks.get(variable, np.broadcast_to(0, np.shape(value)))

    def _watch(self, node: Any, inputs: list[Any], outputs: list[Any]) -> None:
        if isinstance(node.op, Shape | Shape_i):
            return
        if not any(variable in self._marks for variable in node.inputs):
            return
        marks = [self._of(*pair) for pair in zip(node.inputs, inputs, strict=True)]
        found = self._through(node, inputs, marks, np.shape(outputs[0]))
        if found is None:
            found = self._union(*(self._over(mark) for mark in marks))
        each = found if isinstance(found, list) else [found] * len(outputs)
        for variable, value, mark in zip(node.outputs, outputs, each, strict=True):
            self._marks[variable] = np.broadcast_to(mark, np.shape(value))

    def _through(
        self, node: Any, inputs: list[Any], marks: list[Array], result: tuple[int, ...]
    ) -> Array | list[Array] | None:
        op, fixed = node.op, [variable not in self._moving for variable in node.inputs]
        if isinstance(op, Elemwise):
            if isinstance(op.scalar_op, scalar.Second):
                return marks[1]
            if isinstance(op.scalar_op, scalar.Switch) and fixed[0]:
                return np.where(inputs[0], marks[1], marks[2])
            return self._union(*marks)
        if isinstance(op, CAReduce | Argmax):
            return self._over(marks[0], op.axis).reshape(result)
        if isinstance(getattr(op, "core_op", op), Dot) and min(m.ndim for m in marks) > 1:
            return self._union(self._over(marks[0], [-1]), self._over(marks[1], [-2]))
        if isinstance(op, Blockwise):
            batch = op.batch_ndim(node)
            cores = [self._over(m, range(batch, m.ndim)).reshape(m.shape[:batch]) for m in marks]
            return [
                self._union(*cores)[(..., *[None] * (out.ndim - batch))] for out in node.outputs
            ]
        if isinstance(op, basic.MakeVector):
            return np.array(marks)
        if isinstance(op, basic.Join):
            return np.concatenate(marks, op.axis)
        if isinstance(op, READING):
            return self._read(op, inputs, marks, fixed)
        if isinstance(op, WRITING) and all(fixed[2:]):
            return self._written(op, inputs, marks)
        if isinstance(op, CheckAndRaise) and not any(mark.any() for mark in marks[1:]):
            return marks[0]
        if not all(fixed[1:]):
            return None
        if isinstance(op, RESHAPING):
            return marks[0].reshape(result)
        if isinstance(op, basic.Alloc):
            return marks[0]
        if isinstance(op, extra_ops.CumOp):
            return self._over(marks[0], [op.axis])
        if isinstance(op, REARRANGING):
            cells: list[Any] = [[None] for _ in node.outputs]
            op.perform(node, [np.array(marks[0]), *inputs[1:]], cells)
            return [cell[0] for cell in cells]
        return None

    def _read(
        self, op: Any, inputs: list[Any], marks: list[Array], fixed: list[bool]
    ) -> Array | None:
        """An index that moves may pick any entry along its axis, and passes on its own scope."""
        indices = list(subtensor.indices_from_subtensor(inputs[1:], op.idx_list))
        if all(fixed[1:]):
            return np.asarray(marks[0][tuple(indices)])
        moving = {axis: 1 + at for axis, at in enumerate(op.idx_list) if not isinstance(at, slice)}
        moving = {axis: at for axis, at in moving.items() if not fixed[at]}
        masked = any(np.asarray(given).dtype == bool for given in inputs[1:])
        if masked or len(moving) < fixed[1:].count(False):  # the second is a slice that moves
            return None
        for axis, at in moving.items():
            indices[axis] = np.zeros(marks[at].shape, int)
        pooled = self._over(marks[0], list(moving))
        found = [pooled[tuple(indices)]]
        for axis, at in moving.items():
            own = marks[at].reshape([-1 if a == axis else 1 for a in range(pooled.ndim)])
            numbered = [*indices]
            numbered[axis] = np.arange(marks[at].size).reshape(marks[at].shape)
            found.append(np.broadcast_arrays(own, pooled)[0][tuple(numbered)])
        return self._union(*found)

    def _written(self, op: Any, inputs: list[Any], marks: list[Array]) -> Array:
        indices = subtensor.indices_from_subtensor(inputs[2:], op.idx_list)
        result = np.array(marks[0])
        if op.set_instead_of_inc:
            result[indices] = marks[1]
            return result
        places = np.arange(result.size).reshape(result.shape)[indices]
        added = np.broadcast_to(marks[1], np.shape(places)).ravel()
        for place, mark in zip(np.ravel(places)[added > 0], added[added > 0], strict=True):
            result.flat[place] = self._number([result.flat[place], mark])
        return result

    def _union(self, *marks: Array) -> Array:
        return self._over(np.stack(np.broadcast_arrays(*marks), axis=-1), [-1])[..., 0]

    def _over(self, marks: Array, axes: Any = None) -> Array:
        """The unions along these axes, which are kept, or else one union of everything."""
        if axes is None:
            return self._over(np.ravel(marks), [0])[0, ...]
        axes = [axis % marks.ndim for axis in axes]
        kept = [1 if axis in axes else length for axis, length in enumerate(marks.shape)]
        if not marks.any():
            return np.zeros(kept, int)
        rows = np.moveaxis(marks, axes, range(-len(axes), 0)).reshape(int(np.prod(kept)), -1)
        rows = np.where((rows > 0) & (rows <= self.count), rows + self.count, rows)
        unions = rows.max(axis=1)
        mixed = ((rows != 0) & (rows != unions[:, None])).any(axis=1)
        distinct, which = np.unique(rows[mixed], axis=0, return_inverse=True)
        unions[mixed] = np.array([self._number(row) for row in distinct.tolist()], int)[which]
        return unions.reshape(kept)

    def _number(self, marks: Sequence[int]) -> int:
        entries = {entry for mark in set(marks) for entry in self.sets[mark]}
        scope = tuple(sorted(entries)[:LARGEST_SCOPE])
        if scope not in self._numbers:
            self._numbers[scope] = len(self.sets)
            self.sets.append(scope)
        return self._numbers[scope]
