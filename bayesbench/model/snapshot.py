"""What a fit can tell of its model as it was when it was fitted."""

from collections.abc import Mapping
from functools import partial

import numpy as np
from pytensor.graph.traversal import ancestors

from bayesbench.graphs.interpreter import Interpreter
from bayesbench.graphs.rewriting import as_tensor, plain
from bayesbench.model.pointwise import log_likelihood_of
from bayesbench.model.target import Target
from bayesbench.numerics import Array


class Snapshot:
    def __init__(self, target: Target) -> None:
        self.target, self.model = target, target.frozen.model
        self.continuous = list(target.coordinates.shapes)
        self.coords, self.dims = target.frozen.coords, self.model.named_vars_to_dims

    def data(self) -> dict[str, dict[str, Array]]:
        """ArviZ's groups of data."""
        model = self.model
        observed = {rv.name: model.rvs_to_values[rv] for rv in model.observed_RVs}
        behind = set(ancestors(observed.values()))
        constant = {data.name: data for data in model.data_vars if data not in behind}
        return {"observed_data": self._values(observed), "constant_data": self._values(constant)}

    def _values(self, graphs: Mapping[str, object]) -> dict[str, Array]:
        def interpreter() -> Interpreter:
            outputs = frozen.copy.detached([as_tensor(graph) for graph in graphs.values()])
            return Interpreter([], plain(outputs), list(graphs))

        frozen = self.target.frozen
        values = self.target.part(("values", *graphs), interpreter)(frozen.data)
        return {name: np.array(value) for name, value in zip(graphs, values, strict=True)}

    def dtypes(self) -> dict[str, str]:
        """Of the variables that take whole values."""
        kinds = {name: self.model[name].dtype for name in self.target.layout.shapes}
        return {name: dtype for name, dtype in kinds.items() if not dtype.startswith("float")}

    def log_likelihood(self, draws: Mapping[str, Array]) -> dict[str, Array]:
        frozen = self.target.frozen
        build = partial(log_likelihood_of, self.model, frozen.copy.detached)
        return self.target.part("log likelihood", build)(draws, frozen.data)
