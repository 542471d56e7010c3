"""An ordered logit of 1,847 ratings of soups on six levels, with 185 respondents' effects."""

import numpy as np
import pandas as pd
import pymc as pm

from bayesbench.cases.common.r_data import r_data

SOURCE = "Christensen, Cleaver and Brockhoff (2011); data in ordinal"
DIFFICULTY = "moderate"
REAL_DATA = True
REFERENCE = {"ess": 2500, "budget_seconds": 240}


def model() -> pm.Model:
    d = r_data("ordinal", "soup")
    resp, resps = d["RESP"].factorize(sort=True)
    x = pd.get_dummies(d[["PRODID", "DAY"]].astype(str), drop_first=True).astype(float)
    sureness = d["SURENESS"].to_numpy().astype(int) - 1
    ordered = pm.distributions.transforms.ordered

    with pm.Model(coords={"resp": resps, "term": x.columns, "cut": range(5)}) as m:
        cuts = pm.Normal("cutpoints", np.linspace(-2, 2, 5), 1.5, transform=ordered, dims="cut")
        beta = pm.Normal("beta", 0, 1.5, dims="term")
        sigma, z = pm.HalfNormal("sigma", 1), pm.Normal("z", dims="resp")
        eta = pm.math.dot(x.to_numpy(), beta) + sigma * z[resp]
        pm.OrderedLogistic("y", eta=eta, cutpoints=cuts, observed=sureness)
    return m
