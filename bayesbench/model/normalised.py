"""Whether a model's prior and likelihood are normalised, so that its evidence means anything."""

import warnings
from typing import Any

import pymc as pm
from packaging.version import Version
from pymc.distributions.custom import CustomDistRV, CustomSymbolicDistRV
from pymc.distributions.transforms import _default_transform
from pymc.logprob.abstract import MeasurableOp, _logprob
from pymc.variational.minibatch_rv import MinibatchRandomVariable
from pytensor.graph.traversal import ancestors

from bayesbench.graphs.rewriting import inner_variables

# PyMC leaves the constants out of ICAR and CAR, and `total_size` raises a likelihood to a power.
UNNORMALISED = (
    *(pm.Flat.rv_type, pm.HalfFlat.rv_type, pm.ICAR.rv_type, pm.CAR.rv_type),
    MinibatchRandomVariable,
)
# Before this, the constant of PyMC's LKJ density has the wrong sign.
FIRST_WITH_RIGHT_LKJ = Version("6.5")


def is_normalised(model: pm.Model) -> bool:
    """False also where it cannot be told: a Potential or a hand-written density may be anything."""
    ops, transforms = _operations(list(ancestors(model.basic_RVs))), model.rvs_to_transforms
    has_lkj = any("LKJ" in type(op).__name__ for op in ops)
    return (
        not model.potentials
        and not any(isinstance(op, UNNORMALISED) for op in ops)
        and not any(has_users_logp(op) or _is_foreign(op) for op in ops)
        and not (has_lkj and Version(pm.__version__) < FIRST_WITH_RIGHT_LKJ)
        and all(_keeps_the_support(rv, transforms[rv]) for rv in model.free_RVs)
        and all(transforms[rv] is None for rv in model.observed_RVs)
        and all(map(_has_positive_scales, model.free_RVs))
    )


def has_users_logp(op: Any) -> bool:
    """Whether it is a CustomDist whose density PyMC has not derived."""
    if isinstance(op, CustomSymbolicDistRV):
        return type(op) in _logprob.registry
    return isinstance(op, CustomDistRV)


def _is_foreign(op: Any) -> bool:
    """Whether it is a distribution of another package's, or of the user's own class."""
    ours = type(op).__module__.startswith(("pymc.", "pytensor."))
    return isinstance(op, MeasurableOp) and not (ours or isinstance(op, CustomSymbolicDistRV))


def _operations(variables: list[Any]) -> list[Any]:
    """With those of the parts that a distribution is made of, as a mixture or a walk is."""
    ops = [v.owner.op for v in (*variables, *inner_variables(variables)) if v.owner]
    return [getattr(op, "core_op", op) for op in ops]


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
