"""239 Australian polls, pooled by a fortnightly walk with Student steps and house effects."""

import pandas as pd
import pymc as pm

from bayesbench.cases.common.r_data import r_data

SOURCE = "Jackman (2009); data in pscl"
DIFFICULTY = "hard"
REAL_DATA = True
REFERENCE = {"target_accept": 0.9, "ess": 2500, "budget_seconds": 240}


def model() -> pm.Model:
    d = r_data("pscl", "AustralianElectionPolling")
    house, houses = d["org"].factorize()
    when = (pd.to_datetime(d["endDate"]) - pd.Timestamp("2004-10-09")).dt.days.to_numpy() // 14
    labor = d["ALP"].to_numpy()
    variance = labor * (100 - labor) / d["sampleSize"].to_numpy()

    with pm.Model(coords={"house": houses, "fortnight": range(when.max() + 1)}) as m:
        steps = pm.HalfNormal("sd_step", 1) * pm.StudentT("step", nu=4, dims="fortnight")
        # Labor had 37.64% of first preferences in 2004, and 43.38% in 2007.
        support = pm.Deterministic("support", 37.64 + steps.cumsum(), dims="fortnight")
        bias = pm.Normal("bias", 0, pm.HalfNormal("sd_bias", 3), dims="house")
        sd = pm.math.sqrt(variance + pm.HalfNormal("sd_design", 1) ** 2)
        pm.Normal("poll", support[when] + bias[house], sd, observed=labor)
        pm.Normal("election", support[-1], 0.5, observed=43.38)
    return m
