"""Other models over the same random variables."""

from collections.abc import Sequence
from typing import Any

import pymc as pm

from bayesbench.model.compiled import related_target
from bayesbench.model.target import Target


def view(model: pm.Model, free: Sequence[Any], transformed: bool) -> pm.Model:
    """`model` with only the given free variables and no Deterministics. It shares the data."""
    part = pm.Model(model=None)
    for variable in free:
        transform = model.rvs_to_transforms[variable] if transformed else None
        part.create_value_var(variable, default_transform=None, transform=transform)
        part.rvs_to_initial_values[variable] = model.rvs_to_initial_values[variable]
    for variable in model.observed_RVs:
        data = model.rvs_to_values[variable]
        part.create_value_var(variable, default_transform=None, transform=None, value_var=data)
    part.named_vars.update({v.name: v for v in (*free, *model.observed_RVs, *model.potentials)})
    part.free_RVs.extend(free)
    part.observed_RVs.extend(model.observed_RVs)
    part.potentials.extend(model.potentials)
    return part


def on_own_scale(target: Target) -> Target:
    """The same density without transforms: a point holds the free variables as they are."""

    def build() -> pm.Model:
        model = view(target.frozen.model, target.frozen.model.free_RVs, transformed=False)
        model.deterministics.extend(target.frozen.model.deterministics)
        return model

    return related_target(target, target.part("own scale", build))
