"""A banana: a thin ridge along a parabola.

x ~ N(0, 1) and y ~ N(x^2, sd 0.5), with no data, so the evidence is 1. The curvature at the mode
knows nothing of the arms, and gives y a third of its sd.
"""

import numpy as np
import pymc as pm
from scipy import stats

from bayesbench.cases.common.exact import Box, Exact, exact_answer, of_distribution, quantiles

SOURCE = "After Haario, Saksman and Tamminen (1999)"
DIFFICULTY = "hard"
REAL_DATA = False


WIDTH = 0.5


def model() -> pm.Model:
    with pm.Model() as banana:
        pm.Normal("y", pm.Normal("x") ** 2, WIDTH)
    return banana


def reference_model() -> pm.Model:
    with pm.Model() as banana:
        pm.Deterministic("y", pm.Normal("x") ** 2 + WIDTH * pm.Normal("z"))
    return banana


def exact() -> Exact:
    x = Box(stats.norm.logpdf, [(-9, 9)], nodes=600)
    levels = quantiles(lambda y: x.weights @ stats.norm.cdf(y, x.axes[0] ** 2, WIDTH), -5, 20)
    y = {"mean": 1.0, "sd": np.sqrt(2 + WIDTH**2), **levels}
    return exact_answer(0.0, {"x": of_distribution(stats.norm()), "y": y})
