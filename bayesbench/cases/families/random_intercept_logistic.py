"""Random-intercept logistic regression on simulated data, with any number of groups.

y ~ Bernoulli(logit^-1(intercept + slope x + sigma z_group)), with z ~ N(0, 1). intercept and slope
are N(0, sd 2.5), and sigma is half-normal with scale 2; their true values are -0.5, 0.8 and 1.
Laplace's method over small groups biases sigma, and more groups make that bias stand out.
"""

import numpy as np
import pymc as pm
from scipy.special import expit

from bayesbench.cases.common.grouped import population, reference_settings, simulate

SOURCE = "Simulated"
DIFFICULTY = "hard"
REAL_DATA = False
REFERENCE = reference_settings


def model(groups: int = 100, rows_per_group: int = 10) -> pm.Model:
    random = np.random.default_rng(2)
    group, x, truth = simulate(random, groups, rows_per_group, intercept=-0.5)
    with pm.Model() as grouped:
        intercept, slope, sigma = population()
        logit = intercept + slope * x + sigma * pm.Normal("z", shape=groups)[group]
        pm.Bernoulli("y", logit_p=logit, observed=random.binomial(1, expit(truth)))
    return grouped
