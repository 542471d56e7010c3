"""Ordinal logistic regression of attitudes to poverty on 13 predictors (World Values Survey)."""

import numpy as np
import pandas as pd
import pymc as pm

from bayesbench.cases.common.r_data import r_data

SOURCE = "World Values Surveys, as in Fox and Andersen (2006); data in carData"
DIFFICULTY = "easy"
REAL_DATA = True
# Each gradient passes over 600 rows of an ordered logit.
REFERENCE = {"draws": 2000, "ess": 5000, "budget_seconds": 180}


def model() -> pm.Model:
    survey = r_data("carData", "WVS").sample(600, random_state=1)
    answer = survey["poverty"].map({"Too Little": 0, "About Right": 1, "Too Much": 2})
    design = pd.get_dummies(survey[["religion", "degree", "gender", "country"]], drop_first=True)
    design = design.astype(float)
    design["age"] = (survey["age"] - survey["age"].mean()) / survey["age"].std()
    for country in ("Norway", "Sweden", "USA"):
        design[f"age:{country}"] = design["age"] * design[f"country_{country}"]
        design[f"degree:{country}"] = design["degree_yes"] * design[f"country_{country}"]

    coords = {"term": design.columns, "cut": ["low", "high"], "person": np.arange(len(survey))}
    with pm.Model(coords=coords) as m:
        X = pm.Data("X", design.to_numpy(), dims=("person", "term"))
        beta = pm.Normal("beta", 0, 1.5, dims="term")
        cutpoints = pm.Normal(
            "cutpoints", [-1, 1], 2, transform=pm.distributions.transforms.ordered, dims="cut"
        )
        pm.Deterministic("odds_ratio", pm.math.exp(beta), dims="term")
        pm.OrderedLogistic(
            "answer",
            X @ beta,
            cutpoints,
            compute_p=False,
            observed=answer.to_numpy(),
            dims="person",
        )
    return m
