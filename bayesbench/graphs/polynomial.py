"""Which variables each part of a PyTensor graph depends on, and as a polynomial of what degree."""

import math
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any

from pytensor.graph.basic import Constant
from pytensor.graph.traversal import toposort

from bayesbench.graphs.rewriting import following

# Operations by their `kind`. Those that only move, pick or add entries:
LINEAR = frozenset(
    "Add Sub Neg Identity Cast DimShuffle Reshape Join Split MakeVector Sum CumSum ExtractDiag "  # noqa: SIM905
    "JoinDims SplitDims ScalarFromTensor TensorFromScalar ViewOp DeepCopyOp Repeat Transpose "
    "DenseFromSparse TensorFromXTensor XTensorFromTensor Rename Concat Stack Broadcast".split()
)
# Those that are linear in the inputs at these places. The others are indices or shapes.
LINEAR_IN = {
    **dict.fromkeys(("Subtensor", "AdvancedSubtensor", "AdvancedSubtensor1", "Index"), (0,)),
    **dict.fromkeys(("IncSubtensor", "AdvancedIncSubtensor", "AdvancedIncSubtensor1"), (0, 1)),
    **dict.fromkeys(("Alloc", "SpecifyShape", "TrueDiv"), (0,)),
    **dict.fromkeys(("SolveTriangular", "Solve", "CholeskySolve", "Second"), (1,)),
    "Switch": (1, 2),
}
PRODUCTS = frozenset(("Mul", "Dot", "BatchedDot", "StructuredDot", "XDot", "Convolve1d"))
SCALINGS = PRODUCTS | {"TrueDiv", "SolveTriangular", "Solve", "CholeskySolve"}
SHAPES = frozenset(("Shape", "Shape_i"))
# PyMC's checks of parameters pass their first input on.
CHECKS = frozenset(("CheckParameterValue", "CheckAndRaise", "Assert"))


def kind(node: Any) -> str:
    """What an operation does. Its class does not always say, and a user's may have any name."""
    op = getattr(node.op, "core_op", node.op)
    op = getattr(op, "scalar_op", op) if type(op).__name__.endswith("Elemwise") else op
    name = type(op).__name__
    if not type(op).__module__.startswith(("pytensor.", "pymc.")):
        return f"{type(op).__module__}.{name}"
    if name == "XReduce" and type(op.binary_op).__name__ == "Add":
        return "Sum"
    if name == "CumOp":
        return "CumSum" if op.mode == "add" else "CumProd"
    return name


class Dependence:
    """Of `outputs` on the graph variables in `leaves`, which gives their names."""

    def __init__(self, outputs: Sequence[Any], leaves: Mapping[Any, str]) -> None:
        self.leaves = leaves
        self.nodes = [n for n in toposort(outputs, list(leaves)) if n.outputs[-1] not in leaves]
        self._names = {leaf: frozenset([name]) for leaf, name in leaves.items()}
        for node in self.nodes:
            inputs = () if kind(node) in SHAPES else map(self.names, node.inputs)
            self._names |= dict.fromkeys(node.outputs, frozenset[str]().union(*inputs))

    def names(self, variable: Any) -> frozenset[str]:
        return self._names.get(variable, frozenset())

    def degrees(self, names: Collection[str]) -> dict[Any, float]:
        """In these variables together: zero where absent, and infinite if no polynomial."""
        found = {leaf: 1.0 for leaf, name in self.leaves.items() if name in names}
        for node in self.nodes:
            given = [found.get(variable, 0.0) for variable in node.inputs]
            if any(given) and (degree := _degree(node, given)):
                found |= dict.fromkeys(node.outputs, degree)
        return found

    def scalings(self, names: Collection[str]) -> Iterator[tuple[frozenset[str], frozenset[str]]]:
        """Wherever something at most quadratic in `names` is multiplied or divided by a factor:
        those of `names` that it holds, and all the variables of the factor."""
        degrees = self.degrees(names)
        for node in self.nodes:
            if kind(node) in SCALINGS:
                for place in LINEAR_IN.get(kind(node), range(len(node.inputs))):
                    scaled = node.inputs[place]
                    if 0 < degrees.get(scaled, 0) <= 2:
                        factors = [self.names(x) for i, x in enumerate(node.inputs) if i != place]
                        yield self.names(scaled) & set(names), frozenset[str]().union(*factors)


def linear_inputs(output: Any, source: Any) -> list[Any]:
    """The variables nearest to `source` of which `output` is an affine function."""
    moving, found = following([source], [output]), {output: None}
    for node in reversed(list(toposort([output]))):
        degrees = [float(given in moving) for given in node.inputs]
        linear = any(degrees) and kind(node) not in CHECKS and _degree(node, degrees) == 1
        if linear and not found.keys().isdisjoint(node.outputs):
            for variable in node.outputs:
                found.pop(variable, None)
            found |= dict.fromkeys(given for given in node.inputs if given in moving)
    return [variable for variable in found if variable in moving]


def _degree(node: Any, given: list[float]) -> float:
    name = kind(node)
    if name in SHAPES:
        return 0
    if name in CHECKS:
        return given[0]
    # A cast may round, and so may a sum or a vector that is given a dtype.
    if not getattr(node.outputs[0].type, "dtype", "").startswith("float"):
        return math.inf
    if name in LINEAR:
        return max(given)
    if name in PRODUCTS:
        return sum(given)
    if name == "Second":
        return given[1]
    if name in LINEAR_IN:
        fixed = [degree for place, degree in enumerate(given) if place not in LINEAR_IN[name]]
        return math.inf if any(fixed) else max(given)
    if name == "Sqr" or (name == "Pow" and _is_two(node.inputs[1])):
        return 2 * given[0]
    return math.inf


def _is_two(variable: Any) -> bool:
    while variable.owner and kind(variable.owner) in ("DimShuffle", "XTensorFromTensor"):
        variable = variable.owner.inputs[0]
    return isinstance(variable, Constant) and bool((variable.data == 2).all())
