"""Random-intercept Poisson regression on simulated data, with any number of groups.

y ~ Poisson(exp(level_group + slope x)), with level ~ N(intercept, sd sigma). intercept and slope
are N(0, sd 2.5), and sigma is half-normal with scale 2; their true values are 0.5, 0.8 and 1.
The counts inform most groups well, so the model is centred.
"""

import numpy as np
import pymc as pm

from bayesbench.cases.common.grouped import population, reference_settings, simulate

SOURCE = "Simulated"
DIFFICULTY = "moderate"
REAL_DATA = False
REFERENCE = reference_settings


def model(groups: int = 100, rows_per_group: int = 10) -> pm.Model:
    random = np.random.default_rng(3)
    group, x, truth = simulate(random, groups, rows_per_group, intercept=0.5)
    with pm.Model() as grouped:
        intercept, slope, sigma = population()
        log_rate = pm.Normal("level", intercept, sigma, shape=groups)[group] + slope * x
        pm.Poisson("y", pm.math.exp(log_rate), observed=random.poisson(np.exp(truth)))
    return grouped
