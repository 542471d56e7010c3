"""A seeded spread of starting points, on the scale of the prior."""

import warnings
from typing import Any

import numpy as np
import pymc as pm
from pymc.initial_point import make_initial_point_fn
from pytensor.graph import Variable
from pytensor.graph.traversal import ancestors, graph_inputs
from pytensor.scan.op import Scan
from pytensor.tensor.random.op import RandomVariable
from pytensor.tensor.sharedvar import TensorSharedVariable

from bayesbench.model.graph import ModelGraph
from bayesbench.numerics import Array, sobol

COUNT = 64
JITTER = 2.0
# PyMC draws a recursion step by step in Python, so the starts of a longer one are only jittered.
LONGEST_DRAWN_SERIES = 200


class Starts:
    def __init__(self, model: pm.Model, graph: ModelGraph) -> None:
        self.graph = graph
        drawable = [
            rv
            for rv in model.free_RVs
            if not isinstance(rv.owner.op, pm.Flat.rv_type | pm.HalfFlat.rv_type)
        ]
        self.all_drawn = len(drawable) == len(model.free_RVs)
        given = [v for v in model.rvs_to_initial_values.values() if isinstance(v, Variable)]
        # A dim that only gives a variable its shape cannot change under one compiled model.
        lengths = set(model.dim_lengths.values()) - set(
            graph_inputs(_parameters(model), model.free_RVs)
        )
        self.follows_data = any(
            isinstance(root, TensorSharedVariable) and root not in lengths
            for root in graph_inputs([*model.free_RVs, *given])
        )
        strategies: dict[Any, Any] = dict.fromkeys(drawable, "prior")
        for name, start in graph.coordinates.split(graph.start).items():
            if start.size > LONGEST_DRAWN_SERIES and _is_plain_recursion(model, model[name]):
                strategies[model[name]] = start
        self.prior_values = make_initial_point_fn(model=model, overrides=strategies)

    def points(self, seed: int) -> Array:
        """PyMC's initial point, then prior draws alternating with jittered copies of it."""
        with np.errstate(all="ignore"), warnings.catch_warnings(action="ignore"):
            first = self.graph.join(self.graph.initial_values(0))
            first = np.where(np.isfinite(first), first, 0.0)
            dim = len(first)
            cube = sobol.uniform(COUNT, min(dim, 1000), seed)[:, np.arange(dim) % 1000]
            points = first + JITTER * (2 * cube - 1)
            # Rows 1, 2, 5, 6, ...: consecutive Sobol points lie on opposite sides.
            for row in np.flatnonzero(np.isin(np.arange(COUNT) % 4, (1, 2))):
                try:
                    draw = self.graph.join(self.prior_values(seed + int(row)))
                except NotImplementedError:  # a density with no way to draw from it
                    self.all_drawn = False
                    break
                except (ValueError, np.linalg.LinAlgError):  # a draw that its children refuse
                    continue
                points[row] = np.where(np.isfinite(draw) & (draw != first), draw, points[row])
        points[0] = first
        return points


def _is_plain_recursion(model: pm.Model, rv: Variable) -> bool:
    """With no transform, so that its coordinates are its values."""
    if model.rvs_to_transforms[rv] is not None:
        return False
    inner = ancestors(getattr(rv.owner.op, "inner_outputs", ()))
    return any(isinstance(v.owner.op, Scan) for v in inner if v.owner)


def _parameters(model: pm.Model) -> list[Variable]:
    """All that the free variables are made from, but for their sizes."""
    return [
        given
        for rv in model.free_RVs
        for given in (
            rv.owner.op.dist_params(rv.owner)
            if isinstance(rv.owner.op, RandomVariable)
            else rv.owner.inputs
        )
    ]
