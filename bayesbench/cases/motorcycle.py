"""Motorcycle crash: Gaussian process regression of head acceleration on time.

acceleration ~ N(0, K + sigma^2 I) at every third of the 133 readings, where K is squared
exponential. length ~ Gamma(4, rate 0.5); amplitude and sigma are half-normal with scales 100 and
50. There are three skewed parameters, and each evaluation costs a Cholesky factorisation.
"""

import numpy as np
import pymc as pm

from bayesbench.cases.common.kernels import squared_exponential
from bayesbench.cases.common.r_data import r_data

SOURCE = "Silverman (1985); data in MASS"
DIFFICULTY = "moderate"
REAL_DATA = True
REFERENCE = {"target_accept": 0.9}


def model() -> pm.Model:
    readings = r_data("MASS", "mcycle")[::3]
    times = readings["times"].to_numpy()
    with pm.Model() as crash:
        length = pm.Gamma("length", alpha=4.0, beta=0.5)
        amplitude = pm.HalfNormal("amplitude", 100.0)
        sigma = pm.HalfNormal("sigma", 50.0)
        covariance = squared_exponential(times, amplitude, length) + sigma**2 * np.eye(len(times))
        observed = readings["accel"].to_numpy()
        pm.MvNormal("acceleration", np.zeros(len(times)), covariance, observed=observed)
    return crash
