"""7,584 binary answers on verbal aggression, crossed by 316 people and 24 items (VerbAgg).

logit P(yes) = X beta + person + item. It stands for an item-response model, in which Laplace's
method is biased because each person has only 24 binary answers.
"""

import pandas as pd
import pymc as pm

from bayesbench.cases.common.crossed_normal import effects_of
from bayesbench.cases.common.r_data import r_data

SOURCE = "De Boeck and Wilson (2004); data in lme4"
DIFFICULTY = "hard"
REAL_DATA = True
FACTORS = ("person", "item")
VARIABLES = ["intercept", "beta", *FACTORS, "sd_person", "sd_item"]
REFERENCE = {"ess": 1000, "draws": 1500, "budget_seconds": 300}


def data() -> pd.DataFrame:
    table = r_data("lme4", "VerbAgg")
    design = pd.get_dummies(table[["Gender", "btype", "situ"]], drop_first=True).astype(float)
    return design.assign(
        anger=(table["Anger"] - table["Anger"].mean()) / table["Anger"].std(),
        y=(table["r2"] == "Y") * 1,
        person=pd.factorize(table["id"])[0],
        item=pd.factorize(table["item"])[0],
    )


def model(centred: bool = True) -> pm.Model:
    table = data()
    design = table.drop(columns=["y", *FACTORS])
    with pm.Model(coords={"term": design.columns}) as m:
        fixed = pm.Normal("intercept", 0, 2.5) + design.to_numpy() @ pm.Normal(
            "beta", 0, 2.5, dims="term"
        )
        pm.Bernoulli(
            "y", logit_p=fixed + effects_of(table, FACTORS, centred), observed=table["y"].to_numpy()
        )
    return m
