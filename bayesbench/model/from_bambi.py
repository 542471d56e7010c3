"""A Bambi model as a PyMC model whose variables mean what they do in Bambi's own results."""

import sys
from dataclasses import dataclass
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
import pymc as pm
import pytensor.tensor as pt

from bayesbench.core.errors import warn


@dataclass(frozen=True)
class Source:
    """`hidden` are the variables that Bambi leaves out of its results."""

    model: pm.Model
    hidden: tuple[str, ...] = ()

    @property
    def shown(self) -> list[str] | None:
        """None stands for all."""
        if not self.hidden:
            return None
        variables = [*self.model.free_RVs, *self.model.deterministics]
        return [variable.name for variable in variables if variable.name not in self.hidden]


# By Bambi's backend, which it replaces when the priors or the aliases change.
_SOURCES: WeakKeyDictionary[Any, Source] = WeakKeyDictionary()


def is_bambi(model: Any) -> bool:
    return "bambi" in sys.modules and isinstance(model, sys.modules["bambi"].Model)


def source_of(model: Any) -> Source:
    if not is_bambi(model):
        if "__obs__" in getattr(model, "coords", ()) and "Intercept" in model.named_vars:
            warn(
                "This looks like the PyMC model inside a Bambi model, whose Intercept is that of "
                "the centred predictors. Pass the Bambi model itself."
            )
        return Source(model)
    if not model.built:
        model.build()
    if model.backend not in _SOURCES:
        _SOURCES[model.backend] = _rebuilt(model)
    return _SOURCES[model.backend]


def _rebuilt(spec: Any) -> Source:
    """A private copy is changed, so the user's model still fits and predicts as before."""
    from bambi.utils import get_aliased_name

    backend = type(spec.backend)()
    backend.build(spec)
    model = backend.model
    hidden = [name for name in model.named_vars if name.endswith("_offset")]
    for built in backend.distributional_components.values():
        component = built.component
        # The likelihood's parameters have an entry for each row. `Model.predict` computes them.
        _forget(model, component.alias or component.name)
        if (design := built.design_matrix_without_intercept) is not None:
            slopes = [model[get_aliased_name(term)] for term in component.common_terms.values()]
            name = get_aliased_name(component.intercept_term)
            hidden.append(_uncentre(model, name, slopes, design.mean(axis=0)))
    return Source(model, tuple(hidden))


def _forget(model: pm.Model, name: str) -> None:
    model.deterministics.remove(model.named_vars.pop(name))
    model.named_vars_to_dims.pop(name, None)


def _uncentre(model: pm.Model, name: str, slopes: list[Any], means: np.ndarray) -> str:
    """Gives `name` to the intercept at predictors of zero, and returns the centred one's."""
    centred, dims = model.named_vars.pop(name), model.named_vars_to_dims.pop(name, None)
    value = model.rvs_to_values[centred]
    centred.name = f"{name}_centred"
    value.name = centred.name + value.name.removeprefix(name)
    model.add_named_variable(centred, dims)
    # With a categorical response each level has its own intercept, and a column of slopes.
    rows = [slope.reshape((-1, *centred.shape)) for slope in slopes]
    shift = pt.tensordot(means.astype(float), pt.concatenate(rows), 1)
    pm.Deterministic(name, centred - shift, model=model, dims=dims)
    return centred.name
