"""Days absent from school for 146 children: a negative binomial regression with interactions."""

import pandas as pd
import pymc as pm

from bayesbench.cases.common.r_data import r_data

SOURCE = "Aitkin (1978); data of S. Quine, in MASS"
DIFFICULTY = "easy"
REAL_DATA = True


def model() -> pm.Model:
    children = r_data("MASS", "quine")
    design = pd.get_dummies(children[["Eth", "Sex", "Age", "Lrn"]], drop_first=True).astype(float)
    for age in ("Age_F1", "Age_F2", "Age_F3"):
        design[f"Sex_M:{age}"] = design["Sex_M"] * design[age]
        design[f"Eth_N:{age}"] = design["Eth_N"] * design[age]

    with pm.Model(coords={"term": design.columns, "child": children.index}) as m:
        X = pm.Data("X", design.to_numpy(), dims=("child", "term"))
        intercept = pm.Normal("intercept", 2.5, 2)
        beta = pm.Normal("beta", 0, 1, dims="term")
        alpha = pm.Exponential("alpha", 0.5)
        pm.Deterministic("rate_ratio", pm.math.exp(beta), dims="term")
        mu = pm.math.exp(intercept + X @ beta)
        pm.NegativeBinomial("days", mu=mu, alpha=alpha, observed=children["Days"], dims="child")
    return m
