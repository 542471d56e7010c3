"""The starts that a user gives, in the forms that `pm.sample` takes as `initvals`."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pymc as pm
from pymc.initial_point import convert_str_to_rv_dict
from pytensor.graph import Variable
from pytensor.graph.traversal import ancestors

from bayesbench.core.errors import BayesBenchError, unknown
from bayesbench.graphs.function import QUICK_MODE, Function
from bayesbench.model.graph import initial_graphs
from bayesbench.model.target import Target
from bayesbench.numerics import Array

STRATEGIES = ("support_point", "prior")


def points_of(target: Target, initvals: Sequence[Mapping[Any, Any] | None]) -> Array:
    """A row for each distinct start. What a start leaves out follows PyMC's initial point."""
    points = [_point(target, given, seed) for seed, given in enumerate(initvals) if given]
    distinct = list({point.tobytes(): point for point in points}.values())
    return np.reshape(distinct, (-1, target.dim))


def _point(target: Target, given: Mapping[Any, Any], number: int) -> Array:
    graph = target.compiled.graph
    names = [rv.name for rv in graph.model.free_RVs]
    with target.compiling("initvals"):
        strategies = convert_str_to_rv_dict(graph.model, _overrides(target, graph.model, given))
        graphs = graph.copy.detached(initial_graphs(graph.model, strategies))
        function = Function([], graphs, QUICK_MODE)
    values = function([], target.frozen.data, target.context.stream(number))
    point = target.coordinates.join(dict(zip(names, values, strict=True)))
    if not np.isfinite(point).all():
        name = target.coordinates.name_at(int(np.argmin(np.isfinite(point))))
        raise BayesBenchError(f"`initvals` puts {name!r} outside its support, or on its edge.")
    if target.log_density(point[None])[0] == -np.inf:
        raise BayesBenchError(
            f"At `initvals` the density of {target.culprit(point)} is zero or undefined. "
            "Give values inside the support, at which the data are possible."
        )
    return point


def _overrides(target: Target, model: pm.Model, given: Mapping[Any, Any]) -> dict[str, Any]:
    """A result of `pm.find_MAP` will do, with its Deterministics and its transformed values."""
    given = {getattr(key, "name", key): value for key, value in given.items()}
    graph = target.compiled.graph
    shapes = {rv.name: target.layout.shapes[rv.name] for rv in target.frozen.model.free_RVs}
    owners = {name: name for name in shapes}
    for name, value in graph.value_names.items():
        if name in shapes and value != name:
            shapes[value], owners[value] = target.coordinates.shapes[name], name
    settled = {owners[name] for name in given if name in owners}
    for name in given.keys() - shapes.keys():
        if name not in model.named_vars:
            raise unknown("free variable in `initvals`", str(name), owners.values())
        parents = {rv.name for rv in ancestors([model[name]]) if rv in model.free_RVs}
        if name not in target.layout.shapes or not parents <= settled:
            raise BayesBenchError(
                f"`initvals` names {name!r}, which is not a free variable. Give values to the "
                "free variables that it follows from."
            )
    # Where both scales are given, the variable's own is used.
    used = [n for n in given if n in shapes and (owners[n] == n or owners[n] not in given)]
    return {n: _value(n, given[n], shapes[n], model[owners[n]].dtype) for n in used}


def _value(name: str, value: Any, shape: tuple[int, ...], dtype: str) -> Any:
    if isinstance(value, str) and value in STRATEGIES:
        return value
    try:
        array = np.array(value.eval() if isinstance(value, Variable) else value, float)
    except (TypeError, ValueError):
        raise BayesBenchError(f"`initvals` gives {name!r} {value!r}, which is no number.") from None
    if array.ndim and array.shape != shape:
        raise BayesBenchError(
            f"`initvals` gives {name!r} the shape {array.shape}, and its shape is {shape}."
        )
    if not np.isfinite(array).all() or (array.astype(dtype) != array).any():
        raise BayesBenchError(f"`initvals` puts {name!r} outside its support.")
    return np.broadcast_to(array, shape).astype(dtype)
