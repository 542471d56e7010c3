"""California's cigarette sales before its tax of 1989, as a Dirichlet blend of 45 other states."""

import numpy as np
import pymc as pm

from bayesbench.cases.common.r_data import r_data

SOURCE = "After Abadie, Diamond and Hainmueller (2010); data of Baltagi and Levin (1992), in Ecdat"
DIFFICULTY = "hard"
REAL_DATA = True
REFERENCE = {"target_accept": 0.95, "ess": 2500, "budget_seconds": 400}

CALIFORNIA = 5


def model() -> pm.Model:
    sales = r_data("Ecdat", "Cigar").pivot(index="year", columns="state", values="sales")
    treated, donors = sales[CALIFORNIA], sales.drop(columns=CALIFORNIA)

    with pm.Model(coords={"donor": donors.columns, "after": range(1989, 1993)}) as m:
        weight = pm.Dirichlet("weight", np.ones(45), dims="donor")
        blend = pm.Normal("offset", 0, 20) + pm.math.dot(donors.to_numpy(), weight)
        pm.Normal("before", blend[:-4], pm.HalfNormal("sigma", 5), observed=treated.iloc[:-4])
        pm.Deterministic("effect", treated.to_numpy()[-4:] - blend[-4:], dims="after")
    return m
