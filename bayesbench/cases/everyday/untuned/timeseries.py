"""Front-seat casualties over 120 months: Poisson counts with seasons and a centred AR(1) level."""

import numpy as np
import pymc as pm

from bayesbench.cases.common.r_data import r_data

SOURCE = "Harvey and Durbin (1986); data in R's datasets"
DIFFICULTY = "moderate"
REAL_DATA = True
# The seasons and the level trade off against the latent series, and mix slowly.
REFERENCE = {"draws": 3000, "ess": 5000, "budget_seconds": 180}


def model() -> pm.Model:
    months = r_data("datasets", "Seatbelts").tail(120)
    angle = 2 * np.pi * np.arange(120)[:, None] * [1, 2] / 12
    waves = np.column_stack([np.sin(angle), np.cos(angle)])

    with pm.Model(coords={"month": np.arange(120), "wave": ["sin1", "sin2", "cos1", "cos2"]}) as m:
        law = pm.Data("law", months["law"].to_numpy(float), dims="month")
        intercept = pm.Normal("intercept", 6.5, 1)
        belts = pm.Normal("belts", 0, 0.5)
        season = pm.Normal("season", 0, 0.3, dims="wave")
        rho = pm.Uniform("rho", -1, 1)
        sigma = pm.HalfNormal("sigma", 0.2)
        level = pm.AR(
            "level", rho=[rho], sigma=sigma, init_dist=pm.Normal.dist(0, 0.1), dims="month"
        )
        mu = pm.math.exp(intercept + belts * law + waves @ season + level)
        pm.Poisson("casualties", mu, observed=months["front"], dims="month")
    return m
