"""Evaluates graphs as they are written, in NumPy, with nothing rewritten or compiled."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from copy import copy
from typing import Any

import numpy as np
from pymc.pytensorf import find_rng_nodes
from pytensor.graph.basic import Constant
from pytensor.graph.op import HasInnerGraph
from pytensor.graph.traversal import graph_inputs, toposort
from pytensor.graph.utils import MethodNotDefined
from pytensor.scalar import Softplus
from pytensor.tensor.elemwise import CAReduce, Elemwise

from bayesbench.core.errors import ModelError
from bayesbench.graphs.function import evaluating, link_inner_graph
from bayesbench.graphs.rewriting import data_behind, first_behind, following

type Watch = Callable[[Any, list[Any], list[Any]], None]


class Interpreter:
    """A fault that no value of `inputs` can mend is refused, under the name of its output."""

    def __init__(self, inputs: Sequence[Any], outputs: Sequence[Any], names: Sequence[str]) -> None:
        self.outputs, self.names = outputs, names
        self.nodes = list(toposort(outputs))
        self._data = data_behind(outputs)
        self._fixed = {r: r.data for r in graph_inputs(outputs) if isinstance(r, Constant)}
        self._fixed |= {
            generator: np.random.default_rng(0) for generator in find_rng_nodes(outputs)
        }
        self.moving = following(inputs, outputs)
        self._uses = Counter([*outputs, *(given for node in self.nodes for given in node.inputs)])
        self._thunks: dict[Any, Any] = {}

    def __call__(self, given: Mapping[Any, Any], watch: Watch | None = None) -> list[Any]:
        """`given` has the inputs and the data. An output that fails here is None.

        `watch` sees each node's inputs and outputs.
        """
        values, uses = {**self._fixed, **given}, self._uses.copy()
        values.update((shared, given[shared]) for shared in self._data)  # raises if one is missing
        with evaluating():
            for node in self.nodes:
                if not all(variable in values for variable in node.inputs):
                    continue
                inputs = [values[variable] for variable in node.inputs]
                try:
                    results = self._perform(node, inputs)
                except Exception as error:  # an Op may raise anything
                    self._refuse_if_lasting(node, error)
                    continue
                values.update(zip(node.outputs, results, strict=True))
                if watch:
                    watch(node, inputs, results)
                uses.subtract(node.inputs)
                for variable in node.inputs:
                    if not uses[variable]:
                        values.pop(variable, None)
        return [values.get(output) for output in self.outputs]

    def _perform(self, node: Any, inputs: list[Any]) -> list[Any]:
        if getattr(node.op, "can_be_replaced_by_ninf", False):  # as in PyMC's compiled density
            return [inputs[0] if all(inputs[1:]) else np.full(np.shape(inputs[0]), -np.inf)]
        if isinstance(getattr(node.op, "scalar_op", None), Softplus):  # its own is a Python loop
            return [np.asarray(np.logaddexp(0.0, inputs[0]))]
        if isinstance(node.op, CAReduce) and not node.inputs[0].ndim:  # CAR sums a scalar's axis
            return [np.asarray(inputs[0], node.outputs[0].dtype)]
        if node not in self._thunks:
            cells: dict[Any, list[Any]] = {v: [None] for v in (*node.inputs, *node.outputs)}
            done = {variable: [True] for variable in cells}
            op = copy(node.op) if isinstance(node.op, HasInnerGraph) else node.op
            link_inner_graph(op)
            self._thunks[node] = op.make_thunk(node, cells, done, [], impl="py"), cells
        thunk, cells = self._thunks[node]
        try:
            for variable, value in zip(node.inputs, inputs, strict=True):
                cells[variable][0] = value
            thunk()
            return [cells[variable][0] for variable in node.outputs]
        finally:
            for cell in cells.values():
                cell[0] = None

    def _refuse_if_lasting(self, node: Any, error: Exception) -> None:
        name, cause = self.names[first_behind(node, self.outputs)], str(error).partition("\n")[0]
        if isinstance(error, IndexError):
            indices = [given for given in node.inputs if "int" in getattr(given, "dtype", "")]
            if isinstance(node.op, HasInnerGraph) or self.moving.isdisjoint(indices):
                raise ModelError(
                    f"{name!r} uses an index that is out of range: {cause}. Indices start at 0, "
                    "so subtract 1 from codes that come from R or Stan."
                ) from None
        mismatched = type(node.op) is Elemwise and "broadcast" in cause.lower()
        fixed = self.moving.isdisjoint(node.inputs[1:] if hasattr(node.op, "msg") else node.inputs)
        if (fixed or mismatched) and not isinstance(error, NotImplementedError | MethodNotDefined):
            raise ModelError(f"{name!r} cannot be computed from the data: {cause}") from None
