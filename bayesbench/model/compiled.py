"""Compiles a model once, and gives each fit that program with a frozen copy of the data."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
import pymc as pm

from bayesbench.core.context import Context
from bayesbench.core.errors import Unsupported
from bayesbench.core.layout import Layout
from bayesbench.core.meter import CompileMeter
from bayesbench.discrete.windows import Reach
from bayesbench.graphs.function import Data
from bayesbench.model.agreement import Agreement, Expected, points_near
from bayesbench.model.engines.jax_engine import JaxEngine, jax_engine
from bayesbench.model.engines.pytensor_engine import pytensor_engine
from bayesbench.model.frozen import Frozen, freeze
from bayesbench.model.graph import ModelGraph, graph_of
from bayesbench.model.integrable import require_model
from bayesbench.model.program import Bound, CompiledModel, Parts, compiling
from bayesbench.model.target import Target
from bayesbench.numerics import Array

# What each model was last fitted with, for as long as it lives.
_LATEST: WeakKeyDictionary[pm.Model, Bound] = WeakKeyDictionary()


def target_of(
    model: pm.Model, context: Context | None = None, variables: Sequence[str] | None = None
) -> Target:
    """The model's density with its data as they are now. By default it covers all variables."""
    meter = CompileMeter()
    return Target(model, _bound_now(model, meter), context or Context(), variables, meter)


def related_target(owner: Target, model: pm.Model) -> Target:
    """Of another model, with the owner's values of the data that they share, and at its cost."""
    bound = _bound_now(model, owner.meter, owner.frozen.data)
    return Target(model, bound, owner.context, None, owner.meter)


def widened(target: Target, names: Sequence[str]) -> Target | None:
    """The target with wider sums over these variables. None if that is past the limit."""
    discrete = target.compiled.graph.discrete
    assert discrete is not None
    assert discrete.summation is not None
    try:
        bound = compile_model(target.frozen, target.meter, discrete.summation.widened(names))
    except Unsupported:
        return None
    wider = Target(target.model, bound, target.context, None, target.meter)
    wider.covered = target.covered
    return wider.starting_from(target.initvals)


def remember(target: Target) -> None:
    """Has later fits of its model try this target's program first."""
    _LATEST[target.model] = target.bound


def require_agreement(target: Target, points: Array) -> None:
    """For a model that has no density near its initial point, where it is first compared."""
    with compiling(target.meter):
        expected = _agreement(target.compiled, target.meter).expected(target.frozen.data, points)
        if complaint := _complaint(target.bound, expected, target.meter):
            raise Unsupported(f"JAX cannot take this model: {complaint}.")


def _bound_now(model: pm.Model, meter: CompileMeter, given: Data | None = None) -> Bound:
    require_model(model)
    last = _LATEST.get(model)
    with meter.measure():
        frozen = freeze(model, last.frozen if last else None, given)
    _LATEST[model] = bound = (last and rebound(last, frozen, meter)) or compile_model(frozen, meter)
    return bound


def rebound(last: Bound, frozen: Frozen, meter: CompileMeter) -> Bound | None:
    """The same program with other data or coords. None if it does not serve for them."""
    compiled = last.compiled
    if frozen.copy is not last.frozen.copy:
        return None
    if frozen.data is last.frozen.data:
        if frozen.coords is last.frozen.coords:
            return last
        layout = replace(last.layout, coords=frozen.coords)
        return replace(last, frozen=frozen, layout=layout, parts=Parts())
    if compiled.graph.discrete:  # whose sums are planned for one set of data
        return None
    with compiling(meter):
        if not compiled.engine.serves(compiled.inputs(frozen.data)):
            return None
        if (start := compiled.graph.start_for(frozen.data)) is None:
            return None
        expected = _agreement(compiled, meter).expected(frozen.data, points_near(start))
        bound = _bound(compiled, frozen, start, expected.has_density)
        if isinstance(compiled.engine, JaxEngine) and (
            expected.singular > compiled.engine.singular or _complaint(bound, expected, meter)
        ):
            return None
    return bound


