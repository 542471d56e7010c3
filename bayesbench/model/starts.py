"""A seeded spread of starting points, on the scale of the prior."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pytensor.graph.traversal import ancestors
from pytensor.scan.op import Scan
from pytensor.tensor.random.basic import InvGammaRV

from bayesbench.graphs.function import QUICK_MODE, Data, Function
from bayesbench.graphs.rewriting import rebuilt
from bayesbench.model.graph import ELEMENTWISE, ModelGraph, initial_graphs
from bayesbench.numerics import Array, sobol

COUNT = 64
JITTER = 2.0
# PyMC draws a recursion step by step in Python, so the starts of a longer one are only jittered.
LONGEST_DRAWN_SERIES = 200
# A vague prior's draws lie hundreds of units out on a log scale, where no climb can start.
FURTHEST_LOG = 20.0


class Starts(NamedTuple):
    """`all_drawn` says that every prior could be drawn from."""

    points: Array
    all_drawn: bool


@dataclass(frozen=True)
class PriorDraws:
    """`function` takes a point to fall back on, and gives each free variable's coordinates."""

    graph: ModelGraph
    function: Function
    has_flat_prior: bool

    def starts(self, initial: Array, data: Data, seed: int) -> Starts:
        """PyMC's initial point, then prior draws alternating with jittered copies of it."""
        first, names = _finite(initial), [rv.name for rv in self.graph.model.free_RVs]
        cube = sobol.uniform(COUNT, min(len(first), 1000), seed)[:, np.arange(len(first)) % 1000]
        points = first + JITTER * (2 * cube - 1)
        points[0] = first
        # Rows 1, 2, 5, 6, ...: consecutive Sobol points lie on opposite sides.
        for row in np.flatnonzero(np.isin(np.arange(COUNT) % 4, (1, 2))):
            try:
                values = self.function([points[row]], data, seed + int(row))
            except NotImplementedError:  # a density with no way to draw from it
                return Starts(points, False)
            except (ValueError, ArithmeticError, AssertionError, IndexError):
                continue  # a draw that its children refuse
            draw = self.graph.coordinates.join(dict(zip(names, values, strict=True)))
            points[row] = np.where(np.isfinite(draw) & (draw != first), draw, points[row])
        return Starts(points, not self.has_flat_prior)


def prior_draws(graph: ModelGraph) -> PriorDraws:
    model, flat = graph.model, pm.Flat.rv_type | pm.HalfFlat.rv_type
    drawable = [rv for rv in model.free_RVs if not isinstance(rv.owner.op, flat)]
    strategies: dict[Any, Any] = dict.fromkeys(drawable, "prior")
    transforms = {}
    for name, start in graph.coordinates.split(graph.start).items():
        rv, part = model[name], graph.coordinates.slices[name]
        if start.size > LONGEST_DRAWN_SERIES and _is_plain_recursion(model, rv):
            strategies[rv] = start
        if isinstance(transform := model.rvs_to_transforms[rv], ELEMENTWISE):
            transforms[rv] = _WithinReach(transform, graph.point[part].reshape(start.shape))
    graphs = rebuilt(initial_graphs(model, strategies, transforms), _without_division_by_zero)
    function = Function([graph.point], graph.copy.detached(graphs), QUICK_MODE)
    return PriorDraws(graph, function, len(drawable) < len(model.free_RVs))


@dataclass(frozen=True)
class _WithinReach:
    """A transform that puts `instead` in place of a far draw, before its children are drawn."""

    transform: Any
    instead: Any

    def forward(self, value: Any, *inputs: Any) -> Any:
        drawn = self.transform.forward(value, *inputs)
        near = pt.switch(abs(drawn - self.instead) < FURTHEST_LOG, drawn, self.instead)
        return drawn.type.filter_variable(near)

    def backward(self, value: Any, *inputs: Any) -> Any:
        return self.transform.backward(value, *inputs)


def _without_division_by_zero(node: Any, inputs: list[Any]) -> list[Any] | None:
    """PyTensor inverts a gamma draw as a Python float, which raises if it has underflowed."""
    if not isinstance(node.op, InvGammaRV):
        return None
    generator, size, shape, scale = inputs
    after, drawn = pt.random.basic._gamma.make_node(generator, size, shape, 1 / scale).outputs
    return [after, 1 / drawn]


def _finite(point: Array) -> Array:
    return np.where(np.isfinite(point), point, 0.0)


def _is_plain_recursion(model: pm.Model, rv: Any) -> bool:
    """With no transform, so that its coordinates are its values."""
    if model.rvs_to_transforms[rv] is not None:
        return False
    inner = ancestors(getattr(rv.owner.op, "inner_outputs", ()))
    return any(isinstance(v.owner.op, Scan) for v in inner if v.owner)
