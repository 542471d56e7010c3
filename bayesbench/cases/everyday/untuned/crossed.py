"""Yes-or-no answers of 80 people to 24 items on verbal aggression, with centred crossed effects."""

import pandas as pd
import pymc as pm

from bayesbench.cases.common.r_data import r_data

SOURCE = "De Boeck and Wilson (2004); data in lme4"
DIFFICULTY = "moderate"
REAL_DATA = True


def model() -> pm.Model:
    answers = r_data("lme4", "VerbAgg").query("id <= 80")
    person, people = pd.factorize(answers["id"])
    item, items = pd.factorize(answers["item"])

    with pm.Model(coords={"person": people, "item": items}) as m:
        doing = pm.Data("doing", (answers["mode"] == "do").to_numpy() - 0.5)
        mean_item = pm.Normal("mean_item", 0, 1.5)
        reluctance = pm.Normal("reluctance", 0, 1)
        sd_person = pm.Exponential("sd_person", 1)
        sd_item = pm.Exponential("sd_item", 1)
        temper = pm.Normal("temper", 0, sd_person, dims="person")
        easiness = pm.Normal("easiness", mean_item, sd_item, dims="item")
        p = pm.math.invlogit(temper[person] + easiness[item] - reluctance * doing)
        pm.Bernoulli("yes", p, observed=(answers["r2"] == "Y").to_numpy(int))
    return m
