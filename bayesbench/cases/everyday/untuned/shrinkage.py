"""Crime rates of 47 American states on 15 collinear predictors, with a Bayesian lasso."""

import numpy as np
import pymc as pm

from bayesbench.cases.common.r_data import r_data

SOURCE = "Ehrlich (1973) and Vandaele (1978); data in MASS"
DIFFICULTY = "hard"
REAL_DATA = True
REFERENCE = {"draws": 6000, "target_accept": 0.9}


def model() -> pm.Model:
    states = r_data("MASS", "UScrime").drop(columns="rownames")
    states["y"] = np.log(states["y"])
    design = (states - states.mean()) / states.std()
    crime = design.pop("y")

    with pm.Model(coords={"predictor": design.columns}) as m:
        X = pm.Data("X", design.to_numpy())
        intercept = pm.Normal("intercept", 0, 1)
        scale = pm.HalfCauchy("scale", 0.5)
        beta = pm.Laplace("beta", 0, scale, dims="predictor")
        sigma = pm.HalfNormal("sigma", 1)
        pm.Normal("crime", intercept + X @ beta, sigma, observed=crime)
    return m
