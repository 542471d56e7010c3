"""Data sets drawn from a model's prior, each with the values that lie behind it."""

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
import pymc as pm
import pytensor
import pytensor.tensor as pt
from pymc.pytensorf import compile as compile_function
from pymc.pytensorf import find_rng_nodes, reseed_rngs

from bayesbench.core.errors import ModelError
from bayesbench.graphs.function import MODE
from bayesbench.graphs.rewriting import as_tensor
from bayesbench.numerics import Array

MOST_ATTEMPTS = 1000
OWN_SETS = "or define datasets() to audit on data of your own"


def expose_observations(model: pm.Model) -> list[str]:
    """Gives each observed variable a pm.Data of its own, and returns their names.

    Any other use of the observed values, as in a prior's scale, keeps the model's own. Otherwise
    the model that is fitted would not be the one that made the data.
    """
    names = []
    for variable in model.observed_RVs:
        old = model.rvs_to_values[variable]
        values = as_tensor(old).eval(mode="FAST_COMPILE")
        data = pytensor.shared(np.asarray(values, old.dtype), f"{variable.name}_simulated")
        model.add_named_variable(data)
        model.data_vars.append(data)
        model.rvs_to_values[variable] = new = old.type.filter_variable(data)
        model.values_to_rvs.pop(old, None)
        model.values_to_rvs[new] = variable
        names.append(data.name)
    return names


class Simulator:
    """Changes `model`, so that its observations can be set. `names` are the values to keep."""

    def __init__(self, model: pm.Model, names: Sequence[str]) -> None:
        _require_generative(model)
        self._names = list(names)
        self._observed = expose_observations(model)
        kept = [as_tensor(model[name]) for name in names]
        allowed = pt.all([_is_allowed(model, variable) for variable in model.free_RVs])
        outputs = [allowed, *map(as_tensor, model.observed_RVs), *kept]
        with pytensor.config.change_flags(cxx=""):
            self._draw = compile_function([], outputs, mode=MODE)
        self._generators = find_rng_nodes(outputs)

    def draw(self, seed: int, number: int) -> tuple[dict[str, Array], dict[str, Array]]:
        """The data set of this number, and the truth. Neither depends on what else is drawn."""
        cause = "none met the constraints of the transforms, with finite data"
        for attempt in range(MOST_ATTEMPTS):
            reseed_rngs(self._generators, [seed, number, attempt])
            try:
                with np.errstate(all="ignore"), warnings.catch_warnings(action="ignore"):
                    allowed, *values = map(np.array, self._draw())
            except NotImplementedError:
                raise ModelError(
                    "Data cannot be simulated from this model. Give each CustomDist a "
                    f"`dist` or a `random`, {OWN_SETS}."
                ) from None
            except ValueError as error:  # such as a Poisson mean of 1e30
                cause = str(error).partition("\n")[0]
                continue
            data, truth = values[: len(self._observed)], values[len(self._observed) :]
            if allowed and all(np.isfinite(array).all() for array in data):
                return (
                    dict(zip(self._observed, data, strict=True)),
                    dict(zip(self._names, truth, strict=True)),
                )
        raise ModelError(
            f"{MOST_ATTEMPTS} draws from the prior gave no data set: {cause}. Narrow the priors, "
            f"{OWN_SETS}."
        )


def _require_generative(model: pm.Model) -> None:
    if model.potentials:
        raise ModelError(
            f"The Potential {model.potentials[0].name!r} has no part in draws from the prior, so "
            f"simulated data would come from another model. Write it as a distribution, {OWN_SETS}."
        )
    if not model.observed_RVs:
        raise ModelError("The model has no observed variable, so there are no data to simulate.")
    for variable in model.free_RVs:
        if isinstance(variable.owner.op, pm.Flat.rv_type | pm.HalfFlat.rv_type):
            raise ModelError(
                f"{variable.name!r} has a flat prior, which cannot be drawn from. Give it a "
                f"proper one, {OWN_SETS}."
            )


def _is_allowed(model: pm.Model, variable: Any) -> Any:
    """A transform, such as `ordered`, may cut a prior. Drawing again cuts it in the same way."""
    if (transform := model.rvs_to_transforms[variable]) is None:
        return pt.constant(True)
    inputs = variable.owner.inputs
    back = transform.backward(transform.forward(variable, *inputs), *inputs)
    return pt.all(pt.isclose(as_tensor(back), as_tensor(variable), rtol=1e-4))
