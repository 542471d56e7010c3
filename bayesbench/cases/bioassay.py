"""Bioassay: a dose-response logistic regression on twenty animals.

deaths ~ Binomial(5, p) at four doses, with logit p = alpha + beta log_dose and a prior density
of 1 on the plane. The posterior is so skewed that the mean of beta is 1.5 times its mode.
"""

import numpy as np
import pymc as pm
from scipy.special import comb, log_expit

from bayesbench.cases.common.exact import Box, Exact
from bayesbench.numerics import Array

SOURCE = "Gelman et al., Bayesian Data Analysis, 3rd edition; data of Racine et al. (1986)"
DIFFICULTY = "moderate"
REAL_DATA = True
REFERENCE = {"target_accept": 0.95}

LOG_DOSE = np.array([-0.86, -0.30, -0.05, 0.73])
DEATHS = np.array([0, 1, 3, 5])
ANIMALS = 5


def model() -> pm.Model:
    with pm.Model() as bioassay:
        alpha = pm.Flat("alpha")
        beta = pm.Flat("beta")
        pm.Binomial("deaths", n=ANIMALS, logit_p=alpha + beta * LOG_DOSE, observed=DEATHS)
    return bioassay


def exact() -> Exact:
    def log_density(alpha: Array, beta: Array) -> Array:
        logit = alpha[..., None] + beta[..., None] * LOG_DOSE
        terms = DEATHS * log_expit(logit) + (ANIMALS - DEATHS) * log_expit(-logit)
        return np.sum(terms + np.log(comb(ANIMALS, DEATHS)), axis=-1)

    return Box(log_density, [(-8, 22), (-8, 130)], nodes=500).answer("alpha", "beta")
