"""Bramble canes counted on a 9 by 9 lattice, with a centred proper CAR field."""

import numpy as np
import pymc as pm

from bayesbench.cases.common.r_data import r_data

SOURCE = "Diggle (1983); data in boot"
DIFFICULTY = "hard"
REAL_DATA = True
# As the dependence nears 1 the intercept and the field's level trade off, and mix slowly.
REFERENCE = {"draws": 6000, "ess": 5000, "budget_seconds": 180}


def model() -> pm.Model:
    canes = r_data("boot", "brambles")
    counts, _, _ = np.histogram2d(canes["x"], canes["y"], bins=9, range=[[0, 1], [0, 1]])
    row, column = np.indices(counts.shape).reshape(2, -1)
    adjacent = (abs(row[:, None] - row) + abs(column[:, None] - column) == 1).astype(int)

    with pm.Model(coords={"square": np.arange(counts.size)}) as m:
        intercept = pm.Normal("intercept", 2, 1)
        tau = pm.Gamma("tau", 2, 2)
        alpha = pm.Beta("alpha", 2, 2)
        field = pm.CAR(
            "field", mu=np.zeros(counts.size), W=adjacent, alpha=alpha, tau=tau, dims="square"
        )
        density = pm.Deterministic("density", pm.math.exp(intercept + field), dims="square")
        pm.Poisson("canes", density, observed=counts.ravel().astype(int), dims="square")
    return m
