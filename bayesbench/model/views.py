"""Other models over the same random variables, compiled at a target's expense."""

from collections.abc import Hashable, Sequence
from contextlib import AbstractContextManager
from typing import Any

import pymc as pm

from bayesbench.core.meter import CompileMeter
from bayesbench.model.compiled import target_of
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


class _Forwarding(CompileMeter):
    def __init__(self, meter: CompileMeter, part: Hashable) -> None:
        super().__init__()
        self.meter, self.part = meter, part

    def measure(self, part: object) -> AbstractContextManager[None]:  # type: ignore[override]
        return self.meter.measure(self.part)


def companion(owner: Target, key: Hashable, model: pm.Model) -> Target:
    """The target of `model`, whose compilation counts as that of the owner's part `key`."""
    with owner.compiled.compiling(key):
        other = target_of(model, owner.context)
    other.compiled.meter = _Forwarding(owner.compiled.meter, key)
    return other


def on_own_scale(target: Target) -> Target:
    """The same density without transforms: a point holds the free variables as they are."""

    def build() -> pm.Model:
        model = view(target.model, target.model.free_RVs, transformed=False)
        model.deterministics.extend(target.model.deterministics)
        return model

    return companion(target, "own scale", target.part("own scale", build))
