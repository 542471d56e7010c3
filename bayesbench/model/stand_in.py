"""The model as we integrate it, where the user's own has no proper density on R^d."""

from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pymc.logprob.transforms import CircularTransform

from bayesbench.discrete.families import is_discrete

COPIED_LISTS = ("free_RVs", "observed_RVs", "potentials", "deterministics")
COPIED_MAPPINGS = (
    *("named_vars", "rvs_to_values", "values_to_rvs"),
    *("rvs_to_transforms", "rvs_to_initial_values"),
)


class OneTurn(pm.distributions.transforms.Interval):
    """Maps the line onto (-pi, pi) once. PyMC's own wraps, and repeats every mode without end."""

    name = CircularTransform.name

    def __init__(self) -> None:
        super().__init__(-np.pi, np.pi)

    def forward(self, value: Any, *inputs: Any) -> Any:
        inside = np.nextafter(np.pi, 0)
        angle = pt.arctan2(pt.sin(value), pt.cos(value))
        return super().forward(pt.clip(angle, -inside, inside), *inputs)


def stand_in_for(model: pm.Model) -> pm.Model | None:
    """None if the model serves as it is. A stand-in shares its variables and its data."""
    transforms = model.rvs_to_transforms
    circular = [rv for rv in model.free_RVs if isinstance(transforms[rv], CircularTransform)]
    only_discrete = all(map(is_discrete, model.free_RVs))
    if not (circular or only_discrete):
        return None
    other = pm.Model(model=None)
    for name in COPIED_LISTS:
        getattr(other, name).extend(getattr(model, name))
    for name in COPIED_MAPPINGS:
        getattr(other, name).update(getattr(model, name))
    other.rvs_to_transforms.update(dict.fromkeys(circular, OneTurn()))
    if only_discrete:
        # Every method needs a coordinate. This one integrates to one, and is not reported.
        with other:
            pm.Normal("no continuous variable")
    return other
