"""Relapse after 137 bone marrow transplants: a cured share, and log-logistic times for the rest."""

import numpy as np
import pymc as pm
import pytensor.tensor as pt

from bayesbench.cases.common.r_data import r_data

SOURCE = "Copelan et al. (1991); data in KMsurv"
DIFFICULTY = "hard"
REAL_DATA = True
# A patient may be cured or only slow to relapse, and the steps must suit both.
REFERENCE = {"target_accept": 0.95, "ess": 2500}

TERMS = ["low risk", "high risk", "age", "male", "FAB grade", "methotrexate"]


def model() -> pm.Model:
    d = r_data("KMsurv", "bmt")
    columns = [d["group"] == 2, d["group"] == 3, (d["z1"] - 28) / 10, d["z3"], d["z8"], d["z10"]]
    x, years = np.column_stack(columns).astype(float), d["t2"].to_numpy() / 365

    with pm.Model(coords={"term": TERMS}) as m:
        odds = pm.Normal("risk_level", 0, 2.5) + x @ pm.Normal("risk", 0, 2.5, dims="term")
        delay = pm.Normal("delay_level", 0, 1.5) + x @ pm.Normal("delay", 0, 1, dims="term")
        shape = pm.Gamma("shape", 2, 1)
        at_risk, u = pm.math.invlogit(odds), shape * (np.log(years) - delay)
        relapsed = pt.log(at_risk * shape / years) + u - 2 * pt.softplus(u)
        censored = pt.log1p(-at_risk * pm.math.invlogit(u))
        pm.Potential("times", pt.switch(d["d2"].to_numpy() == 1, relapsed, censored).sum())
        pm.Deterministic("cured", 1 - at_risk.mean())
    return m
