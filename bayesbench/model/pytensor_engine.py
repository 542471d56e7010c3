"""Evaluates a model's graphs on PyTensor's own backend, for models that JAX cannot take."""

import warnings
from collections.abc import Callable, Sequence
from typing import Any, NoReturn

import numpy as np
import pytensor
from pymc.pytensorf import compile as compile_function
from pytensor.gradient import NullTypeGradError
from pytensor.graph import vectorize_graph

from bayesbench.core.errors import NotApplicable
from bayesbench.model.graph import ModelGraph
from bayesbench.numerics import Array
from bayesbench.numerics.differences import Differences
from bayesbench.numerics.product import batches

type BatchFunction = Callable[[Sequence[Array], Sequence[Any]], list[Array]]

BATCH_ROWS = 256
# The virtual machine runs any Op's `perform`, where Numba spends seconds to reach it.
MODE = pytensor.compile.mode.Mode(linker="vm", optimizer="fast_run").excluding("fusion")


class PyTensorEngine:
    """The compiled functions read the model's shared data themselves, so none are passed."""

    name = "pytensor"

    def __init__(self, graph: ModelGraph) -> None:
        self.graph = graph
        self.frozen: dict[Any, Any] = {}
        outputs = self.compile_graphs(graph.variables)([graph.start[None]], [])
        self.shapes = [output.shape[1:] for output in outputs]
        self.width = graph.coordinates.size

    def read_data(self) -> list[Any]:
        return []

    def _batched(self, outputs: Sequence[Any]) -> BatchFunction:
        points = pytensor.tensor.matrix("points", shape=(None, self.graph.coordinates.size))
        # Checks become -inf first: once vectorised, one bad point would spoil its whole batch.
        stable = pytensor.graph.rewrite_graph(
            list(outputs),
            include=("local_check_parameter_to_ninf_switch", "canonicalize", "stabilize"),
        )
        vectorised = vectorize_graph(stable, {self.graph.point: points})
        function = compile_function([points], vectorised, mode=MODE, on_unused_input="ignore")

        def run(inputs: Sequence[Array], data: Sequence[Any]) -> list[Array]:
            parts = []
            with np.errstate(all="ignore"), warnings.catch_warnings(action="ignore"):
                for rows in batches(len(inputs[0]), BATCH_ROWS):
                    batch = inputs[0][rows]
                    parts.append(
                        [
                            # An output that does not depend on the point has no batch axis.
                            np.broadcast_to(part, (len(batch), *part.shape[part.ndim - out.ndim :]))
                            for part, out in zip(function(batch), outputs, strict=True)
                        ]
                    )
            return [np.concatenate(column) for column in zip(*parts, strict=True)]

        return run

    def compile_graphs(self, outputs: Sequence[Any]) -> BatchFunction:
        return self._batched(self.graph.of_point(outputs))

    def compile_density(self) -> BatchFunction:
        return self.compile_graphs([self.graph.log_density])

    def compile_scalars(self) -> BatchFunction:
        return self.compile_graphs([self.graph.scalars])

    def has_cut(self) -> bool:
        return False

    compile_uncut = compile_density

    def log_density_with_data(self) -> NoReturn:
        raise NotApplicable("JAX cannot take this model, and this method is compiled JAX.")

    def log_density_of(self, data: Sequence[Any]) -> NoReturn:
        raise NotApplicable(
            "JAX cannot take this model, so it has no `jax_log_density`. Use `target.gradient`."
        )

    def _slope(self) -> BatchFunction | None:
        [graph] = self.graph.of_point([self.graph.log_density])
        try:
            return self._batched([pytensor.grad(graph, self.graph.point)])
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
