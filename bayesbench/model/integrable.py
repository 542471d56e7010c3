"""Refuses a model that has no density, and gives the others one that is proper on R^d."""

from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pymc.distributions.custom import CustomSymbolicDistRV
from pymc.distributions.distribution import PartialObservedRV
from pymc.distributions.mixture import _BaseMixtureRV
from pymc.logprob.abstract import MeasurableOp
from pymc.logprob.transforms import CircularTransform
from pytensor import scalar
from pytensor.graph.basic import Constant
from pytensor.graph.op import HasInnerGraph
from pytensor.graph.traversal import ancestors
from pytensor.tensor.random.type import RandomType

from bayesbench.core.errors import ModelError, Unsupported
from bayesbench.discrete.families import is_discrete

LISTS = ("free_RVs", "observed_RVs", "potentials", "deterministics", "data_vars")
MAPPINGS = (
    *("named_vars", "named_vars_to_dims", "coords", "dim_lengths"),
    *("rvs_to_values", "values_to_rvs", "rvs_to_transforms", "rvs_to_initial_values"),
)
FLATTENING = (
    *(scalar.Clip, scalar.Maximum, scalar.Minimum, scalar.Sign),
    *(scalar.Floor, scalar.Ceil, scalar.Trunc, scalar.RoundHalfToEven),
    scalar.RoundHalfAwayFromZero,
)


def require_model(model: Any) -> None:
    # A frozen model shares only a base class with pm.Model, which older PyMC may lack.
    if not isinstance(model, getattr(pm.model.core, "BaseModel", pm.Model)):
        raise ModelError(f"Expected a pm.Model or a bambi.Model, and got {type(model).__name__}.")


def check_integrable(model: pm.Model) -> None:
    """Refuse what no method can take. This compiles nothing."""
    require_model(model)
    if not model.free_RVs:
        raise ModelError("The model has no free variable, so there is nothing to integrate.")
    for variable in model.free_RVs:
        dtype = model.rvs_to_values[variable].dtype
        if is_discrete(variable):
            continue
        if _has_point_mass(variable):
            raise ModelError(
                f"The prior of {variable.name!r} puts mass on single points, which a density "
                "cannot show. Write a censored prior as pm.math.clip of a continuous variable, "
                "and sum a spike out in the likelihood, with pm.Mixture."
            )
        if dtype != "float64":
            raise Unsupported(
                f"{variable.name!r} is {dtype}, which is too coarse for Hessians and evidences. "
                "Build the model with pytensor.config.floatX = 'float64'."
            )


def copy_of(model: pm.Model) -> pm.Model:
    """With the same variables, in lists of its own."""
    other = pm.Model(model=None)
    for name in LISTS:
        getattr(other, name).extend(getattr(model, name))
    for name in MAPPINGS:
        getattr(other, name).update(getattr(model, name))
    return other


class OneTurn(pm.distributions.transforms.Interval):
    """Maps the line onto (-pi, pi) once. PyMC's own wraps, and repeats every mode without end."""

    name = CircularTransform.name

    def __init__(self) -> None:
        super().__init__(-np.pi, np.pi)

    def forward(self, value: Any, *inputs: Any) -> Any:
        inside = np.nextafter(np.pi, 0)
        angle = pt.arctan2(pt.sin(value), pt.cos(value))
        return super().forward(pt.clip(angle, -inside, inside), *inputs)


def as_integrated(model: pm.Model) -> pm.Model:
    """The model itself, unless it has an angle or no continuous variable."""
    transforms = model.rvs_to_transforms
    circular = [rv for rv in model.free_RVs if isinstance(transforms[rv], CircularTransform)]
    only_discrete = all(map(is_discrete, model.free_RVs))
    if not (circular or only_discrete):
        return model
    other = copy_of(model)
    other.rvs_to_transforms.update(dict.fromkeys(circular, OneTurn()))
    if only_discrete:
        # Every method needs a coordinate. This one integrates to one, and is not reported.
        with other:
            pm.Normal("no continuous variable")
    return other


def _has_point_mass(variable: Any) -> bool:
    if not _is_random(variable) or not variable.dtype.startswith("float"):
        return True
    op, inputs = variable.owner.op, variable.owner.inputs
    if isinstance(op, pm.DiracDelta.rv_type):
        return True
    if isinstance(op, pm.Censored.rv_type):
        return _has_point_mass(inputs[0]) or not all(map(_is_infinite, inputs[1:]))
    if isinstance(op, _BaseMixtureRV):
        return any(map(_has_point_mass, inputs[2:]))
    if isinstance(op, PartialObservedRV):
        return _has_point_mass(inputs[0])
    if isinstance(op, CustomSymbolicDistRV):
        return _has_point_mass(op.fgraph.outputs[variable.index])
    if isinstance(op, MeasurableOp):
        return False
    if isinstance(op, HasInnerGraph):  # a step with no draw of its own may carry an earlier one on
        step = op.fgraph.outputs[variable.index]
        return _is_random(step) and _has_point_mass(step)
    kind = getattr(op, "scalar_op", None)
    if isinstance(kind, scalar.Switch):
        return any(map(_has_point_mass, inputs[1:]))
    return isinstance(kind, FLATTENING) or all(map(_has_point_mass, inputs))


def _is_random(variable: Any) -> bool:
    return any(
        isinstance(found.type, RandomType)
        or isinstance(found.owner and found.owner.op, MeasurableOp)
        for found in ancestors([variable])
    )


def _is_infinite(bound: Any) -> bool:
    roots = [found for found in ancestors([bound]) if not found.owner]
    return all(
        isinstance(root, Constant) and (abs(root.data) == float("inf")).all() for root in roots
    )
