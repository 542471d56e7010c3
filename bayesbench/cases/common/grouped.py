"""What the random-intercept families share: their design, true values and priors."""

from typing import Any

import numpy as np
import pymc as pm

from bayesbench.numerics import Array

SLOPE, SIGMA = 0.8, 1.0


def simulate(
    random: np.random.Generator, groups: int, rows_per_group: int, intercept: float
) -> tuple[Array, Array, Array]:
    """Each row's group, predictor and true linear predictor."""
    group = np.repeat(np.arange(groups), rows_per_group)
    effects, x = random.normal(0, SIGMA, groups), random.normal(size=len(group))
    return group, x, intercept + SLOPE * x + effects[group]


def population() -> tuple[Any, Any, Any]:
    """The intercept, the slope and the sd of the groups, in the enclosing model."""
    return (
        pm.Normal("intercept", 0.0, 2.5),
        pm.Normal("slope", 0.0, 2.5),
        pm.HalfNormal("sigma", 2.0),
    )


def reference_settings(groups: int = 100, rows_per_group: int = 10) -> dict[str, Any]:
    """Draws of thousands of groups at the usual effective size would not fit in memory."""
    return {"target_accept": 0.9} | ({"ess": 2000, "draws": 1000} if groups > 500 else {})
