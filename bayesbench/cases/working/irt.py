"""A two-parameter item response model of 200 people and 20 items, with pooled item parameters."""

import pymc as pm

from bayesbench.cases.common.r_data import r_data

SOURCE = "De Boeck and Wilson (2004); data in lme4"
DIFFICULTY = "hard"
REAL_DATA = True
REFERENCE = {"ess": 2500, "budget_seconds": 240}


def model() -> pm.Model:
    d = r_data("lme4", "VerbAgg")
    d = d[(d["id"] <= 200) & d["item"].isin(d["item"].unique()[:20])]
    (person, persons), (item, items) = d["id"].factorize(), d["item"].factorize()
    yes = (d["r2"] == "Y").to_numpy().astype(int)

    with pm.Model(coords={"person": persons, "item": items}) as m:
        theta = pm.Normal("theta", 0, 1, dims="person")
        b = pm.Normal("b", pm.Normal("mu_b", 0, 2), pm.HalfNormal("sigma_b", 2), dims="item")
        a = pm.LogNormal("a", 0, pm.HalfNormal("sigma_a", 0.5), dims="item")
        pm.Bernoulli("y", logit_p=a[item] * (theta[person] - b[item]), observed=yes)
    return m
