"""The log likelihood of each observation. PyMC's own function refuses a model with an initval."""

import math
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

import jax
import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pymc.logprob.basic import transformed_conditional_logp

from bayesbench.core.errors import BayesBenchError
from bayesbench.core.jax_scope import jax_scope
from bayesbench.graphs.conversions import to_jax
from bayesbench.graphs.function import PYTENSOR, Data, Function
from bayesbench.graphs.rewriting import as_tensor, rebuilt, replaced
from bayesbench.model.graph import in_double
from bayesbench.numerics import Array

# From so many draws on, JAX repays its compilation.
MANY_DRAWS = 500


def require_observed(observed: Sequence[Any]) -> None:
    if not observed:
        raise BayesBenchError("The model has no observed variable, so no log likelihood.")


@dataclass(frozen=True)
class LogLikelihood:
    """`terms` are graphs of the `inputs`, which stand for the free variables. Both go by name."""

    inputs: Mapping[str, Any]
    terms: Mapping[str, Any]
    function: Function

    def __call__(self, draws: Mapping[Any, Any], data: Data | None = None) -> dict[str, Array]:
        """`draws` are on their own scale, by chain and draw. `data` default to the model's own."""
        if data is None:
            data = {shared: shared.get_value() for shared in self.function.data}
        arrays = [np.asarray(draws[name], given.dtype) for name, given in self.inputs.items()]
        leading = arrays[0].shape[:2]
        first = self.function([array[0, 0] for array in arrays], data)
        results = [np.full(leading + term.shape, np.nan) for term in first]
        # PyTensor's virtual machine takes a millisecond or more for each draw.
        if math.prod(leading) >= MANY_DRAWS:
            with suppress(Exception):  # an Op that JAX cannot take may raise anything
                found = self._in_jax(arrays, data)
                if all(np.allclose(a[0, 0], b, 1e-9) for a, b in zip(found, first, strict=True)):
                    results = found
        for index in np.ndindex(leading):
            if any(np.isnan(result[index]).any() for result in results):
                terms = self.function([array[index] for array in arrays], data)
                for result, term in zip(results, terms, strict=True):
                    result[index] = term
        return dict(zip(self.terms, results, strict=True))

    @jax_scope()
    def _in_jax(self, arrays: Sequence[Array], data: Data) -> list[Array]:
        with PYTENSOR:
            constants = {shared: pt.constant(data[shared]) for shared in self.function.data}
            terms = replaced(list(self.terms.values()), constants)
        function = to_jax(list(self.inputs.values()), [], terms, singular=False)
        chain = partial(jax.lax.map, lambda draw: function(*draw))
        return [np.array(found, float) for found in jax.jit(partial(jax.lax.map, chain))(arrays)]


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
    terms = rebuilt(detach([as_tensor(term) for term in terms]), in_double)
    return LogLikelihood(
        {rv.name: given for rv, given in zip(model.free_RVs, inputs, strict=True)},
        {rv.name: term for rv, term in zip(model.observed_RVs, terms, strict=True)},
        Function(inputs, terms),
    )
