"""Prophet on airline passengers: a trend with 25 Laplace changepoints, times yearly seasons."""

import numpy as np
import pymc as pm

from bayesbench.cases.common.r_data import r_data

SOURCE = "Taylor and Letham (2018); data of Box and Jenkins, in R's datasets"
DIFFICULTY = "hard"
REAL_DATA = True
REFERENCE = {"ess": 2500, "budget_seconds": 240}


def model() -> pm.Model:
    d = r_data("datasets", "AirPassengers")
    year, y = d["time"].to_numpy(), d["value"].to_numpy() / d["value"].max()
    t, s = (year - year.min()) / np.ptp(year), np.linspace(0, 0.8, 26)[1:]
    after = (t[:, None] > s).astype(float)
    angle = 2 * np.pi * np.outer(year, np.arange(1, 6))
    fourier = np.hstack([np.sin(angle), np.cos(angle)])

    coords = {"changepoint": range(25), "fourier": range(10), "month": range(len(y))}
    with pm.Model(coords=coords) as m:
        k, offset = pm.Normal("k", 0, 5), pm.Normal("m", 0, 5)
        delta = pm.Laplace("delta", 0, 0.05, dims="changepoint")
        beta = pm.Normal("beta", 0, 10, dims="fourier")
        sigma = pm.HalfNormal("sigma", 0.5)
        line = (k + pm.math.dot(after, delta)) * t + offset + pm.math.dot(after, -s * delta)
        trend = pm.Deterministic("trend", line, dims="month")
        pm.Normal("y", trend * (1 + pm.math.dot(fourier, beta)), sigma, observed=y, dims="month")
    return m
