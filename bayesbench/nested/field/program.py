"""A traced function as one flat list of steps, which can be read and run in parts."""

import math
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import jax
import numpy as np
from jax.extend.core import Literal

# Values are numbered. The outer point is the first, and the data follow this one.
LATENT = 1
# Their results have no slope.
LEVEL = frozenset(("stop_gradient", "sign", "floor", "ceil", "round"))
LONG_GATHER = 2048

type Values = dict[int, Any]


@dataclass(frozen=True, eq=False)
class Step:
    primitive: Any
    params: dict[str, Any]
    inputs: tuple[int, ...]
    outputs: tuple[int, ...]

    @property
    def name(self) -> str:
        return str(self.primitive.name)

    def __call__(self, *inputs: Any) -> Sequence[Any]:
        results = self.primitive.bind(*inputs, **self.primitive.get_bind_params(self.params))
        if self.name == "gather" and results.size >= LONG_GATHER:
            # Its derivative is a scatter, which would compute what it adds one entry at a time.
            results = jax.lax.optimization_barrier(results)
        return results if self.primitive.multiple_results else [results]


class Program:
    """Of `function(outer, latent, data)`. The values that change with `latent` are `moving`."""

    def __init__(self, function: Callable[..., Sequence[Any]], *example: Any) -> None:
        traced = jax.make_jaxpr(function)(*example)
        self.steps: list[Step] = []
        self.avals = list(traced.in_avals)
        self.constants: Values = {}
        self._makers: dict[int, Step] = {}
        self.outputs = self._inline(traced, range(len(self.avals)))
        self.moving, following = {LATENT}, {LATENT}
        for step in self.steps:
            if not following.isdisjoint(step.inputs):
                following.update(step.outputs)
            if step.name not in LEVEL and not self.moving.isdisjoint(step.inputs):
                self.moving.update(o for o in step.outputs if self.avals[o].dtype.kind == "f")
        # What the outer point alone decides.
        self.settled = [out for step in self.steps for out in step.outputs if out not in following]
        self.gathers = any(s.name == "gather" and s.outputs[0] in self.moving for s in self.steps)

    def shape(self, value: int) -> tuple[int, ...]:
        return tuple(self.avals[value].shape)

    def size(self, value: int) -> int:
        return math.prod(self.shape(value))

    def maker(self, value: int) -> Step:
        return self._makers[value]

    def behind(self, values: Iterable[int], known: Collection[int] = ()) -> list[Step]:
        """The steps that it takes to compute `values`, in order."""
        wanted, steps = set(values), []
        for step in reversed(self.steps):
            if any(output in wanted and output not in known for output in step.outputs):
                steps.append(step)
                wanted.update(step.inputs)
        return steps[::-1]

    def given(self, outer: Any, latent: Any, data: Sequence[Any]) -> Values:
        return self.constants | dict(enumerate([outer, latent, *data]))

    def run(
        self, known: Mapping[int, Any], wanted: Iterable[int], held: Collection[int] = ()
    ) -> Values:
        """`known` with the values on the way to `wanted`. Those that are `held` get no slope."""
        values = dict(known)
        for step in self.behind(wanted, known):
            results = step(*map(values.get, step.inputs))
            for output, result in zip(step.outputs, results, strict=True):
                result = jax.lax.stop_gradient(result) if output in held else result
                values.setdefault(output, result)
        return values

    def _new(self, aval: Any) -> int:
        self.avals.append(aval)
        return len(self.avals) - 1

    def _constant(self, aval: Any, value: Any) -> int:
        self.constants[number := self._new(aval)] = value
        return number

    def _inline(self, traced: Any, inputs: Iterable[int]) -> list[int]:
        numbers = dict(zip(traced.jaxpr.invars, inputs, strict=True))
        for variable, value in zip(traced.jaxpr.constvars, traced.consts, strict=True):
            numbers[variable] = self._constant(variable.aval, value)

        def number(atom: Any) -> int:
            is_literal = isinstance(atom, Literal)
            return self._constant(atom.aval, atom.val) if is_literal else numbers[atom]

        for equation in traced.jaxpr.eqns:
            given = tuple(map(number, equation.invars))
            if equation.primitive.name == "jit":
                outputs = self._inline(equation.params["jaxpr"], given)
            else:
                outputs = [self._new(variable.aval) for variable in equation.outvars]
                step = self._narrowed(Step(equation.primitive, equation.params, given, (*outputs,)))
                self.steps.append(step)
                self._makers |= dict.fromkeys(outputs, step)
            numbers.update(zip(equation.outvars, outputs, strict=True))
        return [number(atom) for atom in traced.jaxpr.outvars]

    def _narrowed(self, step: Step) -> Step:
        """A slice of the whole point reads its own piece, so that outer variables do not move."""
        whole = self._makers.get(step.inputs[0]) if step.name == "slice" else None
        if whole is None or whole.name != "concatenate" or len(self.shape(step.inputs[0])) != 1:
            return step
        [start], [limit] = step.params["start_indices"], step.params["limit_indices"]
        ends = np.cumsum([0, *map(self.size, whole.inputs)])
        piece = int(np.searchsorted(ends, start, side="right")) - 1
        if piece == len(whole.inputs) or limit > ends[piece + 1]:
            return step
        offset = int(ends[piece])
        bounds = {"start_indices": (start - offset,), "limit_indices": (limit - offset,)}
        narrower = replace(step, params=step.params | bounds, inputs=(whole.inputs[piece],))
        return self._narrowed(narrower)
