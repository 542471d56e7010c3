"""Leukaemia remission: Weibull survival regression for 42 patients, 12 of them censored.

weeks ~ Weibull(shape, scale exp(intercept + treatment)), the treatment applying to those given
6-MP. shape ~ Gamma(2, 1); intercept ~ N(0, sd 10); treatment ~ N(0, sd 5). A censored patient
contributes the chance of lasting that long. Nine relapses under treatment leave its effect skewed.
"""

import numpy as np
import pymc as pm
from scipy import stats

from bayesbench.cases.common.exact import Box, Exact
from bayesbench.cases.common.r_data import r_data
from bayesbench.numerics import Array

SOURCE = "Gehan (1965); data in MASS"
DIFFICULTY = "moderate"
REAL_DATA = True
REFERENCE = {"target_accept": 0.9}


def _data() -> tuple[Array, Array, Array]:
    patients = r_data("MASS", "gehan")
    treated, relapsed = patients["treat"] == "6-MP", patients["cens"] == 1
    return patients["time"].to_numpy(float), treated.to_numpy(), relapsed.to_numpy()


def model() -> pm.Model:
    weeks, treated, relapsed = _data()
    with pm.Model() as remission:
        shape = pm.Gamma("shape", alpha=2.0, beta=1.0)
        intercept = pm.Normal("intercept", 0.0, 10.0)
        treatment = pm.Normal("treatment", 0.0, 5.0)
        scale = pm.math.exp(intercept + treatment * treated)
        seen, censored = np.flatnonzero(relapsed), np.flatnonzero(~relapsed)
        pm.Weibull("relapses", shape, scale[seen], observed=weeks[seen])
        pm.Potential("survivors", -((weeks[censored] / scale[censored]) ** shape))
    return remission


def exact() -> Exact:
    weeks, treated, relapsed = _data()

    def log_density(shape: Array, intercept: Array, treatment: Array) -> Array:
        total = stats.gamma.logpdf(shape, 2) + stats.norm.logpdf(intercept, 0, 10)
        total = total + stats.norm.logpdf(treatment, 0, 5)
        for arm, log_scale in ((~treated, intercept), (treated, intercept + treatment)):
            seen = weeks[arm & relapsed]
            total += len(seen) * (np.log(shape) - shape * log_scale)
            total += (shape - 1) * np.log(seen).sum()
            total -= np.sum(weeks[arm] ** shape[..., None], axis=-1) * np.exp(-shape * log_scale)
        return total

    box = Box(log_density, [(0.3, 3), (0.6, 3.8), (-1.5, 6.5)], nodes=120)
    return box.answer("shape", "intercept", "treatment")
