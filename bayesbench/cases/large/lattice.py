"""Disease counts on a 50 by 50 lattice, with a BYM2 mixture of ICAR and independent effects.

cases ~ Poisson(expected risk), with log risk = intercept + slope x + a spatial and an independent
effect. It stands for a field in two dimensions, with a sum-to-zero constraint over all its areas.
"""

import numpy as np
import pymc as pm

SOURCE = "Constructed"
DIFFICULTY = "hard"
REAL_DATA = False
VARIABLES = ["intercept", "slope", "sigma", "share", "risk"]
# The soft constraint is stiff, so each draw takes hundreds of steps.
REFERENCE = {"ess": 400, "chains": 4, "draws": 1000, "budget_seconds": 420}

SIDE = 50


def _modes(side: int) -> tuple[np.ndarray, np.ndarray]:
    """A line's cosine eigenvectors, and the sd that the lattice's ICAR gives each pair of them."""
    waves = np.pi * np.arange(side) / side
    vectors = np.cos(np.outer(np.arange(side) + 0.5, waves))
    values = np.add.outer(*[2 - 2 * np.cos(waves)] * 2)
    values[0, 0] = np.inf
    return vectors / np.linalg.norm(vectors, axis=0), values**-0.5


def model(centred: bool = False, side: int = SIDE) -> pm.Model:
    rng = np.random.default_rng(2500)
    row, column = np.indices((side, side)).reshape(2, -1)
    adjacent = (abs(row[:, None] - row) + abs(column[:, None] - column) == 1).astype(int)
    vectors, sds = _modes(side)
    scaling = np.exp(np.log(vectors**2 @ sds**2 @ (vectors**2).T).mean())
    surface = (vectors @ rng.normal(0, sds) @ vectors.T).ravel() / np.sqrt(scaling)
    expected, x = rng.gamma(4, 3, side**2), rng.normal(size=side**2)
    cases = rng.poisson(expected * np.exp(0.2 * x + 0.4 * surface + rng.normal(0, 0.2, side**2)))
    with pm.Model() as m:
        fixed = pm.Normal("intercept", 0, 1) + pm.Normal("slope", 0, 1) * x
        sigma, share = pm.HalfNormal("sigma", 1), pm.Beta("share", 1, 1)
        spatial = fixed + sigma * pm.math.sqrt(share / scaling) * pm.ICAR("smooth", W=adjacent)
        rough_sd = sigma * pm.math.sqrt(1 - share)
        if centred:
            log_risk = pm.Normal("log_risk", spatial, rough_sd)
        else:
            log_risk = spatial + rough_sd * pm.Normal("rough", shape=side**2)
        pm.Poisson(
            "cases", expected * pm.Deterministic("risk", pm.math.exp(log_risk)), observed=cases
        )
    return m
