"""The log likelihood of each observation. PyMC's own function refuses a model with an initval."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pymc as pm
from pymc.logprob.basic import transformed_conditional_logp

from bayesbench.core.errors import BayesBenchError
from bayesbench.graphs.function import Data, Function
from bayesbench.graphs.rewriting import as_tensor
from bayesbench.numerics import Array


def require_observed(observed: Sequence[Any]) -> None:
    if not observed:
        raise BayesBenchError("The model has no observed variable, so no log likelihood.")


@dataclass(frozen=True)
class LogLikelihood:
    free: list[str]
    observed: list[str]
    function: Function

    def __call__(self, draws: Mapping[Any, Any], data: Data | None = None) -> dict[str, Array]:
        """`draws` are on their own scale, by chain and draw. `data` default to the model's own."""
        if data is None:
            data = {shared: shared.get_value() for shared in self.function.data}
        arrays = [np.asarray(draws[name]) for name in self.free]
        leading = arrays[0].shape[:2]
        results: list[Array] = []
        for index in np.ndindex(leading):
            terms = self.function([array[index] for array in arrays], data)
            results = results or [np.empty(leading + term.shape) for term in terms]
            for result, term in zip(results, terms, strict=True):
                result[index] = term
        return dict(zip(self.observed, results, strict=True))


def log_likelihood_of(model: pm.Model, detach: Callable[..., list[Any]] = list) -> LogLikelihood:
    """`detach` comes first too, since PyMC merges constants that are equal at that moment."""
    require_observed(model.observed_RVs)
    data = [model.rvs_to_values[variable] for variable in model.observed_RVs]
    graphs = iter(detach([*model.free_RVs, *model.observed_RVs, *data]))
    free, observed = ([next(graphs) for _ in rvs] for rvs in (model.free_RVs, model.observed_RVs))
    inputs = [variable.type() for variable in free]
    values = dict(zip([*free, *observed], [*inputs, *graphs], strict=True))
    terms = transformed_conditional_logp(
        observed, rvs_to_values=values, rvs_to_transforms=dict.fromkeys(values)
    )
    function = Function(inputs, detach([as_tensor(term) for term in terms]))
    names = ([rv.name for rv in rvs] for rvs in (model.free_RVs, model.observed_RVs))
    return LogLikelihood(next(names), next(names), function)
