"""PyMC's own log density and variables at a few points, which the compiled ones must match."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from bayesbench.graphs.conversions import can_be_singular
from bayesbench.graphs.function import Data
from bayesbench.graphs.interpreter import Interpreter, Watch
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
# A variable has no natural unit, so it may be off by what a step too short to matter does to it.
VARIABLE_TOLERANCE, LEAST_ERROR, SHORT_STEP, SHORT_STEPS = 1e-9, 1e-13, 1e-7, 3
STABILISING = ("local_check_parameter_to_ninf_switch", "canonicalize", "stabilize", "specialize")


class Values(NamedTuple):
    """The sum of each term, and each reported variable. What PyMC cannot compute there is NaN."""

    sums: Array
    variables: list[Array]
    computed: bool

    @property
    def has_density(self) -> bool:
        return bool(np.isfinite(self.sums).all())


def points_near(start: Array) -> Array:
    offsets = np.random.default_rng(0).uniform(-1, 1, (len(SPREADS), len(start)))
    return np.nan_to_num(start, posinf=0, neginf=0) + offsets * np.array(SPREADS)[:, None]


class Agreement:
    """Refuses a model that cannot be evaluated, such as one with an index out of range."""

    def __init__(self, graph: ModelGraph) -> None:
        self.graph = graph
        terms, names, reported = graph.terms, graph.term_names, graph.variables
        # The values of any discrete variables. PyMC's density is the joint one.
        self.held: dict[Any, Array] = {}
        if discrete := graph.discrete:
            terms, names = discrete.joint_terms, discrete.joint_names
            reported = discrete.joint_reported
            self.held = discrete.variables.inputs_at(discrete.variables.start)
        self._inputs, self._names = list({graph.point: None, **self.held}), [*names, *graph.names]
        self._outputs, self._count = graph.of_point([*terms, *reported]), len(terms)
        self.as_written = Interpreter(self._inputs, plain(self._outputs), self._names)

    @cached_property
    def stabilised(self) -> Interpreter:
        """PyMC rewrites its graph for stability, which is too slow to do unless it matters."""
        return Interpreter(self._inputs, plain(rewritten(self._outputs, STABILISING)), self._names)

    def values(
        self, interpreter: Interpreter, given: Data, point: Array, watch: Watch | None = None
    ) -> Values:
        results = interpreter({**given, self.graph.point: point}, watch)
        found = [np.asarray(np.nan if result is None else result, float) for result in results]
        with np.errstate(all="ignore"):
            sums = np.array([term.sum() for term in found[: self._count]])
        computed = all(term is not None for term in results[: self._count])
        return Values(sums, found[self._count :], computed)

    def expected(self, data: Data, points: Array) -> "Expected":
        largest, singular = 0, False

        def watch(node: Any, inputs: list[Any], outputs: list[Any]) -> None:
            nonlocal largest, singular
            largest = max(largest, getattr(outputs[0], "size", 0))
            if not singular and node.outputs[0] in self.as_written.moving:
                singular = can_be_singular(node) and not all(
                    np.isfinite(array).all() for array in (*inputs, *outputs)
                )

        known: list[Values] = []
        for point in points:
            known.append(self.values(self.as_written, {**data, **self.held}, point, watch))
            if largest > LARGE and known[-1].has_density:
                break
        return Expected(self, data, points[: len(known)], known, singular)


@dataclass(frozen=True)
class Expected:
    """`singular` says that infinities arise on the way, as with the log of a zero dose."""

    agreement: Agreement
    data: Data
    points: Array
    known: list[Values]
    singular: bool

    @property
    def has_density(self) -> bool:
        """Without one at some point, agreement shows nothing."""
        return any(values.has_density for values in self.known)

    def complaint(self, target: Target) -> str:
        """How the target differs from PyMC's values, or nothing."""
        for point, given, density, scalars, known in self._compared(target):
            if not (
                _matches(density, known.sums)
                or target.cut_off(point[None])[0]
                or self._density_excused(density, given, point)
            ):
                return f"its log density is {density:.6g} where PyMC's is {known.sums.sum():.6g}"
            wanted = _scalars(target, known)
            if (wrong := _differs(scalars, wanted)).any():
                wrong &= ~self._scalars_excused(target, scalars, given, point)
            if wrong.any():
                at = int(np.argmax(wrong))
                name = target.layout.name_at(at)
                return f"its {name!r} is {scalars[at]:.9g} where PyMC's is {wanted[at]:.9g}"
        return ""

    def _compared(self, target: Target) -> Iterator[tuple[Array, Data, float, Array, Values]]:
        """A density with discrete variables summed out, times the chance of one draw of them, must
        be the joint density at that draw.
        """
        agreement, conditionals = self.agreement, target.conditionals
        found = target.log_density(self.points), target.without_discrete().scalars(self.points)
        for point, density, scalars, known in zip(self.points, *found, self.known, strict=True):
            given = self.data
            if conditionals is not None:
                drawn = conditionals.draw(point[None], np.zeros(1, int), np.random.default_rng(0))
                given = {**given, **conditionals.variables.inputs_at(drawn.values[0])}
                density += drawn.log_chances[0]
                scalars[conditionals.columns] = drawn.scalars[0]
                known = agreement.values(agreement.as_written, given, point)
            if known.computed or conditionals is not None:
                yield point, given, density, scalars, known

    def _stable(self, given: Data, point: Array) -> Values:
        return self.agreement.values(self.agreement.stabilised, given, point)

    def _density_excused(self, found: float, given: Data, point: Array) -> bool:
        here, near = (self._stable(given, point * (1 + nudge)).sums for nudge in (0, NUDGE))
        with np.errstate(invalid="ignore"):
            return _matches(found, here, NUDGES_ALLOWED * np.abs(here - near).sum())

    def _scalars_excused(self, target: Target, found: Array, given: Data, point: Array) -> Array:
        steps = SHORT_STEP * np.random.default_rng(0).normal(size=(SHORT_STEPS, len(point)))
        here, *near = (_scalars(target, self._stable(given, point + s)) for s in (0, *steps))
        with np.errstate(invalid="ignore"):
            moved = np.nan_to_num(np.abs(near - here)).max(axis=0)
        slack = NUDGES_ALLOWED * moved + RELATIVE_TOLERANCE * np.abs(here) + LEAST_ERROR
        return ~_differs(found, here, slack)


def _matches(found: float, sums: Array, slack: float = 0.0) -> bool:
    if not np.isfinite(sums).all():
        return not np.isfinite(found)
    tolerance = ABSOLUTE_TOLERANCE + RELATIVE_TOLERANCE * np.abs(sums).sum() + slack
    return bool(abs(found - sums.sum()) <= tolerance)


def _scalars(target: Target, values: Values) -> Array:
    """Where there is no density, the variables do not matter."""
    if not values.has_density:
        return np.full(target.layout.size, np.nan)
    pairs = zip(values.variables, target.layout.shapes.values(), strict=True)
    return np.concatenate([np.broadcast_to(value, shape).ravel() for value, shape in pairs])


def _differs(found: Array, wanted: Array, slack: Array | float = 0.0) -> Array:
    with np.errstate(invalid="ignore"):
        close = np.abs(found - wanted) <= VARIABLE_TOLERANCE * np.abs(wanted) + slack
    return np.isfinite(wanted) & ~close
