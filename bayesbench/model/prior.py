"""Independent draws from a model's prior, as points of its target, and the likelihood there."""

from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pymc.distributions.distribution import PartialObservedRV
from pymc.distributions.shape_utils import change_dist_size
from pytensor.graph import vectorize_graph
from pytensor.graph.traversal import ancestors
from pytensor.tensor.random.op import RandomVariable

from bayesbench.core.errors import NotApplicable
from bayesbench.graphs.function import Function
from bayesbench.graphs.rewriting import flattened
from bayesbench.model.target import Target
from bayesbench.numerics import Array

UNDRAWABLE = (pm.Flat.rv_type, pm.HalfFlat.rv_type, PartialObservedRV)
ADVICE = 'Use proposal="gaussian".'


def draw(target: Target, count: int, seed: int) -> Array:
    """A row is NaN where a draw breaks a constraint that only a transform states, as order is."""
    target.require_continuous("Sampling from the prior", ADVICE)
    for variable in target.frozen.model.free_RVs:
        if isinstance(variable.owner.op, UNDRAWABLE):
            raise NotApplicable(f"The prior of {variable.name!r} cannot be drawn from. {ADVICE}")
    try:
        function, batched = target.part("prior", lambda: _compile(target))
        if batched:
            return function([count], target.frozen.data, seed)[0]
        return np.array([function([1], target.frozen.data, (seed, k))[0] for k in range(count)])
    except (NotImplementedError, ValueError, TypeError, ArithmeticError) as error:
        cause = type(error).__name__  # its text may hold data, and reports show this reason
        raise NotApplicable(f"The prior cannot be drawn from ({cause}). {ADVICE}") from error


def log_likelihood(target: Target, points: Array) -> Array:
    """The observed terms and the Potentials."""
    terms = target.compiled.graph.terms[len(target.frozen.model.free_RVs) :]
    target.context.spend(len(points))
    if not terms:
        return np.zeros(len(points))
    [values] = target.evaluate("likelihood", lambda: [sum(term.sum() for term in terms)], points)
    return np.where(np.isfinite(values), values, -np.inf)


def _compile(target: Target) -> tuple[Function, bool]:
    model, count = target.compiled.graph.model, pt.lscalar("count")
    free = model.free_RVs
    point = flattened([_transformed(model, variable) for variable in free])
    replace = {variable: model.rvs_to_values[variable] for variable in model.observed_RVs}
    known = {*free, *model.observed_RVs}
    roots = [variable for variable in free if known.isdisjoint(ancestors(variable.owner.inputs))]
    children = [variable for variable in free if variable not in roots]
    # PyTensor's own random variables take batched parameters, and PyMC's compound ones, such as
    # a random walk, do not. A model with one of those as a child is drawn a point at a time.
    batched = all(isinstance(child.owner.op, RandomVariable) for child in children)
    if batched:
        replace |= {root: change_dist_size(root, count, expand=True) for root in roots}
        for child in children:
            op, (generator, _, *parameters) = child.owner.op, child.owner.inputs
            size = (count, *target.layout.shapes[child.name][: child.ndim - op.ndim_supp])
            parameters = vectorize_graph(parameters, replace)
            replace[child] = op.make_node(generator, size, *parameters).outputs[-1]
    point = vectorize_graph(point, replace)
    return Function([count], target.frozen.copy.detached([point])), batched


def _transformed(model: pm.Model, variable: Any) -> Any:
    transform = model.rvs_to_transforms[variable]
    return variable if transform is None else transform.forward(variable, *variable.owner.inputs)
