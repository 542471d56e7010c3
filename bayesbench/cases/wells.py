"""Arsenic wells: logistic regression of whether 3,020 households switched wells.

The predictors are distance in hundreds of metres, arsenic, their product, and years of education
over four, each centred. Every coefficient is N(0, sd 2.5). With so many rows the posterior is
almost Gaussian, and the cost of one evaluation is what counts.
"""

import numpy as np
import pymc as pm

from bayesbench.cases.common.r_data import r_data

SOURCE = "Gelman and Hill (2006); data in carData"
DIFFICULTY = "easy"
REAL_DATA = True


def model() -> pm.Model:
    wells = r_data("carData", "Wells")
    scaled = wells[["distance", "arsenic", "education"]] / [100, 1, 4]
    design = (scaled - scaled.mean()).assign(interaction=lambda t: t["distance"] * t["arsenic"])
    with pm.Model(coords={"term": list(design)}) as switching:
        intercept = pm.Normal("intercept", 0.0, 2.5)
        beta = pm.Normal("beta", 0.0, 2.5, dims="term")
        logit = intercept + pm.math.dot(design.to_numpy(), beta)
        pm.Bernoulli("switched", logit_p=logit, observed=np.where(wells["switch"] == "yes", 1, 0))
    return switching
