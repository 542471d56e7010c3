"""Evaluates a model's graphs on PyTensor's own backend, for models that JAX cannot take."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NoReturn

import numpy as np
import pytensor
from pytensor.gradient import NullTypeGradError
from pytensor.graph import vectorize_graph

from bayesbench.core.errors import NotApplicable
from bayesbench.graphs.function import Data, Function
from bayesbench.graphs.rewriting import flattened, rewritten
from bayesbench.model.engines.signature import Signature
from bayesbench.model.graph import ModelGraph
from bayesbench.numerics import Array
from bayesbench.numerics.differences import Differences
from bayesbench.numerics.product import batches

type BatchFunction = Callable[[Sequence[Array], Sequence[Any]], list[Array]]

BATCH_ROWS = 256


@dataclass(frozen=True, eq=False)
class PyTensorEngine:
    """Its one argument is the mapping of all the data."""

    name = "pytensor"

    graph: ModelGraph
    signature: Signature
    shapes: list[tuple[int, ...]]
    width: int
    variables: BatchFunction

    def serves(self, data: Data) -> bool:
        """Here the values of any data may set a shape."""
        return self.signature.serves(data) and self.shapes == _shapes(
            self.variables, self.graph, data
        )

    def arguments_for(self, data: Data) -> list[Any]:
        return [data]

    def compile_graphs(self, outputs: Sequence[Any]) -> BatchFunction:
        return _batched(self.graph, self.graph.of_point(outputs))

    def compile_density(self) -> BatchFunction:
        return self.compile_graphs([self.graph.log_density])

    def compile_scalars(self) -> BatchFunction:
        return self.compile_graphs([flattened(self.graph.variables)])

    def has_cut(self) -> bool:
        return False

    compile_uncut = compile_density

    def log_density_with_data(self, *_: Any) -> NoReturn:
        raise NotApplicable(
            "JAX cannot take this model, so it has no `jax_log_density`, and no method that is "
            "compiled JAX can run. A method of your own can use `target.gradient`."
        )

    log_density_of = log_density_with_data

    def _slope(self) -> BatchFunction | None:
        [graph] = self.graph.of_point([self.graph.log_density])
        try:
            return _batched(self.graph, [pytensor.grad(graph, self.graph.point)])
        except (NotImplementedError, NullTypeGradError):
            return None

    def compile_gradient(self) -> BatchFunction:
        """The model's own gradient where it has one, else central differences."""
        density, slope = self.compile_density(), self._slope()

        def run(inputs: Sequence[Array], data: Sequence[Any]) -> list[Array]:
            if slope:
                return [*density(inputs, data), *slope(inputs, data)]
            return list(Differences().slopes(lambda points: density([points], data)[0], inputs[0]))

        return run

    def compile_one_gradient(self) -> Callable[[Array, Sequence[Any]], Array]:
        slope = self.compile_gradient()
        return lambda point, data: np.concatenate(slope([point[None]], data), axis=None)

    def compile_derivatives(self) -> BatchFunction:
        """Central differences: of the gradient where the model has one, else of the density."""
        density, slope = self.compile_density(), self._slope()

        def run(inputs: Sequence[Array], data: Sequence[Any]) -> list[Array]:
            gradient = (lambda points: slope([points], data)[0]) if slope else None
            return list(
                Differences()(lambda points: density([points], data)[0], inputs[0], gradient)
            )

        return run


def pytensor_engine(graph: ModelGraph, arguments: Sequence[Any], data: Data) -> PyTensorEngine:
    variables = _batched(graph, graph.of_point(graph.variables))
    signature, shapes = Signature.of(graph.shared, arguments, data), _shapes(variables, graph, data)
    return PyTensorEngine(graph, signature, shapes, graph.coordinates.size, variables)


def _shapes(variables: BatchFunction, graph: ModelGraph, data: Data) -> list[tuple[int, ...]]:
    return [output.shape[1:] for output in variables([graph.start[None]], [data])]


def _batched(graph: ModelGraph, outputs: Sequence[Any]) -> BatchFunction:
    points = pytensor.tensor.matrix("points", shape=(None, graph.coordinates.size))
    # Checks become -inf first: once vectorised, one bad point would spoil its whole batch.
    stable = rewritten(
        outputs, ["local_check_parameter_to_ninf_switch", "canonicalize", "stabilize"]
    )
    function = Function([points], vectorize_graph(stable, {graph.point: points}))

    def run(inputs: Sequence[Array], data: Sequence[Any]) -> list[Array]:
        parts = []
        for rows in batches(len(inputs[0]), BATCH_ROWS):
            batch = inputs[0][rows]
            parts.append(
                [
                    # An output that does not depend on the point has no batch axis.
                    np.broadcast_to(part, (len(batch), *part.shape[part.ndim - out.ndim :]))
                    for part, out in zip(function([batch], *data), outputs, strict=True)
                ]
            )
        return [np.concatenate(column) for column in zip(*parts, strict=True)]

    return run
