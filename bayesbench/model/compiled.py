"""One compiled form for each model, kept for as long as the model lives."""

from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
import pymc as pm
import pytensor

from bayesbench.core.context import Context
from bayesbench.core.errors import ModelError
from bayesbench.core.jax_scope import jax_scope
from bayesbench.core.layout import Layout
from bayesbench.core.meter import CompileMeter
from bayesbench.discrete.windows import Reach
from bayesbench.model.agreement import Agreement
from bayesbench.model.graph import ModelGraph, check_integrable
from bayesbench.model.jax_engine import JaxEngine
from bayesbench.model.pytensor_engine import PyTensorEngine
from bayesbench.model.starts import Starts
from bayesbench.model.target import Target
from bayesbench.numerics import Array

_COMPILED: WeakKeyDictionary[pm.Model, "CompiledModel"] = WeakKeyDictionary()


def target_of(
    model: pm.Model, context: Context | None = None, variables: Sequence[str] | None = None
) -> Target:
    """The model's density with its data as they are now. By default it covers all variables."""
    check_integrable(model)
    # It is out of the cache meanwhile, so that data which are refused leave nothing stale there.
    compiled = _COMPILED.pop(model, None)
    if not (compiled and compiled.still_describes(model) and compiled.refresh(model)):
        compiled = CompiledModel(model)
    _COMPILED[model] = compiled
    return Target(model, compiled, context or Context(), variables)


def widened(target: Target, names: Sequence[str]) -> Target | None:
    """The target with wider sums over these variables. None if that is past the limit."""
    discrete = target.compiled.graph.discrete
    assert discrete is not None
    assert discrete.summation is not None
    reaches = discrete.summation.widened(names)
    try:
        compiled = CompiledModel(target.model, reaches, target.compiled.meter)
    except ModelError:
        return None
    wider = Target(target.model, compiled, target.context, None)
    wider.covered, wider.initvals = target.covered, target.initvals
    return wider


def serve_with(model: pm.Model, compiled: "CompiledModel | None") -> None:
    """Has `target_of` try this compiled form first. With None it goes back to a plain one."""
    if compiled is not None:
        _COMPILED[model] = compiled
    elif type(_COMPILED.get(model)) is not CompiledModel:
        _COMPILED.pop(model, None)


def _structure(model: pm.Model) -> list[Any]:
    return [
        *model.named_vars.values(),
        *model.rvs_to_values.values(),
        *model.rvs_to_transforms.values(),
        *model.rvs_to_initial_values.values(),
    ]


