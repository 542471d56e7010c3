"""Stochastic volatility of 300 S&P 500 returns: a non-centred random walk and Student noise."""

import numpy as np
import pymc as pm

from bayesbench.cases.common.r_data import r_data

SOURCE = "Venables and Ripley (2002); data in MASS"
DIFFICULTY = "hard"
REAL_DATA = True
# Only short steps avoid divergences where the walk is rough.
REFERENCE = {"draws": 1200, "target_accept": 0.99, "ess": 2000, "budget_seconds": 300}


def model() -> pm.Model:
    returns = r_data("MASS", "SP500")["dat"].to_numpy()[-300:]

    with pm.Model(coords={"day": np.arange(len(returns))}) as m:
        start = pm.Normal("start", 0, 1)
        drift_sd = pm.HalfNormal("drift_sd", 0.2)
        shocks = pm.Normal("shocks", dims="day")
        log_scale = pm.Deterministic("log_scale", start + drift_sd * shocks.cumsum(), dims="day")
        nu = pm.Gamma("nu", 2, 0.1)
        pm.StudentT("returns", nu=nu, sigma=pm.math.exp(log_scale), observed=returns, dims="day")
    return m
