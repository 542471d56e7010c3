"""Whether a model's prior integrates to one, so that its evidence is a marginal likelihood."""

import warnings
from typing import Any

import pymc as pm
from pymc.distributions.custom import CustomDistRV, CustomSymbolicDistRV
from pymc.distributions.transforms import _default_transform
from pymc.logprob.abstract import _logprob
from pytensor.graph.traversal import ancestors

# PyMC leaves the constants out of the last two.
UNNORMALISED = (pm.Flat.rv_type, pm.HalfFlat.rv_type, pm.ICAR.rv_type, pm.CAR.rv_type)


def prior_is_normalised(model: pm.Model) -> bool:
    """False also where it cannot be told: a Potential or a hand-written prior may be anything."""
    return (
        not model.potentials
        and not any(isinstance(op, UNNORMALISED) for op in _operations(model.basic_RVs))
        and not any(map(_is_hand_written, _operations(model.free_RVs)))
        and all(_keeps_the_support(rv, model.rvs_to_transforms[rv]) for rv in model.free_RVs)
        and all(map(_has_positive_scales, model.free_RVs))
    )


def _operations(variables: Any) -> list[Any]:
    """With those of the parts that a distribution is made of, as a mixture or a walk is."""
    ops = [variable.owner.op for variable in ancestors(variables) if variable.owner]
    return [getattr(op, "core_op", op) for op in ops]


def _is_hand_written(op: Any) -> bool:
    if isinstance(op, CustomSymbolicDistRV):
        return type(op) in _logprob.registry
    return isinstance(op, CustomDistRV)


def _own_transform(variable: Any) -> Any:
    op = variable.owner.op
    with warnings.catch_warnings(action="ignore"):
        return _default_transform(getattr(op, "core_op", op), variable)


def _keeps_the_support(variable: Any, transform: Any) -> bool:
    """Any transform but the distribution's own, such as `ordered`, may cut some mass away."""
    if transform is None:
        return True
    own = _own_transform(variable)
    if own is None or own.name != transform.name:
        return False
    # Two intervals are alike if the same code finds their bounds.
    codes = [getattr(getattr(t, "args_fn", None), "__code__", None) for t in (own, transform)]
    return codes[0] is codes[1]


def _has_positive_scales(variable: Any) -> bool:
    """LKJCholeskyCov takes the density of its `sd_dist` as it is, on the positive half alone."""
    if "LKJCholeskyCov" not in type(variable.owner.op).__name__:
        return True
    return getattr(_own_transform(variable.owner.inputs[-1]), "name", "") == "log"
