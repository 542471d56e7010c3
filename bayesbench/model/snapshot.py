"""A model as it was when it was fitted, whatever `pm.set_data` has done to it since."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from typing import Any

import numpy as np
from pymc.backends.arviz import find_constants, find_observations
from pytensor.compile import SharedVariable

from bayesbench.model.pointwise import LogLikelihood
from bayesbench.model.target import Target
from bayesbench.numerics import Array


class Snapshot:
    """It copies no data: setting a shared variable replaces its array, and leaves the old one."""

    def __init__(self, target: Target) -> None:
        self.target, model = target, target.model
        roots = [*target.compiled.graph.shared, *model.data_vars, *model.dim_lengths.values()]
        self._values = _values_of(roots)
        self._compiled = dict(vars(target.compiled))
        self._free, self._observed = tuple(model.free_RVs), tuple(model.observed_RVs)
        self.continuous = list(target.coordinates.shapes)
        self._constants = {data.name for data in model.data_vars}
        self.coords: Mapping[str, Any] = {
            dim: values for dim, values in model.coords.items() if values is not None
        }
        self.dims: Mapping[str, Any] = dict(model.named_vars_to_dims)

    @contextmanager
    def restored(self) -> Iterator[None]:
        """Inside it the model and its compiled form have the fit's data again."""
        state = vars(self.target.compiled)
        values, compiled = _values_of(self._values), dict(state)
        try:
            _set(self._values)
            state.update(self._compiled)
            yield
        finally:
            _set(values)
            state.update(compiled)

    def data(self) -> dict[str, dict[str, Array]]:
        """ArviZ's groups of data."""
        with self.restored():
            observed = find_observations(self.target.model)
            constants = find_constants(self.target.model)
        names = {variable.name for variable in self._observed}
        return {
            "observed_data": {k: np.array(v) for k, v in observed.items() if k in names},
            "constant_data": {k: np.array(v) for k, v in constants.items() if k in self._constants},
        }

    def dtypes(self) -> dict[str, str]:
        """Of the variables that take whole values."""
        kinds = {name: self.target.model[name].dtype for name in self.target.layout.shapes}
        return {name: dtype for name, dtype in kinds.items() if not dtype.startswith("float")}

    def log_likelihood(self, draws: Mapping[str, Array]) -> dict[str, Array]:
        build = partial(LogLikelihood, self.target.model, self._free, self._observed)
        with self.restored():
            return self.target.part("log likelihood", build)(draws)


def _values_of(roots: Any) -> dict[Any, Any]:
    return {root: root.container.storage[0] for root in roots if isinstance(root, SharedVariable)}


def _set(values: Mapping[Any, Any]) -> None:
    for shared, value in values.items():
        shared.container.storage[0] = value
