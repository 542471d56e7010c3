"""Two times to infection for each of 38 kidney patients: censored Weibull times with a frailty."""

import numpy as np
import pandas as pd
import pymc as pm

from bayesbench.cases.common.r_data import r_data

SOURCE = "McGilchrist and Aisbett (1991); data in survival"
DIFFICULTY = "hard"
REAL_DATA = True
# The steps must be short where the Weibull shape is large.
REFERENCE = {"target_accept": 0.95, "ess": 5000, "budget_seconds": 180}


def model() -> pm.Model:
    spells = r_data("survival", "kidney")
    patient, patients = pd.factorize(spells["id"])
    months = spells["time"].to_numpy() / 30
    design = np.column_stack([(spells["age"] - 45) / 15, spells["sex"] == 2])

    with pm.Model(coords={"patient": patients, "term": ["age", "female"]}) as m:
        intercept = pm.Normal("intercept", 1, 2)
        beta = pm.Normal("beta", 0, 1, dims="term")
        shape = pm.LogNormal("shape", 0, 0.5)
        sd_frailty = pm.HalfNormal("sd_frailty", 1)
        z = pm.Normal("z", dims="patient")
        scale = pm.math.exp(intercept + design @ beta + sd_frailty * z[patient])
        pm.Censored(
            "months",
            pm.Weibull.dist(alpha=shape, beta=scale),
            lower=None,
            upper=np.where(spells["status"] == 1, np.inf, months),
            observed=months,
        )
    return m
