"""A stochastic frontier for six harvests of 171 rice farms, each with a positive inefficiency."""

import numpy as np
import pymc as pm

from bayesbench.cases.common.r_data import r_data

SOURCE = "Feng and Horrace (2012); data in plm"
DIFFICULTY = "hard"
REAL_DATA = True
# The inefficiencies are weakly identified, so their scale mixes slowly.
REFERENCE = {"ess": 2500, "budget_seconds": 400}

INPUTS = ["size", "seed", "urea", "totlabor"]


def model() -> pm.Model:
    d = r_data("plm", "RiceFarms")
    farm, farms = d["id"].factorize()
    x, season = np.log(d[INPUTS].to_numpy()), d.groupby("id").cumcount().to_numpy()

    with pm.Model(coords={"farm": farms, "input": INPUTS, "season": range(6)}) as m:
        level = pm.Normal("level", 7, 2) + pm.ZeroSumNormal("weather", 0.5, dims="season")[season]
        best = level + (x - x.mean(axis=0)) @ pm.HalfNormal("elasticity", 0.5, dims="input")
        lag = pm.Exponential("lag", 1, dims="farm") * pm.Gamma("mean_lag", 2, 10)
        pm.Deterministic("efficiency", pm.math.exp(-lag), dims="farm")
        sigma = pm.HalfNormal("sigma", 0.5)
        pm.Normal("log_output", best - lag[farm], sigma, observed=np.log(d["goutput"]))
    return m
