"""Logistic regression in which a fifth of one covariate is missing, and PyMC imputes it."""

import numpy as np
import pymc as pm
from scipy.special import expit

SOURCE = "Constructed"
DIFFICULTY = "moderate"
REAL_DATA = False


def model() -> pm.Model:
    rng = np.random.default_rng(1301)
    n = 250
    age = rng.normal(size=n)
    pressure = rng.normal(0.5 * age, 0.85)
    stroke = rng.binomial(1, expit(-0.7 + 0.5 * age + 0.9 * pressure))
    recorded = np.where(rng.uniform(size=n) < expit(-1.5 - 0.5 * age), np.nan, pressure)

    with pm.Model(coords={"patient": np.arange(n)}) as m:
        x = pm.Data("age", age, dims="patient")
        c0 = pm.Normal("c0", 0, 1)
        c_age = pm.Normal("c_age", 0, 1)
        sd_pressure = pm.HalfNormal("sd_pressure", 1)
        filled = pm.Normal(
            "pressure", c0 + c_age * x, sd_pressure, observed=recorded, dims="patient"
        )
        b0 = pm.Normal("b0", 0, 2)
        b_age = pm.Normal("b_age", 0, 1)
        b_pressure = pm.Normal("b_pressure", 0, 1)
        eta = b0 + b_age * x + b_pressure * filled
        pm.Bernoulli("stroke", logit_p=eta, observed=stroke, dims="patient")
    return m