class CompiledModel:
    """Holds no reference to the model, which would keep it alive in the cache."""

    # Where the scalars of the layout lie among those that the engine computes.
    columns: slice | Array = slice(None)

    def __init__(
        self,
        model: pm.Model,
        reaches: Mapping[str, Reach] | None = None,
        meter: CompileMeter | None = None,
    ) -> None:
        self.meter = meter or CompileMeter()
        self.structure = _structure(model)
        self._parts: dict[Hashable, Any] = {}
        self._parts_of_data: dict[Hashable, Any] = {}
        with self.compiling("model"):
            graph = ModelGraph(model, reaches)
            self.agreement, self._accepted = Agreement(graph), True
            self.graph = self._as_compiled(model, graph)
            self._singular = self.agreement.singular
            self.engine, self.engine_note = _choose_engine(self.graph, self._singular)
            self._read_data()
            self._coords = dict(model.coords)
            self.layout = self._layout(model)
            if complaint := self._disagreement(model):
                _require_no_discrete(graph, complaint)
                self.engine, self.engine_note = PyTensorEngine(self.graph), complaint
                self._parts = {}
                self._read_data()

    def _as_compiled(self, model: pm.Model, graph: ModelGraph) -> ModelGraph:
        """A subclass may compile an equivalent graph, which is then held to this one."""
        return graph

    @contextmanager
    def compiling(self, part: Hashable) -> Iterator[None]:
        # With a C compiler on hand, PyTensor would run it just to fold constants.
        with self.meter.measure(part), pytensor.config.change_flags(cxx=""), jax_scope():
            yield

    @contextmanager
    def running(self, part: Hashable) -> Iterator[None]:
        with jax_scope(), self.meter.watch_jax(part):
            yield

    def part[T](self, key: Hashable, build: Callable[[], T], of_data: bool = False) -> T:
        """What `build` makes, made once; or once for each set of data, if `of_data`."""
        parts = self._parts_of_data if of_data else self._parts
        if key not in parts:
            with self.compiling(key):
                parts[key] = build()
        return parts[key]

    def start_source(self, model: pm.Model) -> Starts:
        return self.part("starts", lambda: Starts(self.graph.stand_in or model, self.graph))

    def starts(self, model: pm.Model, seed: int) -> Array:
        source = self.start_source(model)
        return self.part(("start points", seed), lambda: source.points(seed), source.follows_data)

    def still_describes(self, model: pm.Model) -> bool:
        structure = _structure(model)
        if len(structure) != len(self.structure):
            return False
        return all(new is old for new, old in zip(structure, self.structure, strict=True)) and all(
            self.graph.discrete is None  # whose sums are planned for one set of data
            and shared not in self.engine.frozen
            and shared.get_value(borrow=True).shape == old.shape
            and old.ndim + (old.dtype.kind == "f") > 0
            for shared, old in self._changed_data()
        )

    def refresh(self, model: pm.Model) -> bool:
        """Takes up new data and coords. False if the compiled code does not serve for them."""
        if self._changed_data() or not self._accepted:
            self._accepted = False
            self._read_data()
            with self.compiling("data"):
                self.agreement.read_data()
                if self.agreement.singular > self._singular or self._disagreement(model):
                    return False
            self._accepted = True
        if any(model.coords.get(dim) is not old for dim, old in self._coords.items()):
            self._coords = dict(model.coords)
            self.layout = self._layout(model)
        return True

    def _disagreement(self, model: pm.Model) -> str:
        if not isinstance(self.engine, JaxEngine):
            return ""
        target = Target(model, self, Context(), None)
        return self.agreement.complaint(target)

    def _changed_data(self) -> list[tuple[Any, Array]]:
        return [
            (shared, old)
            for shared, old in zip(self.graph.shared, self._values, strict=True)
            if not np.array_equal(shared.get_value(borrow=True), old, equal_nan=True)
        ]

    def _read_data(self) -> None:
        self._values = [np.array(shared.get_value()) for shared in self.graph.shared]
        with self.meter.measure("data"):
            self.data = self.engine.read_data()
        self._parts_of_data = {}

    def _layout(self, model: pm.Model) -> Layout:
        names = self.graph.names
        return Layout(
            dict(zip(names, self.engine.shapes, strict=True)),
            {name: dims for name, dims in model.named_vars_to_dims.items() if name in names},
            {dim: values for dim, values in model.coords.items() if values is not None},
            self.graph.discrete.whole if self.graph.discrete else frozenset(),
        )


def _choose_engine(graph: ModelGraph, singular: bool) -> tuple[JaxEngine | PyTensorEngine, str]:
    """JAX with the data as arguments, else with the data frozen, else PyTensor and the reason."""
    # Integer scalars and masks set shapes, which JAX must know when it compiles.
    arguments = [
        shared
        for shared in graph.shared
        if shared.dtype.startswith("float") or (shared.ndim and shared.dtype != "bool")
    ]
    reason = ""
    for choice in [arguments, []] if arguments else [[]]:
        try:
            return JaxEngine(graph, choice, singular), ""
        except Exception as error:  # an Op that JAX cannot take may raise anything
            reason = f"{type(error).__name__}: {str(error).partition(chr(10))[0]}"
    _require_no_discrete(graph, reason)
    return PyTensorEngine(graph), reason


def _require_no_discrete(graph: ModelGraph, reason: str) -> None:
    if graph.discrete:
        raise ModelError(
            f"The discrete {graph.discrete.name!r} is summed out in JAX, which cannot take this "
            f"model ({reason}). Use pm.math.switch where a discrete variable sets a slice or a "
            "shape, or else sum it out yourself, with pm.Mixture or a Potential."
        )
