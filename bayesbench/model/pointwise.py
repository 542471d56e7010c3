"""The log likelihood of each observation. PyMC's own function refuses a model with an initval."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pymc as pm
from pymc.logprob.basic import transformed_conditional_logp
from pymc.pytensorf import compile as compile_function

from bayesbench.core.errors import BayesBenchError
from bayesbench.model.graph import as_tensor
from bayesbench.model.pytensor_engine import MODE
from bayesbench.numerics import Array


def require_observed(observed: Sequence[Any]) -> None:
    if not observed:
        raise BayesBenchError("The model has no observed variable, so no log likelihood.")


class LogLikelihood:
    """Takes the draws of the `free` variables on their own scale, by chain and draw."""

    def __init__(self, model: pm.Model, free: Sequence[Any], observed: Sequence[Any]) -> None:
        require_observed(observed)
        self.free, self.observed = [rv.name for rv in free], [rv.name for rv in observed]
        values = {variable: variable.type() for variable in free}
        inputs = list(values.values())
        values |= {variable: model.rvs_to_values[variable] for variable in observed}
        terms = transformed_conditional_logp(
            observed, rvs_to_values=values, rvs_to_transforms=dict.fromkeys(values)
        )
        self.function = compile_function(
            inputs,
            [as_tensor(term) for term in terms],
            mode=MODE,
            on_unused_input="ignore",
            allow_input_downcast=True,
        )

    def __call__(self, draws: Mapping[Any, Any]) -> dict[str, Array]:
        arrays = [np.asarray(draws[name]) for name in self.free]
        leading = arrays[0].shape[:2]
        results: list[Array] = []
        for index in np.ndindex(leading):
            terms = self.function(*(array[index] for array in arrays))
            results = results or [np.empty(leading + term.shape) for term in terms]
            for result, term in zip(results, terms, strict=True):
                result[index] = term
        return dict(zip(self.observed, results, strict=True))
