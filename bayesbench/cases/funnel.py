"""Neal's funnel in ten dimensions.

v ~ N(0, sd 2), and nine x are N(0, variance exp v), with no data, so the evidence is 1. The joint
mode lies at v = -18, nine sds into the neck. Neal gave v an sd of 3, at which the sd of x is
beyond any practical number of draws.
"""

import numpy as np
import pymc as pm
from scipy import stats

from bayesbench.cases.common.exact import Box, Exact, exact_answer, of_distribution, quantiles

SOURCE = "After Neal (2003)"
DIFFICULTY = "hard"
REAL_DATA = False


SD, SIZE = 2.0, 9


def model() -> pm.Model:
    with pm.Model() as funnel:
        pm.Normal("x", 0.0, pm.math.exp(pm.Normal("v", 0.0, SD) / 2), shape=SIZE)
    return funnel


def reference_model() -> pm.Model:
    with pm.Model() as funnel:
        pm.Deterministic("x", pm.math.exp(pm.Normal("v", 0.0, SD) / 2) * pm.Normal("z", shape=SIZE))
    return funnel


def exact() -> Exact:
    prior = stats.norm(0, SD)
    v = Box(prior.logpdf, [(-9 * SD, 9 * SD)])
    levels = quantiles(lambda x: v.weights @ stats.norm.cdf(x / np.exp(v.axes[0] / 2)), -50, 50)
    x = {"mean": 0.0, "sd": np.exp(SD**2 / 4), **levels}
    return exact_answer(0.0, {"v": of_distribution(prior)} | {f"x[{i}]": x for i in range(SIZE)})
