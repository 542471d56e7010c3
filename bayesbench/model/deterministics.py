"""A model's Deterministics, from draws of its free variables on their own scale."""

from collections.abc import Mapping, Sequence

import pytensor.tensor as pt
from pytensor.graph import graph_replace, vectorize_graph
from pytensor.graph.traversal import ancestors

from bayesbench.graphs.function import Function
from bayesbench.graphs.rewriting import as_tensor
from bayesbench.model.target import Target
from bayesbench.numerics import Array


def missing_deterministics(target: Target, draws: Mapping[str, Array]) -> dict[str, Array]:
    """Those that `draws` lacks and that follow from the free variables in it."""
    model = target.frozen.model
    given = [rv.name for rv in model.free_RVs if rv.name in draws]
    blockers = [model[name] for name in given]
    absent = set(model.basic_RVs) - set(blockers)
    wanted = [
        variable.name
        for variable in model.deterministics
        if variable.name not in draws and absent.isdisjoint(ancestors([variable], blockers))
    ]
    if not (given and wanted):
        return {}
    key = ("deterministics", *given, None, *wanted, *map(target.layout.shapes.get, wanted))
    function = target.part(key, lambda: _compile(target, given, wanted))
    values = function([draws[name] for name in given], target.frozen.data)
    return dict(zip(wanted, values, strict=True))


def _compile(target: Target, given: Sequence[str], wanted: Sequence[str]) -> Function:
    model, shapes = target.frozen.model, target.layout.shapes
    one = {name: pt.tensor(dtype=model[name].dtype, shape=shapes[name]) for name in given}
    graphs = graph_replace(
        [as_tensor(model[name]) for name in wanted],
        {model[name]: model[name].type.filter_variable(one[name]) for name in given},
        strict=False,
    )
    many = {one[name]: pt.tensor(shape=(None, *shapes[name])) for name in given}
    typed = {variable: draws.astype(variable.dtype) for variable, draws in many.items()}
    count = next(iter(many.values())).shape[0]
    outputs = [
        pt.broadcast_to(graph, (count, *shapes[name]))  # a constant has no axis of draws
        for name, graph in zip(wanted, vectorize_graph(graphs, typed), strict=True)
    ]
    return Function(list(many.values()), target.frozen.copy.detached(outputs))
