"""A logistic regression with six events in 4,000 trials, none of them in the treated arm.

events ~ Binomial(400, p) at five exposures in two arms, with logit p = intercept + slope exposure
+ treatment in the treated arm. The priors are normal with sds 10, 2.5 and 5. The data bound the
treatment effect on one side only, so its posterior is the prior's tail against a wall.
"""

import numpy as np
import pymc as pm
from scipy import stats
from scipy.special import comb, log_expit

from bayesbench.cases.common.exact import Box, Exact
from bayesbench.numerics import Array

SOURCE = "Constructed"
DIFFICULTY = "moderate"
REAL_DATA = False
REFERENCE = {"target_accept": 0.95}


EXPOSURE = np.tile([-2.0, -1.0, 0.0, 1.0, 2.0], 2)
TREATED = np.repeat([0.0, 1.0], 5)
EVENTS = np.array([0, 0, 1, 1, 4, 0, 0, 0, 0, 0])
TRIALS = 400
PRIOR_SDS = {"intercept": 10.0, "slope": 2.5, "treatment": 5.0}


def model() -> pm.Model:
    with pm.Model() as rare:
        intercept, slope, treatment = (pm.Normal(name, 0.0, sd) for name, sd in PRIOR_SDS.items())
        logit = intercept + slope * EXPOSURE + treatment * TREATED
        pm.Binomial("events", n=TRIALS, logit_p=logit, observed=EVENTS)
    return rare


def exact() -> Exact:
    def log_density(*axes: Array) -> Array:
        intercept, slope, treatment = axes
        priors = list(map(stats.norm.logpdf, axes, [0] * 3, PRIOR_SDS.values()))
        total = priors[0] + priors[1] + priors[2]
        for exposure, treated, events in zip(EXPOSURE, TREATED, EVENTS, strict=True):
            logit = intercept + slope * exposure + (treatment if treated else 0)
            total += np.log(comb(TRIALS, events)) + events * logit + TRIALS * log_expit(-logit)
        return total

    return Box(log_density, [(-22, -3), (-1.5, 8), (-34, 4)], nodes=120).answer(*PRIOR_SDS)