def compile_model(
    frozen: Frozen, meter: CompileMeter, reaches: Mapping[str, Reach] | None = None
) -> Bound:
    """In JAX if that takes the model and agrees with PyMC, and otherwise in PyTensor."""
    before = meter.total
    with compiling(meter):
        graph = graph_of(frozen, reaches)
    bound = in_jax(frozen, graph, graph, frozen.data, CompiledModel, meter, meter.total - before)
    if isinstance(bound, Bound):
        return bound
    if graph.discrete:
        raise Unsupported(
            f"The discrete {graph.discrete.name!r} is summed out in JAX, which cannot take this "
            f"model ({bound}). Use pm.math.switch where a discrete variable sets a slice or a "
            "shape, or else sum it out yourself, with pm.Mixture or a Potential."
        )
    with compiling(meter):
        engine = pytensor_engine(graph, _arguments(graph), frozen.data)
    compiled = CompiledModel(graph, engine, Parts(), meter.total - before, bound)
    return _bound(compiled, frozen, graph.start, compared=True)


def in_jax(
    frozen: Frozen,
    written: ModelGraph,
    graph: ModelGraph,
    inputs: Data,
    make: Callable[[ModelGraph, JaxEngine, Parts, float], CompiledModel],
    meter: CompileMeter,
    spent: float = 0.0,
) -> Bound | str:
    """`graph` compiled, or why JAX cannot take it. It is held to the `written` one's values."""
    parts, reason = Parts(), ""
    agreement = parts.get("agreement", lambda: Agreement(written), meter)
    before = meter.total - spent
    with compiling(meter):
        expected, engine = agreement.expected(frozen.data, points_near(graph.start)), None
        arguments = [] if graph.discrete else _arguments(graph)
        for choice in [arguments, []] if arguments else [[]]:  # some Ops need constant inputs
            try:
                engine = jax_engine(graph, choice, inputs, expected.singular)
                break
            except Exception as error:  # an Op that JAX cannot take may raise anything
                reason = f"{type(error).__name__}: {str(error).partition(chr(10))[0]}"
    if engine is None:
        return reason
    with compiling(meter):
        compiled = make(graph, engine, parts, meter.total - before)
        bound = _bound(compiled, frozen, graph.start, expected.has_density)
        return _complaint(bound, expected, meter) or bound


def _arguments(graph: ModelGraph) -> list[Any]:
    """Integer scalars and masks set shapes, which must be known when the model is compiled."""
    return [
        shared
        for shared in graph.shared
        if shared.dtype.startswith("float") or (shared.ndim and shared.dtype != "bool")
    ]


def _agreement(compiled: CompiledModel, meter: CompileMeter) -> Agreement:
    return compiled.parts.get("agreement", lambda: Agreement(compiled.graph), meter)


def _complaint(bound: Bound, expected: Expected, meter: CompileMeter) -> str:
    return expected.complaint(Target(bound.frozen.model, bound, Context(), None, meter))


def _bound(compiled: CompiledModel, frozen: Frozen, start: Array, compared: bool) -> Bound:
    graph, inputs = compiled.graph, compiled.inputs(frozen.data)
    layout = Layout(
        dict(zip(graph.names, compiled.shapes(inputs), strict=True)),
        {n: dims for n, dims in frozen.model.named_vars_to_dims.items() if n in graph.names},
        frozen.coords,
        graph.discrete.whole if graph.discrete else frozenset(),
    )
    computed = Layout(dict(zip(graph.names, compiled.engine.shapes, strict=True)))
    columns: slice | Array = slice(None)
    if layout.shapes != computed.shapes:
        real = [computed.columns(n)[tuple(map(slice, layout.shapes[n]))] for n in graph.names]
        columns = np.concatenate([part.ravel() for part in real])
    arguments = compiled.engine.arguments_for(inputs)
    return Bound(compiled, frozen, arguments, start, layout, columns, compared)
