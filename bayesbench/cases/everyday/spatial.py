"""Disease counts on an 11 by 11 lattice, with a BYM2 mixture of ICAR and independent effects."""

import numpy as np
import pymc as pm

SOURCE = "Constructed"
DIFFICULTY = "hard"
REAL_DATA = False
# The ICAR's soft sum-to-zero constraint is stiff, so each draw takes hundreds of steps.
REFERENCE = {"draws": 2000, "ess": 2000, "budget_seconds": 300}


def model() -> pm.Model:
    rng = np.random.default_rng(801)
    row, column = np.indices((11, 11)).reshape(2, -1)
    areas = len(row)
    adjacent = (abs(row[:, None] - row) + abs(column[:, None] - column) == 1).astype(int)
    covariance = np.linalg.pinv(
        np.diag(adjacent.sum(axis=1)) - adjacent, hermitian=True, rtol=1e-10
    )
    scaling = np.exp(np.log(np.diag(covariance)).mean())
    expected = rng.gamma(4, 3, areas)
    deprivation = rng.normal(size=areas)
    surface = 0.45 * np.sin(row / 2.5) * np.cos(column / 3) + rng.normal(0, 0.2, areas)
    cases = rng.poisson(expected * np.exp(0.2 * deprivation + surface))

    with pm.Model(coords={"area": np.arange(areas)}) as m:
        x = pm.Data("deprivation", deprivation, dims="area")
        intercept = pm.Normal("intercept", 0, 1)
        slope = pm.Normal("slope", 0, 1)
        sigma = pm.HalfNormal("sigma", 1)
        share = pm.Beta("share", 1, 1)
        smooth = pm.ICAR("smooth", W=adjacent, dims="area")
        rough = pm.Normal("rough", dims="area")
        effect = pm.math.sqrt(share / scaling) * smooth + pm.math.sqrt(1 - share) * rough
        risk = pm.Deterministic(
            "risk", pm.math.exp(intercept + slope * x + sigma * effect), dims="area"
        )
        pm.Poisson("cases", expected * risk, observed=cases, dims="area")
    return m
