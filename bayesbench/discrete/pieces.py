"""Rewrites a term of the log density so that its entries are many, separate and cheap to sum."""

from collections.abc import Collection, Iterator, Sequence
from typing import Any

import pytensor.tensor as pt
from pytensor import scalar
from pytensor.tensor.elemwise import Elemwise
from pytensor.tensor.math import Sum

from bayesbench.graphs.rewriting import following, rebuilt, without_checks

# A graph that no discrete variable moves, or a condition and a choice for each of its outcomes.
type Choice = Any | tuple[Any, Choice, Choice]


def apart_from_checks(term: Any, sources: Sequence[Any]) -> tuple[Any, list[Any]]:
    """PyMC checks all entries of a parameter at once, which would tie them to each other."""
    moving = following(sources, [term])
    [bare], walls = without_checks([term], lambda node: not moving.isdisjoint(node.inputs[1:]))
    return bare, [wall for _, wall in walls]


def summands(term: Any, moving: Collection[Any]) -> Iterator[Any]:
    """Graphs whose entries have the same total, with the sums of a Potential undone."""
    node = term.owner
    if term not in moving or node is None or not term.dtype.startswith("float"):
        yield term
        return
    kind = getattr(node.op, "scalar_op", None) if not term.ndim else None
    varying = [given for given in node.inputs if given in moving]
    if isinstance(node.op, Sum) or (isinstance(kind, scalar.Add) and isinstance(node.op, Elemwise)):
        for given in node.inputs:
            yield from summands(given, moving)
    elif isinstance(kind, scalar.Sub):
        yield from summands(node.inputs[0], moving)
        yield from (-part.astype("float64") for part in summands(node.inputs[1], moving))
    elif isinstance(node.op, Elemwise) and _scales(kind, node.inputs, varying):
        for part in _through_counts(varying[0], moving):
            yield node.op(*(part if given in moving else given for given in node.inputs))
    else:
        yield term


def _scales(kind: Any, inputs: Sequence[Any], varying: Sequence[Any]) -> bool:
    dividing = isinstance(kind, scalar.TrueDiv) and varying[0] is inputs[0]
    return len(varying) == 1 and (dividing or isinstance(kind, scalar.Mul | scalar.Neg))


def _through_counts(factor: Any, moving: Collection[Any]) -> Iterator[Any]:
    """A count of agreements, times a coupling, is a sum too."""
    if factor.owner and isinstance(factor.owner.op, Sum):
        factor = factor.owner.inputs[0]
    return (part.astype("float64") for part in summands(factor, moving))


def chosen_last(outputs: Sequence[Any], discrete: Sequence[Any]) -> list[Any]:
    """Turns f(switch(c, a, b)) into switch(c, f(a), f(b)), where only c is discrete.

    A change point's two likelihoods are then computed once, and not once for each of its states.
    """
    moving = following(discrete, outputs)
    choices: dict[Any, Choice] = {}

    def lift(node: Any, inputs: list[Any]) -> list[Any] | None:
        result = node.outputs[0]
        if not (isinstance(node.op, Elemwise) and node.nout == 1 and result in moving):
            return None
        given = [
            choices.get(old) if old in moving else new
            for old, new in zip(node.inputs, inputs, strict=True)
        ]
        known = [choice is not None for choice in given]
        if all(known) and len({_conditions(c) for c in given if isinstance(c, tuple)}) == 1:
            choices[result] = _applied(node.op, given)
            return [_switched(choices[result])]
        if isinstance(node.op.scalar_op, scalar.Switch) and all(known[1:]) and not known[0]:
            branches = (_applied(lambda x: x.astype(result.dtype), [c]) for c in given[1:])
            choices[result] = (inputs[0], *branches)
        return None

    return rebuilt(outputs, lift)


def _conditions(choice: Choice) -> Any:
    return (choice[0], *map(_conditions, choice[1:])) if isinstance(choice, tuple) else None


def _applied(function: Any, given: Sequence[Choice]) -> Choice:
    if not (open_ones := [choice for choice in given if isinstance(choice, tuple)]):
        return function(*given)
    sides = ([c[side] if isinstance(c, tuple) else c for c in given] for side in (1, 2))
    return (open_ones[0][0], *(_applied(function, side) for side in sides))


def _switched(choice: Choice) -> Any:
    return (
        pt.switch(choice[0], *map(_switched, choice[1:])) if isinstance(choice, tuple) else choice
    )
