"""A regularised horseshoe regression of 100 simulated rows on 50 correlated predictors."""

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from scipy.linalg import toeplitz

SOURCE = "Piironen and Vehtari (2017); simulated"
DIFFICULTY = "hard"
REAL_DATA = False
# The steps must be short where a large coefficient ties its two factors together.
REFERENCE = {"target_accept": 0.99, "ess": 2500, "budget_seconds": 240}


def model() -> pm.Model:
    rng, n, p, p0 = np.random.default_rng(104), 100, 50, 5
    x = rng.multivariate_normal(np.zeros(p), toeplitz(0.5 ** np.arange(p)), n, method="cholesky")
    y = 1 + x[:, [2, 11, 23, 30, 44]] @ [2.0, -1.5, 1.0, 0.5, -0.3] + rng.normal(size=n)

    with pm.Model(coords={"predictor": [f"x{i}" for i in range(p)]}) as m:
        sigma = pm.HalfNormal("sigma", 2.5)
        tau = pm.HalfStudentT("tau", nu=2, sigma=p0 / (p - p0) * sigma / np.sqrt(n))
        lam = pm.HalfStudentT("lam", nu=5, sigma=1, dims="predictor")
        c2 = pm.InverseGamma("c2", 2, 8)
        z = pm.Normal("z", dims="predictor")
        slab = pt.sqrt(c2 / (c2 + tau**2 * lam**2))
        beta = pm.Deterministic("beta", z * tau * lam * slab, dims="predictor")
        pm.Normal("y", pm.Normal("beta0", 0, 5) + pt.dot(x, beta), sigma, observed=y)
    return m
