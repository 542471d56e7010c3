"""Piecewise exponential survival in lung cancer, with a random walk on the log baseline hazard."""

import numpy as np
import pandas as pd
import pymc as pm

from bayesbench.cases.common.r_data import r_data

SOURCE = "Kalbfleisch and Prentice (1980); data in survival"
DIFFICULTY = "hard"
REAL_DATA = True
# Only short steps avoid divergences where the walk is rough.
REFERENCE = {"draws": 1500, "target_accept": 0.99, "ess": 2000, "budget_seconds": 240}


def model() -> pm.Model:
    trial = r_data("survival", "veteran")
    days = trial["time"].to_numpy(float)
    edges = np.array([0, 10, 20, 30, 45, 60, 80, 100, 130, 170, 230, 300, 400, 1000])
    patient, interval = np.nonzero(days[:, None] > edges[:-1])
    months_at_risk = (np.minimum(days[patient], edges[interval + 1]) - edges[interval]) / 30
    died = trial["status"].to_numpy()[patient] * (days[patient] <= edges[interval + 1])
    design = pd.get_dummies(trial["celltype"], drop_first=True).astype(float)
    design["treated"] = trial["trt"] - 1.0
    for name in ("karno", "age"):
        design[name] = (trial[name] - trial[name].mean()) / trial[name].std()

    coords = {"term": design.columns, "interval": edges[:-1], "jump": edges[1:-1]}
    with pm.Model(coords=coords) as m:
        X = pm.Data("X", design.to_numpy())
        beta = pm.Normal("beta", 0, 1, dims="term")
        first = pm.Normal("first", -1, 1.5)
        walk_sd = pm.HalfNormal("walk_sd", 0.5)
        z = pm.Normal("z", dims="jump")
        walk = pm.math.concatenate([[first], walk_sd * z]).cumsum()
        baseline = pm.Deterministic("baseline", pm.math.exp(walk), dims="interval")
        ratio = pm.math.exp(X @ beta)
        pm.Poisson("died", months_at_risk * baseline[interval] * ratio[patient], observed=died)
    return m
