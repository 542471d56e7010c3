"""Articles by 305 biochemists: a zero-inflated negative binomial, with predictors in both parts."""

import numpy as np
import pymc as pm

from bayesbench.cases.common.r_data import r_data

SOURCE = "Long (1990); data in pscl"
DIFFICULTY = "hard"
REAL_DATA = True
# The likelihood is level wherever the extra zeros vanish.
REFERENCE = {"target_accept": 0.9, "ess": 2500, "budget_seconds": 240}


def model() -> pm.Model:
    d = r_data("pscl", "bioChemists").iloc[::3]
    woman, married = d["fem"] == "Women", d["mar"] == "Married"
    x = np.column_stack([woman, married, d["kid5"], d["phd"], np.log1p(d["ment"])])
    x = (x - x.mean(axis=0)) / x.std(axis=0)

    with pm.Model(coords={"term": ["woman", "married", "children", "prestige", "mentor"]}) as m:
        rate = pm.Normal("rate_level", 0, 2.5) + x @ pm.Normal("rate", 0, 1, dims="term")
        active = pm.Normal("active_level", 0, 2.5) + x @ pm.Normal("active", 0, 1.5, dims="term")
        psi, mu = pm.math.invlogit(active), pm.math.exp(rate)
        alpha = pm.Exponential("alpha", 0.2)
        pm.ZeroInflatedNegativeBinomial("articles", psi, mu, alpha, observed=d["art"])
    return m
