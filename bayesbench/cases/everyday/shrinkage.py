"""A regression on 30 correlated predictors, four of them real, with a regularised horseshoe."""

import numpy as np
import pymc as pm

SOURCE = "Constructed"
DIFFICULTY = "hard"
REAL_DATA = False
# A horseshoe needs very short steps.
REFERENCE = {"draws": 3000, "target_accept": 0.99, "ess": 2000, "budget_seconds": 240}
# Their tails leave no fourth moment, so no run can estimate their sds.
NO_MOMENTS = ["local", "slab2"]


def model() -> pm.Model:
    rng = np.random.default_rng(201)
    n, p, expected = 100, 30, 5
    design = 0.5 * rng.normal(size=(n, 1)) + np.sqrt(0.75) * rng.normal(size=(n, p))
    effects = np.zeros(p)
    effects[[2, 9, 15, 24]] = [1.5, -1.0, 0.6, 0.3]
    outcome = 0.5 + design @ effects + rng.normal(size=n)

    with pm.Model(coords={"feature": [f"x{j}" for j in range(p)], "row": np.arange(n)}) as m:
        X = pm.Data("X", design, dims=("row", "feature"))
        sigma = pm.HalfNormal("sigma", 2)
        tau = pm.HalfStudentT("tau", nu=3, sigma=expected / (p - expected) * sigma / np.sqrt(n))
        local = pm.HalfStudentT("local", nu=3, sigma=1, dims="feature")
        slab2 = pm.InverseGamma("slab2", 3, 8)
        z = pm.Normal("z", dims="feature")
        scale = tau * local / pm.math.sqrt(1 + (tau * local) ** 2 / slab2)
        beta = pm.Deterministic("beta", z * scale, dims="feature")
        intercept = pm.Normal("intercept", 0, 3)
        pm.Normal("y", intercept + X @ beta, sigma, observed=outcome, dims="row")
    return m
