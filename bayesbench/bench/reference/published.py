"""Published draws in the place of our own."""

from collections.abc import Mapping, Sequence

import numpy as np
import pymc as pm
from pymc.pytensorf import compile as compile_function
from pytensor.graph import vectorize_graph
from pytensor.tensor import tensor

from bayesbench.bench.case import Case
from bayesbench.bench.reference.chains import values_at
from bayesbench.core.errors import ModelError
from bayesbench.graphs.function import MODE
from bayesbench.model.target import Target
from bayesbench.numerics import Array


def published_draws(
    case: Case, target: Target, labels: Sequence[str], partial: bool = False
) -> tuple[Array, Array | None]:
    """The scored values, and the points on R^d if the draws cover every free variable.

    With `partial`, what they do not give is NaN, and no error.
    """
    given = case.call("reference_draws")
    if not given:
        raise ModelError('The sampler "stan" needs a function reference_draws() in the model file.')
    layout = target.layout
    draws = {name: np.asarray(given[name], float) for name in layout.shapes if name in given}
    leading = next(iter(draws.values()), np.empty((0, 0))).shape[:2]
    for name, array in draws.items():
        if array.shape != (*leading, *layout.shapes[name]):
            raise ModelError(
                f"reference_draws() gives {name!r} the shape {array.shape}, and "
                f"(chain, draw, ...) is {(*leading, *layout.shapes[name])}."
            )
    points = None
    if all(name in draws for name in target.coordinates.shapes):
        points = points_of(target, draws)

    position = {label: column for column, label in enumerate(layout.labels)}
    values = layout.join(draws, leading)[..., [position[label] for label in labels]]
    absent = np.isnan(values).all(axis=(0, 1))
    if absent.any() and points is not None:
        values[..., absent] = values_at(target, points, labels)[..., absent]
    elif absent.any() and not partial:
        raise ModelError(
            f"reference_draws() has neither {labels[int(np.argmax(absent))]!r} nor every free "
            "variable. Add it, or leave it out of VARIABLES."
        )
    return values, points if points is not None and np.isfinite(points).all() else None


def points_of(target: Target, draws: Mapping[str, Array]) -> Array:
    """The (chain, draw, dim) points on R^d that give these draws of the free variables."""
    leading = next(iter(draws.values())).shape[:2]
    with target.compiling("published"):
        return target.coordinates.join(_unconstrained(target.model, draws), leading)


def _unconstrained(model: pm.Model, draws: Mapping[str, Array]) -> dict[str, Array]:
    graphs = [
        transform.forward(rv, *rv.owner.inputs)
        if (transform := model.rvs_to_transforms[rv])
        else rv
        for rv in model.free_RVs
    ]
    batched = {rv: tensor(shape=(None, None, *rv.type.shape)) for rv in model.free_RVs}
    function = compile_function(list(batched.values()), vectorize_graph(graphs, batched), mode=MODE)
    names = [rv.name for rv in model.free_RVs]
    with np.errstate(all="ignore"):
        return dict(zip(names, function(*(draws[name] for name in names)), strict=True))
