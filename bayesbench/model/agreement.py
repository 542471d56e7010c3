"""PyMC's own log density at a few points, which the compiled one must match."""

from typing import Any

import numpy as np

from bayesbench.graphs.conversions import can_be_singular
from bayesbench.graphs.interpreter import Interpreter
from bayesbench.graphs.rewriting import plain, rewritten
from bayesbench.model.graph import ModelGraph
from bayesbench.model.target import Target
from bayesbench.numerics import Array

# How far each point lies from the initial one, where symmetry would hide many faults.
SPREADS = (0.1, 0.5, 1.0)
# A model with an array this large is compared at one point, since NumPy is slow on it.
LARGE = 100_000
# In the log density: too little to move an answer, and what rounding may do to a large sum.
ABSOLUTE_TOLERANCE, RELATIVE_TOLERANCE = 1e-4, 1e-7
# A chaotic recursion or a nearly singular matrix magnifies rounding. A nudge shows by how much.
NUDGE, NUDGES_ALLOWED = 1e-13, 100
STABILISING = ("local_check_parameter_to_ninf_switch", "canonicalize", "stabilize", "specialize")


class Agreement:
    """Refuses a model that cannot be evaluated, such as one with an index out of range."""

    def __init__(self, graph: ModelGraph) -> None:
        self.graph = graph
        self._terms, self._names, reported = graph.terms, graph.term_names, graph.variables
        # The values of any discrete variables. PyMC's density is the joint one.
        self._held: dict[Any, Array] = {}
        if discrete := graph.discrete:
            self._terms, self._names = discrete.joint_terms, discrete.joint_names
            reported = discrete.joint_reported
            self._held = discrete.variables.inputs_at(discrete.variables.start)
        self._inputs = list({graph.point: None, **self._held})
        outputs = plain(graph.of_point([*self._terms, *reported]))
        self._interpreter = Interpreter(self._inputs, outputs, [*self._names, *graph.names])
        self.read_data()

    def read_data(self) -> None:
        # Whether infinities arise on the way to the density, as with the log of a zero dose.
        self.singular = False
        self._largest = 0
        self._known: list[tuple[Array, Array]] = []
        start = np.nan_to_num(self.graph.start, posinf=0, neginf=0)
        offsets = np.random.default_rng(0).uniform(-1, 1, (len(SPREADS), len(start)))
        for point in start + offsets * np.array(SPREADS)[:, None]:
            if (sums := self._sums(self._interpreter, point, self._watch)) is not None:
                self._known.append((point, sums))
            if self._largest > LARGE:
                break

    def complaint(self, target: Target) -> str:
        """How the density differs from PyMC's, or nothing. It may be missing where it is cut off.

        A density with discrete variables summed out, times the chance of one draw of them, must be
        the joint density at that draw.
        """
        if not self._known:
            return ""
        points = np.array([point for point, _ in self._known])
        for found, (point, sums) in zip(target.log_density(points), self._known, strict=True):
            if (given := target.conditionals) is not None:
                drawn = given.draw(point[None], np.zeros(1, int), np.random.default_rng(0))
                self._held = given.variables.inputs_at(drawn.values[0])
                found += drawn.log_chances[0]
                joint = self._sums(self._interpreter, point)
                sums = np.array([-np.inf]) if joint is None else joint
            if _matches(found, sums) or target.cut_off(point[None])[0]:
                continue
            if not self._excused(found, point):
                return f"its log density is {found:.6g} where PyMC's is {sums.sum():.6g}"
        return ""

    def _excused(self, found: float, point: Array) -> bool:
        """PyMC rewrites its graph for stability, which is too slow to do unless it matters."""
        graph = self.graph
        terms = rewritten(graph.of_point(self._terms), STABILISING)
        stable = Interpreter(self._inputs, plain(terms), self._names)
        here, near = (self._sums(stable, point * (1 + nudge)) for nudge in (0, NUDGE))
        if here is None or near is None:
            return not np.isfinite(found)
        with np.errstate(invalid="ignore"):
            return _matches(found, here, NUDGES_ALLOWED * np.abs(here - near).sum())

    def _sums(self, interpreter: Interpreter, point: Array, watch: Any = None) -> Array | None:
        terms = interpreter(self._held | {self.graph.point: point}, watch)[: len(self._terms)]
        if any(term is None for term in terms):
            return None
        with np.errstate(all="ignore"):
            return np.array([np.sum(term) for term in terms])

    def _watch(self, node: Any, inputs: list[Any], outputs: list[Any]) -> None:
        self._largest = max(self._largest, getattr(outputs[0], "size", 0))
        if not self.singular and node.outputs[0] in self._interpreter.moving:
            self.singular = can_be_singular(node) and not all(
                np.isfinite(array).all() for array in (*inputs, *outputs)
            )


def _matches(found: float, sums: Array, slack: float = 0.0) -> bool:
    if not np.isfinite(sums).all():
        return not np.isfinite(found)
    tolerance = ABSOLUTE_TOLERANCE + RELATIVE_TOLERANCE * np.abs(sums).sum() + slack
    return bool(abs(found - sums.sum()) <= tolerance)
