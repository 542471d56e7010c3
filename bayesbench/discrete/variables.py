"""A model's discrete free variables, with their entries numbered end to end."""

from collections.abc import Callable, Sequence
from typing import Any, Protocol

import jax
import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pytensor.graph.replace import graph_replace

from bayesbench.core.layout import Layout
from bayesbench.discrete.families import has_moments, is_discrete
from bayesbench.discrete.scopes import Scopes
from bayesbench.graphs.conversions import to_jax
from bayesbench.graphs.function import Data
from bayesbench.graphs.interpreter import Interpreter
from bayesbench.graphs.rewriting import as_tensor, data_behind, following, plain
from bayesbench.numerics import Array


class JointGraph(Protocol):
    """A model's graphs with the discrete variables still in them."""

    @property
    def model(self) -> pm.Model: ...
    @property
    def coordinates(self) -> Layout: ...
    @property
    def point(self) -> Any: ...
    @property
    def start(self) -> Array: ...
    @property
    def terms(self) -> list[Any]: ...
    @property
    def value_variables(self) -> list[Any]: ...
    def of_point(self, outputs: Sequence[Any], swaps: dict[Any, Any]) -> list[Any]: ...


class Variables:
    """The `summed` ones come first. The rest are `predicted`, as missing counts are: nothing in
    the density depends on them, so they sum to one, and their moments are known.

    Graphs are written in `inputs`, one for each variable, and in the continuous value variables.
    """

    def __init__(self, graph: JointGraph, data: Data, start: dict[str, Array]) -> None:
        self.graph, self._data, model = graph, data, graph.model
        discrete = [rv for rv in model.free_RVs if is_discrete(rv)]

        def is_predicted(rv: Any) -> bool:
            others = [t for place, t in enumerate(graph.terms) if place != model.free_RVs.index(rv)]
            return has_moments(rv) and following([model.rvs_to_values[rv]], others).isdisjoint(
                others
            )

        self.predicted = list(filter(is_predicted, discrete))
        self.summed = [rv for rv in discrete if rv not in self.predicted]
        values = {rv.name: model.rvs_to_values[rv] for rv in (*self.summed, *self.predicted)}
        self.layout = Layout({name: start[name].shape for name in values})
        self.start = np.concatenate([start[name].ravel() for name in values]).astype(int)
        self.entries = [self.layout.columns(name) for name in values]
        self.summed_entries = sum(own.size for own in self.entries[: len(self.summed)])
        self.inputs = [pt.tensor(dtype="int64", shape=own.shape) for own in self.entries]
        self._swaps = {
            value: value.type.filter_variable(given.astype(value.dtype))
            for value, given in zip(values.values(), self.inputs, strict=True)
        }

    def written(self, graphs: Sequence[Any]) -> list[Any]:
        """Graphs of PyMC's value variables, as graphs of `inputs`."""
        return graph_replace([as_tensor(g) for g in graphs], self._swaps, strict=False)

    def of_point(self, graphs: Sequence[Any]) -> list[Any]:
        """With the data as constants, since the scopes and the windows follow from them."""
        constants = {shared: pt.constant(self._data[shared]) for shared in data_behind(graphs)}
        return plain(self.graph.of_point(graphs, constants))

    def inputs_at(self, values: Array) -> dict[Any, Array]:
        """For an Interpreter: the initial point, with these values of the entries."""
        given = dict(zip(self.inputs, self.layout.split(values).values(), strict=True))
        return {self.graph.point: np.nan_to_num(self.graph.start, posinf=0, neginf=0), **given}

    def interpreter(self, graphs: Sequence[Any], names: Sequence[str]) -> Interpreter:
        return Interpreter([self.graph.point, *self.inputs], graphs, names)

    def scopes(self, interpreter: Interpreter) -> Scopes:
        return Scopes(interpreter, self.inputs_at(self.start), self.inputs)

    def to_jax(self, graphs: Sequence[Any], cut: bool = True) -> Callable[..., Any]:
        """A function of the point and of each variable. Some states always meet a log of zero."""
        with jax.ensure_compile_time_eval():  # it is first asked for in the middle of a trace
            return to_jax([self.graph.point, *self.inputs], [], graphs, singular=True, cut=cut)
