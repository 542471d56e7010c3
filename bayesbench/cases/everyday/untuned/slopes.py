"""Contraception in 60 districts of Bangladesh, with non-centred, correlated urban effects."""

import numpy as np
import pandas as pd
import pymc as pm

from bayesbench.cases.common.r_data import r_data

SOURCE = "The 1988 Bangladesh Fertility Survey; data in mlmRev"
DIFFICULTY = "hard"
REAL_DATA = True
# Each gradient passes over 1,934 rows.
REFERENCE = {"draws": 2500, "target_accept": 0.9, "ess": 5000, "budget_seconds": 180}


def model() -> pm.Model:
    women = r_data("mlmRev", "Contraception")
    district, districts = pd.factorize(women["district"])
    age = women["age"] / 10
    design = np.column_stack([age, age**2, women["livch"].astype(str) != "0"])

    coords = {
        "district": districts,
        "effect": ["intercept", "urban"],
        "term": ["age", "age squared", "has children"],
    }
    with pm.Model(coords=coords) as m:
        urban = pm.Data("urban", (women["urban"] == "Y").to_numpy(float))
        beta = pm.Normal("beta", 0, 1, dims="term")
        average = pm.Normal("average", 0, 1.5, dims="effect")
        chol, _, _ = pm.LKJCholeskyCov("chol", n=2, eta=2, sd_dist=pm.Exponential.dist(1, shape=2))
        z = pm.Normal("z", dims=("district", "effect"))
        own = pm.Deterministic("own", average + z @ chol.T, dims=("district", "effect"))
        eta = own[district, 0] + own[district, 1] * urban + design @ beta
        pm.Bernoulli("uses", logit_p=eta, observed=(women["use"] == "Y").to_numpy(int))
    return m
