"""Genetic linkage: one multinomial parameter from 197 animals.

Four counts have probabilities (2 + theta, 1 - theta, 1 - theta, theta) / 4, and theta is
uniform on (0, 1). The posterior is close to Gaussian: every method should get it right.
"""

import numpy as np
import pymc as pm
from scipy import stats

from bayesbench.cases.common.exact import Box, Exact
from bayesbench.numerics import Array

SOURCE = "Rao, Linear Statistical Inference and Its Applications"
DIFFICULTY = "easy"
REAL_DATA = True

COUNTS = np.array([125, 18, 20, 34])
BASE, SLOPE = np.array([2, 1, 1, 0]) / 4, np.array([1, -1, -1, 1]) / 4


def model() -> pm.Model:
    with pm.Model() as linkage:
        theta = pm.Uniform("theta", 0.0, 1.0)
        pm.Multinomial("counts", n=COUNTS.sum(), p=BASE + SLOPE * theta, observed=COUNTS)
    return linkage


def exact() -> Exact:
    def log_density(theta: Array) -> Array:
        return stats.multinomial.logpmf(COUNTS, COUNTS.sum(), BASE + SLOPE * theta[:, None])

    return Box(log_density, [(0, 1)], nodes=1000).answer("theta")
