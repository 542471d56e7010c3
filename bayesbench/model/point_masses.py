"""Finds priors with mass on single points, which no density over a continuum can show."""

from typing import Any

import pymc as pm
from pymc.distributions.custom import CustomSymbolicDistRV
from pymc.distributions.distribution import PartialObservedRV
from pymc.distributions.mixture import _BaseMixtureRV
from pymc.logprob.abstract import MeasurableOp
from pytensor import scalar
from pytensor.graph.basic import Constant
from pytensor.graph.traversal import ancestors
from pytensor.tensor.random.op import RandomVariable

FLATTENING = (
    *(scalar.Clip, scalar.Maximum, scalar.Minimum, scalar.Sign),
    *(scalar.Floor, scalar.Ceil, scalar.Trunc, scalar.RoundHalfToEven),
    scalar.RoundHalfAwayFromZero,
)


def has_point_mass(variable: Any) -> bool:
    if not _is_random(variable) or not variable.dtype.startswith("float"):
        return True
    op, inputs = variable.owner.op, variable.owner.inputs
    if isinstance(op, pm.DiracDelta.rv_type):
        return True
    if isinstance(op, pm.Censored.rv_type):
        return has_point_mass(inputs[0]) or not all(map(_is_infinite, inputs[1:]))
    if isinstance(op, _BaseMixtureRV):
        return any(map(has_point_mass, inputs[2:]))
    if isinstance(op, PartialObservedRV):
        return has_point_mass(inputs[0])
    if isinstance(op, CustomSymbolicDistRV):
        return has_point_mass(op.fgraph.outputs[variable.index])
    if isinstance(op, RandomVariable | MeasurableOp):
        return False
    kind = getattr(op, "scalar_op", None)
    if isinstance(kind, scalar.Switch):
        return any(map(has_point_mass, inputs[1:]))
    return isinstance(kind, FLATTENING) or all(map(has_point_mass, inputs))


def _is_random(variable: Any) -> bool:
    nodes = (found.owner for found in ancestors([variable]) if found.owner)
    return any(isinstance(node.op, RandomVariable | MeasurableOp) for node in nodes)


def _is_infinite(bound: Any) -> bool:
    roots = [found for found in ancestors([bound]) if not found.owner]
    return all(
        isinstance(root, Constant) and (abs(root.data) == float("inf")).all() for root in roots
    )
