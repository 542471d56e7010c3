"""A model of conditional results, p(outer) p(data | outer) p(inner | outer, data), taken apart."""

import math
from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pytensor.graph.traversal import ancestors

from bayesbench.core.errors import BayesBenchError, ModelError
from bayesbench.discrete.families import is_discrete
from bayesbench.model.compiled import related_target
from bayesbench.model.integrable import check_integrable
from bayesbench.model.target import Target
from bayesbench.model.views import view
from bayesbench.numerics import Array
from bayesbench.supplied.closed_forms import JOINT_NORMAL, SCALAR_FAMILIES, Independent, closed_form


class Factorisation:
    """`inner` are the target's variables that have a closed form on which nothing depends.

    The rest are integrated numerically, as the target `outer`. Of those, the `shared` ones are
    the target's own and the others are auxiliary. `missing` are those that were not supplied.
    """

    def __init__(self, target: Target, supplied: Any, option: str) -> None:
        target.require_continuous(f"`{option}`")
        if callable(supplied):
            supplied = supplied()
        if not isinstance(supplied, pm.Model):
            raise BayesBenchError(
                f"`{option}` takes a pm.Model, and got {type(supplied).__name__}. "
                "docs/conditional.md shows how to write one."
            )
        self.target, self.supplied = target, supplied
        self.own = {variable.name: variable for variable in target.frozen.model.free_RVs}
        key = ("factorisation", *supplied.named_vars.values())
        self.inner, outer = target.part(key, self._split)
        self.outer = related_target(target, outer)
        self.shared = [name for name in self.outer.layout.shapes if name in self.own]
        self.missing = [name for name in self.own if name not in {*self.shared, *self.inner}]
        for name in self.shared:
            self._require_shape(name, self.outer.layout.shapes[name])

    def _split(self) -> tuple[dict[str, Any], pm.Model]:
        supplied = self.supplied
        if supplied.free_RVs:
            check_integrable(supplied)
        if discrete := [rv.name for rv in supplied.free_RVs if is_discrete(rv)]:
            raise ModelError(f"The supplied results have a discrete variable, {discrete[0]!r}.")
        terms = [*supplied.basic_RVs, *supplied.potentials]
        parents = set(ancestors([given for term in terms for given in term.owner.inputs]))
        inner = {
            variable.name: variable
            for variable in supplied.free_RVs
            if variable not in parents and variable.name in self.own and _has_closed_form(variable)
        }
        for name, variable in inner.items():
            self._require_shape(name, tuple(variable.shape.eval(mode="FAST_COMPILE").tolist()))
        rest = [variable for variable in supplied.free_RVs if variable.name not in inner]
        outer = view(supplied, rest, transformed=True)
        if not rest:
            # A fully conjugate model takes the same path, through a variable that does nothing.
            with outer:
                pm.Normal("unused outer variable")
        return inner, outer

    def _require_shape(self, name: str, shape: tuple[int, ...]) -> None:
        if shape != self.target.layout.shapes[name]:
            raise BayesBenchError(
                f"{name!r} has shape {self.target.layout.shapes[name]} in the model, "
                f"and {shape} in the supplied results."
            )

    def given(self, points: Array) -> tuple[Array, dict[str, Independent]]:
        """At outer points: the density without the shared variables' Jacobians, and the inner
        variables' distributions."""
        density, *parameters = self.outer.evaluate("given", self._graphs, points)
        forms = {}
        for name, variable in self.inner.items():
            count = len(_parameters(variable))
            size = math.prod(self.target.layout.shapes[name])
            try:
                forms[name] = closed_form(variable.owner.op.name, parameters[:count], size)
            except np.linalg.LinAlgError:
                raise BayesBenchError(
                    f"The supplied covariance of {name!r} is not positive definite."
                ) from None
            parameters = parameters[count:]
        return density, forms

    def _graphs(self) -> list[Any]:
        model = self.outer.frozen.model
        auxiliary = [variable for variable in model.free_RVs if variable.name not in self.own]
        others = [term for term in (*model.basic_RVs, *model.potentials) if term not in auxiliary]
        density = sum(
            model.logp(terms, jacobian=jacobian)
            for terms, jacobian in ((auxiliary, True), (others, False))
            if terms
        )
        parameters = []
        for name, variable in self.inner.items():
            for parameter in _parameters(variable):
                if variable.owner.op.name != JOINT_NORMAL and not all(parameter.broadcastable):
                    parameter = pt.broadcast_to(parameter, self.target.layout.shapes[name])
                parameters.append(parameter.astype("float64"))
        return [density, *model.replace_rvs_by_values(parameters)]

    def row_size(self) -> int:
        """Doubles needed at one outer point, which sets the length of batches."""
        return self.target.layout.size + sum(
            math.prod(self.target.layout.shapes[name]) ** 2
            for name, variable in self.inner.items()
            if variable.owner.op.name == JOINT_NORMAL
        )

    def depending_on_inner(self) -> list[str]:
        """The target's Deterministics that the outer variables alone do not fix."""
        inner = {self.own[name] for name in self.inner}
        return [
            variable.name
            for variable in self.target.frozen.model.deterministics
            if not inner.isdisjoint(ancestors([variable], blockers=self.own.values()))
        ]

    def differently_constrained(self) -> list[str]:
        """Variables whose transforms, and so perhaps supports, are not those of the model."""
        return [
            name
            for name in (*self.shared, *self.inner)
            if type(self.supplied.rvs_to_transforms[self.supplied[name]])
            is not type(self.target.frozen.model.rvs_to_transforms[self.own[name]])
        ]


def _parameters(variable: Any) -> list[Any]:
    return list(variable.owner.op.dist_params(variable.owner))


def _has_closed_form(variable: Any) -> bool:
    name = getattr(variable.owner.op, "name", None)
    return name in SCALAR_FAMILIES or (name == JOINT_NORMAL and variable.ndim == 1)
