"""Multilevel regression for poststratification: 5,000 votes in cells of five crossed factors."""

import numpy as np
import pandas as pd
import pymc as pm

from bayesbench.cases.common.r_data import r_data

SOURCE = "The 2016 Cooperative Congressional Election Study; data in stevedata"
DIFFICULTY = "hard"
REAL_DATA = True
# The intercept trades off against each factor's effects, so trajectories are long.
REFERENCE = {"target_accept": 0.9, "ess": 2500, "budget_seconds": 900}

FACTORS = ["state", "agegroup", "race", "income", "edu_race"]


def _cells() -> pd.DataFrame:
    d = r_data("stevedata", "TV16").dropna(subset=["votetrump", "famincr", "racef", "age"])
    d = d.sample(5000, random_state=108)
    ages = ["18-29", "30-39", "40-49", "50-59", "60-69", "70+"]
    incomes = ["low", "lowmid", "highmid", "high"]
    d["agegroup"] = pd.cut(d["age"], [17, 29, 39, 49, 59, 69, 120], labels=ages).astype(str)
    d["income"] = pd.cut(d["famincr"], [0, 3, 6, 9, 99], labels=incomes).astype(str)
    d["race"] = d["racef"].where(d["racef"].isin(["White", "Black", "Hispanic", "Asian"]), "Other")
    d["edu_race"] = np.where(d["collegeed"] == 1, "college ", "no college ") + d["race"]
    return d.groupby([*FACTORS, "female"])["votetrump"].agg(yes="sum", n="size").reset_index()


def model() -> pm.Model:
    c = _cells()
    codes = {f: c[f].factorize(sort=True) for f in FACTORS}
    with pm.Model(coords={f: codes[f][1] for f in FACTORS} | {"cell": c.index}) as m:
        female = pm.Data("female", c["female"].to_numpy(), dims="cell")
        eta = pm.Normal("intercept", 0, 1.5) + pm.Normal("b_female", 0, 1) * female
        for f in FACTORS:
            sd, z = pm.HalfNormal(f"sigma_{f}", 1), pm.Normal(f"z_{f}", dims=f)
            index = pm.Data(f"{f}_idx", codes[f][0], dims="cell")
            eta = eta + pm.Deterministic(f"a_{f}", sd * z, dims=f)[index]
        p = pm.Deterministic("p", pm.math.invlogit(eta), dims="cell")
        n = pm.Data("n", c["n"].to_numpy(), dims="cell")
        pm.Binomial("yes", n=n, p=p, observed=c["yes"].to_numpy().astype(int), dims="cell")
    return m
