"""Logistic growth of soybean leaves in 48 plots, with a centred ceiling and midpoint for each."""

import numpy as np
import pandas as pd
import pymc as pm

from bayesbench.cases.common.r_data import r_data

SOURCE = "Davidian and Giltinan (1995); data in nlme"
DIFFICULTY = "hard"
REAL_DATA = True
# The centred spreads mix slowly.
REFERENCE = {"ess": 5000, "budget_seconds": 180}


def model() -> pm.Model:
    leaves = r_data("nlme", "Soybean")
    plot, plots = pd.factorize(leaves["Plot"])

    with pm.Model(coords={"plot": plots}) as m:
        day = pm.Data("day", leaves["Time"].to_numpy(float))
        typical_ceiling = pm.Normal("typical_ceiling", np.log(20), 0.5)
        typical_midpoint = pm.Normal("typical_midpoint", 55, 10)
        sd_ceiling = pm.HalfNormal("sd_ceiling", 0.5)
        sd_midpoint = pm.HalfNormal("sd_midpoint", 5)
        ceiling = pm.LogNormal("ceiling", typical_ceiling, sd_ceiling, dims="plot")
        midpoint = pm.Normal("midpoint", typical_midpoint, sd_midpoint, dims="plot")
        pace = pm.Gamma("pace", mu=8, sigma=3)
        curve = ceiling[plot] / (1 + pm.math.exp((midpoint[plot] - day) / pace))
        sigma = pm.HalfNormal("sigma", 0.5)
        pm.LogNormal("weight", pm.math.log(curve), sigma, observed=leaves["weight"])
    return m
