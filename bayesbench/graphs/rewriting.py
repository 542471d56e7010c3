"""Small edits of PyTensor graphs, which leave the originals as they are."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pytensor.tensor as pt
from pytensor.compile import SharedVariable
from pytensor.compile.builders import OpFromGraph
from pytensor.graph import FunctionGraph, rewrite_graph
from pytensor.graph.basic import Apply, Constant
from pytensor.graph.op import HasInnerGraph
from pytensor.graph.traversal import ancestors, graph_inputs, toposort
from pytensor.raise_op import CheckAndRaise
from pytensor.scalar import AND
from pytensor.tensor.basic import MakeVector, ScalarFromTensor
from pytensor.tensor.elemwise import DimShuffle
from pytensor.tensor.math import All
from pytensor.tensor.random.type import RandomType
from pytensor.tensor.shape import Shape, Shape_i

type Change = Callable[[Any, list[Any]], Sequence[Any] | None]


def as_tensor(variable: Any) -> Any:
    return pt.as_tensor(variable, allow_xtensor_conversion=True)


def flattened(graphs: Sequence[Any]) -> Any:
    return pt.concatenate([as_tensor(graph).ravel().astype(np.float64) for graph in graphs])


def data_behind(outputs: Sequence[Any]) -> list[Any]:
    """The shared variables, but for random generators."""
    shared = (root for root in graph_inputs(outputs) if isinstance(root, SharedVariable))
    return [root for root in shared if not isinstance(root.type, RandomType)]


def inner_variables(variables: Iterable[Any]) -> Iterator[Any]:
    """All that lies inside the scans and subgraphs that make these variables."""
    ops = [getattr(v.owner.op, "core_op", v.owner.op) for v in variables if v.owner]
    for op in {id(op): op for op in ops if isinstance(op, HasInnerGraph)}.values():
        yield from (inner := list(ancestors(op.fgraph.outputs)))
        yield from inner_variables(inner)


def replaced(outputs: Sequence[Any], swaps: Mapping[Any, Any]) -> list[Any]:
    return rebuilt(outputs, lambda *_: None, swaps)


def rebuilt(outputs: Sequence[Any], change: Change, given: Any = ()) -> list[Any]:
    """`change` sees each node with its new inputs, and may return new outputs for it."""
    new = dict(given)
    for node in toposort(outputs, blockers=list(new)):
        inputs = [new.get(variable, variable) for variable in node.inputs]
        results = change(node, inputs)
        if results is None and any(a is not b for a, b in zip(inputs, node.inputs, strict=True)):
            same = all(a.type == b.type for a, b in zip(inputs, node.inputs, strict=True))
            if same:
                results = Apply(node.op, inputs, [out.type() for out in node.outputs]).outputs
            else:
                results = node.op.make_node(*inputs).outputs
        if results is not None:
            new.update(zip(node.outputs, results, strict=True))
    return [new.get(output, output) for output in outputs]


def rewritten(outputs: Sequence[Any], rewrites: Sequence[str]) -> list[Any]:
    """After these rewrites of PyTensor's, as graphs of the very same inputs."""
    roots = [root for root in graph_inputs(outputs) if not isinstance(root, Constant)]
    fgraph = FunctionGraph(roots, list(outputs), copy_inputs=False, copy_orphans=False)
    return list(rewrite_graph(fgraph, include=rewrites).outputs)


def plain(outputs: Sequence[Any]) -> list[Any]:
    """The same graphs in ordinary tensor operations, with no named dimensions or subgraphs."""

    def inline(node: Any, inputs: list[Any]) -> list[Any] | None:
        if not isinstance(node.op, OpFromGraph):
            return None
        inner = node.op.fgraph
        return rebuilt(inner.outputs, inline, zip(inner.inputs, inputs, strict=True))

    if any(hasattr(variable.type, "dims") for variable in ancestors(outputs)):
        outputs = rewritten(outputs, ["lower_xtensor"])
    return rebuilt(outputs, inline)


def following(sources: Iterable[Any], outputs: Sequence[Any]) -> set[Any]:
    """The variables behind `outputs` that change with the values of `sources`."""
    found = set(sources)
    for node in toposort(outputs):
        if not isinstance(node.op, Shape | Shape_i) and not found.isdisjoint(node.inputs):
            found.update(node.outputs)
    return found


def without_checks(
    outputs: Sequence[Any], chosen: Callable[[Any], bool]
) -> tuple[list[Any], list[tuple[int, Any]]]:
    """The graphs without the chosen checks, and log-density terms that do their work instead.

    Each term is 0 or minus infinity, entry by entry. It comes with the first output that had it.
    """
    terms: dict[Any, list[Any]] = {}

    def strip(node: Any, inputs: list[Any]) -> list[Any] | None:
        if not (isinstance(node.op, CheckAndRaise) and chosen(node)):
            return None
        conditions = [part for condition in inputs[1:] for part in _conjuncts(condition)]
        terms[node] = [pt.switch(part, np.float64(0), np.float64(-np.inf)) for part in conditions]
        return inputs[:1]

    stripped = rebuilt(outputs, strip)
    return stripped, [
        (first_behind(node, outputs), term) for node, parts in terms.items() for term in parts
    ]


def first_behind(node: Any, outputs: Sequence[Any]) -> int:
    """The first of `outputs` that is computed through `node`."""
    return next(i for i, out in enumerate(outputs) if node in toposort([out]))


def _conjuncts(condition: Any) -> list[Any]:
    op = condition.owner.op if condition.owner else None
    if isinstance(op, All | MakeVector | ScalarFromTensor | DimShuffle) or (
        isinstance(getattr(op, "scalar_op", None), AND) and condition.dtype == "bool"
    ):
        return [part for given in condition.owner.inputs for part in _conjuncts(given)]
    return [pt.as_tensor(condition)]
