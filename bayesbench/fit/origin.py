"""What a fit can tell of its model as it was when it was fitted."""

from collections.abc import Mapping
from functools import partial

import numpy as np
from pytensor.graph.traversal import ancestors
from scipy.sparse import issparse

from bayesbench.fit.result import Origin
from bayesbench.graphs.interpreter import Interpreter
from bayesbench.graphs.rewriting import as_tensor, plain
from bayesbench.model.pointwise import log_likelihood_of
from bayesbench.model.target import Target
from bayesbench.numerics import Array


def origin_of(target: Target) -> Origin:
    frozen, model, names = target.frozen, target.frozen.model, target.layout.shapes

    def log_likelihood(draws: Mapping[str, Array]) -> dict[str, Array]:
        build = partial(log_likelihood_of, model, frozen.copy.detached)
        return target.part("log likelihood", build)(draws, frozen.data)

    return Origin(
        frozen.coords,
        model.named_vars_to_dims,
        [name for name in target.coordinates.shapes if name in names],
        {name: model[name].dtype for name in names if not model[name].dtype.startswith("float")},
        partial(_data, target),
        log_likelihood,
    )


def _data(target: Target) -> dict[str, dict[str, Array]]:
    """Sparse matrices are left out, since neither xarray nor a saved fit can hold them."""
    frozen, model = target.frozen, target.frozen.model
    observed = {rv.name: model.rvs_to_values[rv] for rv in model.observed_RVs}
    behind = set(ancestors(observed.values()))
    constant = {data.name: data for data in model.data_vars if data not in behind}

    def values(graphs: Mapping[str, object]) -> dict[str, Array]:
        def interpreter() -> Interpreter:
            outputs = frozen.copy.detached([as_tensor(graph) for graph in graphs.values()])
            return Interpreter([], plain(outputs), list(graphs))

        found = zip(graphs, target.part(("values", *graphs), interpreter)(frozen.data), strict=True)
        return {name: np.array(value) for name, value in found if not issparse(value)}

    return {"observed_data": values(observed), "constant_data": values(constant)}
