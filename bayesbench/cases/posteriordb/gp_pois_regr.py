"""Eleven simulated Poisson counts with a latent Gaussian process.

k ~ Poisson(exp f) and f = L z, where z ~ N(0, 1) and L is the Cholesky factor of K + 1e-10 I, with
K_ij = alpha^2 exp(-(x_i - x_j)^2 / (2 rho^2)). rho ~ Gamma(25, rate 4), and alpha is half-normal
with scale 2. The counts pin f down, so z follows a thin curved ridge as rho and alpha move.
"""

import numpy as np
import pymc as pm
import pytensor.tensor as pt

from bayesbench.cases.common.clone import read_data, stan_draws
from bayesbench.cases.common.kernels import squared_exponential
from bayesbench.numerics import Array

SOURCE = "posteriordb"
DIFFICULTY = "hard"
REAL_DATA = False
REFERENCE = {"sampler": "stan", "target_accept": 0.99, "draws": 6000, "budget_seconds": 200}
VARIABLES = ["rho", "alpha", "f"]

JITTER = 1e-10


def model(posterior: str) -> pm.Model:
    data = read_data(posterior)
    size = len(data["x"])
    with pm.Model() as process:
        rho = pm.Gamma("rho", alpha=25.0, beta=4.0)
        alpha = pm.HalfNormal("alpha", 2.0)
        root = pt.linalg.cholesky(
            squared_exponential(data["x"], alpha, rho) + JITTER * np.eye(size)
        )
        f = pm.Deterministic("f", root @ pm.Normal("z", shape=size))
        pm.Poisson("k", pt.exp(f), observed=data["k"])
    return process


def reference_draws(posterior: str) -> dict[str, Array]:
    """With z recovered from f, so that the draws also give the evidence."""
    draws, x = stan_draws(posterior), read_data(posterior)["x"]
    alpha, rho = draws["alpha"][..., None, None], draws["rho"][..., None, None]
    root = np.linalg.cholesky(squared_exponential(x, alpha, rho) + JITTER * np.eye(len(x)))
    return draws | {"z": np.linalg.solve(root, draws["f"][..., None])[..., 0]}
