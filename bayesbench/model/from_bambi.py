"""A Bambi model as a PyMC model whose variables mean what they do in Bambi's own results."""

import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pytensor.graph.traversal import graph_inputs

from bayesbench.core.errors import ModelError, Unsupported
from bayesbench.numerics import Array

ROWS, OFFSET, CENTRED = "__obs__", "_offset", "_centred"


@dataclass(frozen=True)
class Source:
    """`offsets` are the standardised group effects, which Bambi's results leave out by default.

    `centred` maps the name of an intercept to that of the free variable behind it, and
    `predictors` to the names of its slopes and the means of their predictors. `built` names
    the variables that Bambi made.
    """

    model: pm.Model
    offsets: tuple[str, ...] = ()
    centred: Mapping[str, str] = field(default_factory=dict)
    predictors: Mapping[str, tuple[list[str], Array]] = field(default_factory=dict)
    built: frozenset[str] = frozenset()

    @property
    def hidden(self) -> tuple[str, ...]:
        return (*self.offsets, *self.centred.values())

    @property
    def names(self) -> list[str]:
        """Of all the variables that results may have."""
        variables = [*self.model.free_RVs, *self.model.deterministics]
        return [v.name for v in variables if v.name not in self.centred.values()]

    @property
    def shown(self) -> list[str] | None:
        """None stands for all."""
        return [name for name in self.names if name not in self.offsets] if self.hidden else None

    @property
    def free_in_results(self) -> list[str]:
        """The free variables, with each hidden one replaced by the variable that it gives."""
        gives = {name: name.removesuffix(OFFSET) for name in self.offsets}
        gives |= {free: name for name, free in self.centred.items()}
        return [gives.get(variable.name, variable.name) for variable in self.model.free_RVs]

    def free_draws(self, posterior: Any) -> dict[str, Array]:
        """Of the free variables, from the results of PyMC's or of Bambi's own sampling."""
        draws = {}
        for name, found in posterior.data_vars.items():
            dims = self.model.named_vars_to_dims.get(name, ())
            moved = tuple(dims) != found.dims[2:] and set(dims) == set(found.dims[2:])
            draws[name] = (found.transpose(..., *dims) if moved else found).values
        for name, (slopes, means) in self.predictors.items():
            shape = draws[name].shape
            rows = [draws[slope].reshape(*shape[:2], -1, *shape[2:]) for slope in slopes]
            shift = np.tensordot(means, np.concatenate(rows, axis=2), (0, 2))
            draws[self.centred[name]] = draws[name] + shift
        return draws

    def starts(self, initvals: Sequence[Mapping[Any, Any] | None]) -> list[dict[Any, Any]]:
        """As in Bambi's `fit`, the start of an intercept is its value at the predictors' means."""
        return [
            {self.centred.get(getattr(key, "name", key), key): v for key, v in (one or {}).items()}
            for one in initvals
        ]


# By Bambi's backend, which it replaces when the priors or the aliases change.
_SOURCES: WeakKeyDictionary[Any, Source] = WeakKeyDictionary()


def is_bambi(model: Any) -> bool:
    return "bambi" in sys.modules and isinstance(model, sys.modules["bambi"].Model)


def source_of(model: Any) -> Source:
    if not is_bambi(model):
        if _has_centred_intercept(model):
            raise ModelError(
                "This is the PyMC model inside a Bambi model, whose intercept is that of the "
                "centred predictors, and not the one that Bambi reports. Pass the Bambi model "
                f"itself. If it is not from Bambi, give the dim {ROWS!r} another name."
            )
        return Source(model)
    if not model.built:
        model.build()
    if model.backend not in _SOURCES:
        _SOURCES[model.backend] = _rebuilt(model)
    return _SOURCES[model.backend]


def require_as_built(model: Any, source: Source) -> None:
    """Our copy is built from the formula, and so lacks what was added to Bambi's by hand."""
    if is_bambi(model) and (added := model.backend.model.named_vars.keys() - source.built):
        raise Unsupported(
            f"{min(added)!r} was added to the PyMC model inside this Bambi model. Only NUTS can "
            "take that: use `bb.sample`, or write the whole model in PyMC."
        )


def _has_centred_intercept(model: Any) -> bool:
    """Such a model has lost its predictors' means, so its intercept cannot be translated."""
    if ROWS not in getattr(model, "coords", ()):
        return False
    rows = int(model.dim_lengths[ROWS].get_value())
    constants = [np.asarray(getattr(root, "data", 0)) for root in graph_inputs(model.observed_RVs)]
    return any(
        matrix.any() and (np.abs(matrix.mean(axis=0)) <= 1e-6 * np.abs(matrix).max(axis=0)).all()
        for matrix in constants
        if matrix.ndim == 2 and len(matrix) == rows and matrix.dtype.kind == "f"
    )


def as_bambi_gives(spec: Any, tree: Any, response_params: bool) -> None:
    """Bambi puts the groups last among a variable's dims."""
    posterior = tree["posterior"].to_dataset()
    groups = [dim for dim in posterior.dims if dim.endswith("__factor_dim")]
    tree["posterior"] = posterior.transpose(..., *groups)
    if response_params:
        spec.predict(tree)


def _rebuilt(spec: Any) -> Source:
    """A private copy is changed, so the user's model still fits and predicts as before."""
    from bambi.utils import get_aliased_name

    backend = type(spec.backend)()
    backend.build(spec)
    model = backend.model
    components, names = backend.distributional_components.values(), frozenset(model.named_vars)
    for built in components:
        # The likelihood's parameters have an entry for each row. `Model.predict` computes them.
        _forget(model, built.component.alias or built.component.name)
    # A predictor's name may end in `_offset` too, but no effect is computed from it.
    effects = {effect.name + OFFSET for effect in model.deterministics}
    offsets = tuple(variable.name for variable in model.free_RVs if variable.name in effects)
    centred, predictors = {}, {}
    for built in components:
        if (design := built.design_matrix_without_intercept) is not None:
            terms = built.component.common_terms.values()
            slopes, means = list(map(get_aliased_name, terms)), design.mean(axis=0).astype(float)
            name = get_aliased_name(built.component.intercept_term)
            centred[name], predictors[name] = _uncentre(model, name, slopes, means), (slopes, means)
    return Source(model, offsets, centred, predictors, names)


def _forget(model: pm.Model, name: str) -> None:
    model.deterministics.remove(model.named_vars.pop(name))
    model.named_vars_to_dims.pop(name, None)


def _uncentre(model: pm.Model, name: str, slopes: list[str], means: Array) -> str:
    """Gives `name` to the intercept at predictors of zero, and returns the centred one's."""
    centred, dims = model.named_vars.pop(name), model.named_vars_to_dims.pop(name, None)
    value = model.rvs_to_values[centred]
    centred.name = name + CENTRED
    value.name = centred.name + value.name.removeprefix(name)
    model.add_named_variable(centred, dims)
    # With a categorical response each level has its own intercept, and a column of slopes.
    rows = [model[slope].reshape((-1, *centred.shape)) for slope in slopes]
    shift = pt.tensordot(means, pt.concatenate(rows), 1)
    pm.Deterministic(name, centred - shift, model=model, dims=dims)
    return centred.name
