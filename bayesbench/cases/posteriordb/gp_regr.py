"""Gaussian process regression on eleven simulated points, with the function integrated out.

y ~ N(0, K + sigma I), where K_ij = alpha^2 exp(-(x_i - x_j)^2 / (2 rho^2)), so sigma is a variance.
rho ~ Gamma(25, rate 4); alpha and sigma are half-normal with scales 2 and 1. Mildly skewed.
"""

import numpy as np
import pymc as pm

from bayesbench.cases.common.clone import read_data, stan_draws
from bayesbench.cases.common.kernels import squared_exponential

SOURCE = "posteriordb"
DIFFICULTY = "easy"
REAL_DATA = False
REFERENCE = {"sampler": "stan", "target_accept": 0.9}


reference_draws = stan_draws


def model(posterior: str) -> pm.Model:
    data = read_data(posterior)
    with pm.Model() as process:
        rho = pm.Gamma("rho", alpha=25.0, beta=4.0)
        alpha = pm.HalfNormal("alpha", 2.0)
        sigma = pm.HalfNormal("sigma", 1.0)
        covariance = squared_exponential(data["x"], alpha, rho) + sigma * np.eye(len(data["x"]))
        pm.MvNormal("y", np.zeros(len(data["x"])), covariance, observed=data["y"])
    return process
