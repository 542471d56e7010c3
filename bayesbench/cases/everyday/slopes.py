"""Heights of 26 Oxford boys, with centred, correlated intercepts and growth rates."""

import pandas as pd
import pymc as pm

from bayesbench.cases.common.r_data import r_data

SOURCE = "Pinheiro and Bates (2000); data in nlme"
DIFFICULTY = "moderate"
REAL_DATA = True


def model() -> pm.Model:
    boys = r_data("nlme", "Oxboys")
    index, names = pd.factorize(boys["Subject"])

    with pm.Model(coords={"boy": names, "effect": ["level", "growth"]}) as m:
        age = pm.Data("age", boys["age"].to_numpy())
        boy = pm.Data("boy_index", index)
        average = pm.Normal("average", [150, 5], [20, 5], dims="effect")
        chol, _, _ = pm.LKJCholeskyCov(
            "chol", n=2, eta=2, sd_dist=pm.HalfNormal.dist([10, 3], shape=2)
        )
        coef = pm.MvNormal("coef", average, chol=chol, dims=("boy", "effect"))
        sigma = pm.Exponential("sigma", 1)
        pm.Normal(
            "height", coef[boy, 0] + coef[boy, 1] * age, sigma, observed=boys["height"].to_numpy()
        )
    return m
