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

SOURCE = "posteriordb"
DIFFICULTY = "hard"
REAL_DATA = False
REFERENCE = {"sampler": "stan", "target_accept": 0.99}
VARIABLES = ["rho", "alpha", "f"]

reference_draws = stan_draws


def model(posterior: str) -> pm.Model:
    data = read_data(posterior)
    size = len(data["x"])
    with pm.Model() as process:
        rho = pm.Gamma("rho", alpha=25.0, beta=4.0)
        alpha = pm.HalfNormal("alpha", 2.0)
        root = pt.linalg.cholesky(squared_exponential(data["x"], alpha, rho) + 1e-10 * np.eye(size))
        f = pm.Deterministic("f", root @ pm.Normal("z", shape=size))
        pm.Poisson("k", pt.exp(f), observed=data["k"])
    return process
