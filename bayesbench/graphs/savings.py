"""Rewrites that spare the density exponentials and logarithms, and change none of its values."""

from typing import Any

import pytensor.tensor as pt
from pytensor import scalar
from pytensor.graph.basic import Constant
from pytensor.graph.rewriting.basic import node_rewriter, out2in
from pytensor.tensor.elemwise import Elemwise


def _made_by(variable: Any, kind: type) -> bool:
    return isinstance(getattr(variable.owner and variable.owner.op, "scalar_op", None), kind)


@node_rewriter([Elemwise])
def _choose_before_computing(_: Any, node: Any) -> list[Any] | None:
    """switch(c, f(a), f(b)) as f(switch(c, a, b)), as in the two outcomes of a Bernoulli."""
    if not _made_by(node.outputs[0], scalar.Switch):
        return None
    condition, *branches = node.inputs
    for kind in (scalar.Neg, scalar.Softplus):
        if all(_made_by(branch, kind) for branch in branches):
            arguments = [branch.owner.inputs[0] for branch in branches]
            if all(argument.dtype == node.outputs[0].dtype for argument in arguments):
                return [branches[0].owner.op(pt.switch(condition, *arguments))]
    return None


@node_rewriter([Elemwise])
def _sigmoid_is_at_most_one(_: Any, node: Any) -> list[Any] | None:
    """PyMC checks that of every probability, which takes as long as the density itself."""
    if not _made_by(node.outputs[0], scalar.LE):
        return None
    value, bound = node.inputs
    is_one = isinstance(bound, Constant) and all(bound.broadcastable) and bound.data.item() == 1
    return (
        [~pt.isnan(value.owner.inputs[0])] if is_one and _made_by(value, scalar.Sigmoid) else None
    )


SAVINGS = out2in(_choose_before_computing, _sigmoid_is_at_most_one)
