"""Radiata pine: conjugate regression of wood strength on density (1) or adjusted density (2).

strength ~ N(intercept + slope (c - mean c), 1 / precision) for 42 trees, where c is the density,
adjusted for resin in variant 2. Given the precision, which is Gamma(3, rate 180000), the intercept
is N(3000, 1 / (0.06 precision)) and the slope N(185, 1 / (6 precision)); N takes the variance.
It is the usual test of evidence estimates. The parameters span eight orders of magnitude.
"""

import numpy as np
import pymc as pm
from scipy import stats

from bayesbench.cases.common.exact import Exact, exact_answer, of_distribution

SOURCE = "Friel and Wyse (2012); data of Williams (1959)"
DIFFICULTY = "easy"
REAL_DATA = True

# fmt: off
STRENGTH = np.array([
    3040, 2470, 3610, 3480, 3810, 2330, 1800, 3110, 3670, 2310, 4360, 1880, 3670, 1740,
    2250, 2650, 4970, 2620, 2900, 1670, 2540, 3840, 3800, 4600, 1900, 2530, 2920, 4990,
    1670, 3310, 3450, 3600, 2850, 1590, 3770, 3850, 2480, 3570, 2620, 1890, 3030, 3030,
], dtype=float)
DENSITY = {
    "1": np.array([
        29.2, 24.7, 32.3, 31.3, 31.5, 24.5, 19.9, 27.3, 32.3, 24.0, 33.8, 21.5, 32.2, 22.5,
        27.5, 25.6, 34.5, 26.2, 26.7, 21.1, 24.1, 30.7, 32.7, 32.6, 22.1, 25.3, 30.8, 38.9,
        22.1, 29.2, 30.1, 31.4, 26.7, 22.1, 30.3, 32.0, 23.2, 30.3, 29.9, 20.8, 33.2, 28.2,
    ]),
    "2": np.array([
        25.4, 22.2, 32.2, 31.0, 30.9, 23.9, 19.2, 27.2, 29.0, 23.9, 33.2, 21.0, 29.0, 22.0,
        23.8, 25.3, 34.2, 25.7, 26.4, 20.0, 23.9, 30.7, 32.6, 32.5, 20.8, 23.1, 29.8, 38.1,
        21.3, 28.5, 29.2, 31.4, 25.9, 21.4, 29.8, 30.6, 22.6, 30.3, 23.8, 18.4, 29.4, 28.2,
    ]),
}
# fmt: on
PRIOR_MEAN, PRIOR_WEIGHT = np.array([3000.0, 185.0]), np.array([0.06, 6.0])
SHAPE, RATE = 3.0, 180_000.0


def model(variant: str = "1") -> pm.Model:
    centred = DENSITY[variant] - DENSITY[variant].mean()
    with pm.Model() as pine:
        precision = pm.Gamma("precision", alpha=SHAPE, beta=RATE)
        intercept = pm.Normal("intercept", PRIOR_MEAN[0], tau=PRIOR_WEIGHT[0] * precision)
        slope = pm.Normal("slope", PRIOR_MEAN[1], tau=PRIOR_WEIGHT[1] * precision)
        pm.Normal("strength", intercept + slope * centred, tau=precision, observed=STRENGTH)
    return pine


def exact(variant: str = "1") -> Exact:
    trees = len(STRENGTH)
    design = np.column_stack([np.ones(trees), DENSITY[variant] - DENSITY[variant].mean()])
    spread = np.eye(trees) + design / PRIOR_WEIGHT @ design.T
    predictive = stats.multivariate_t(design @ PRIOR_MEAN, spread * RATE / SHAPE, df=2 * SHAPE)

    residual = STRENGTH - design @ PRIOR_MEAN
    shape, rate = SHAPE + trees / 2, RATE + residual @ np.linalg.solve(spread, residual) / 2
    covariance = np.linalg.inv(np.diag(PRIOR_WEIGHT) + design.T @ design)
    centre = PRIOR_MEAN + covariance @ design.T @ residual
    scale = np.sqrt(np.diag(covariance) * rate / shape)
    return exact_answer(
        predictive.logpdf(STRENGTH),
        {
            "precision": of_distribution(stats.gamma(shape, scale=1 / rate)),
            "intercept": of_distribution(stats.t(2 * shape, centre[0], scale[0])),
            "slope": of_distribution(stats.t(2 * shape, centre[1], scale[1])),
        },
    )
