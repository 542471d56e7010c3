"""Biochemical oxygen demand: a saturating curve through six points.

demand ~ N(limit (1 - exp(-rate days)), sd sigma). limit is uniform on (0, 60), rate on (0, 6),
and sigma has the improper density 1 / sigma, which the evidence includes as written. The
posterior is an L-shaped ridge whose two arms run to the edges of the prior.
"""

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from scipy.special import gamma

from bayesbench.cases.common.exact import Box, Exact, exact_answer, moments
from bayesbench.numerics import Array

SOURCE = "DiCiccio et al. (1997); data of Marske (1967)"
DIFFICULTY = "hard"
REAL_DATA = True
REFERENCE = {"target_accept": 0.995, "draws": 12_000}


DAYS = np.array([1.0, 2.0, 3.0, 4.0, 5.0, 7.0])
DEMAND = np.array([8.3, 10.3, 19.0, 16.0, 15.6, 19.8])
MOST_LIMIT, MOST_RATE = 60.0, 6.0


def model() -> pm.Model:
    with pm.Model() as oxygen:
        limit = pm.Uniform("limit", 0.0, MOST_LIMIT)
        rate = pm.Uniform("rate", 0.0, MOST_RATE)
        sigma = pm.HalfFlat("sigma")
        pm.Potential("sigma_prior", -pt.log(sigma))
        pm.Normal("demand", -limit * pt.expm1(-rate * DAYS), sigma, observed=DEMAND)
    return oxygen


def reference_model() -> pm.Model:
    """With S the residual sum of squares, S / (2 sigma^2) is Gamma(3, 1), whatever the curve."""
    with pm.Model() as oxygen:
        limit = pm.Uniform("limit", 0.0, MOST_LIMIT)
        rate = pm.Uniform("rate", 0.0, MOST_RATE)
        squares = pt.sum((DEMAND + limit * pt.expm1(-rate * DAYS)) ** 2)
        pm.Deterministic("sigma", pt.sqrt(squares / (2 * pm.Gamma("pivot", alpha=3.0, beta=1.0))))
        pm.Potential("marginal", -3 * pt.log(np.pi * squares))
    return oxygen


def exact() -> Exact:
    def squares(limit: Array, rate: Array) -> Array:
        return np.sum((DEMAND + limit[..., None] * np.expm1(-rate[..., None] * DAYS)) ** 2, -1)

    def log_density(limit: Array, rate: Array) -> Array:
        return -3 * np.log(np.pi * squares(limit, rate)) - np.log(MOST_LIMIT * MOST_RATE)

    box = Box(log_density, [(0, MOST_LIMIT), (0, MOST_RATE)], nodes=600)
    residual = squares(*box.points)
    mean_sigma = np.sqrt(residual / 2) * gamma(2.5) / gamma(3)
    return exact_answer(
        box.log_integral,
        {
            "limit": box.marginal(0),
            "rate": box.marginal(1),
            "sigma": moments(box.weights, mean_sigma, residual / 4 - mean_sigma**2),
        },
    )
