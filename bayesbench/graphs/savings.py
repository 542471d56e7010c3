"""Rewrites that spare the density needless work, and change none of its values."""

from collections.abc import Sequence
from typing import Any

import pytensor.tensor as pt
from pytensor import scalar
from pytensor.graph.basic import Constant
from pytensor.graph.rewriting.basic import node_rewriter, out2in
from pytensor.graph.traversal import toposort
from pytensor.tensor.elemwise import CAReduce, DimShuffle, Elemwise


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


def of_data_alone(outputs: Sequence[Any], data: Sequence[Any]) -> list[Any]:
    """The last arrays that follow from `data` alone, such as the log factorials of counts.

    XLA would compute them again at each point.
    """
    fixed, used = set(data), dict[Any, None]()
    for node in toposort(outputs):
        given = [variable for variable in node.inputs if not isinstance(variable, Constant)]
        is_plain = isinstance(node.op, Elemwise | CAReduce | DimShuffle)
        if is_plain and fixed.issuperset(given) and None not in node.outputs[0].type.shape:
            fixed.update(node.outputs)
        else:
            used |= dict.fromkeys(map(_unshuffled, filter(fixed.__contains__, given)))
    return [variable for variable in used if variable.owner]


def _unshuffled(variable: Any) -> Any:
    """Another order of the axes costs nothing, and a copy of the data would cost memory."""
    while variable.owner and isinstance(variable.owner.op, DimShuffle):
        variable = variable.owner.inputs[0]
    return variable
