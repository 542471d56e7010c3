"""Theophylline in 12 subjects: a one-compartment oral model with three parameters for each."""

import numpy as np
import pandas as pd
import pymc as pm

from bayesbench.cases.common.r_data import r_data

SOURCE = "Boeckmann, Sheiner and Beal (1994); data in R's datasets"
DIFFICULTY = "hard"
REAL_DATA = True
# The typical values trade off against the subjects' own, and mix slowly.
REFERENCE = {"draws": 3500, "target_accept": 0.9, "ess": 5000, "budget_seconds": 180}


def model() -> pm.Model:
    study = r_data("datasets", "Theoph").query("Time > 0")
    index, subjects = pd.factorize(study["Subject"])

    coords = {"subject": subjects, "parameter": ["absorption", "clearance", "volume"]}
    with pm.Model(coords=coords) as m:
        hours = pm.Data("hours", study["Time"].to_numpy())
        dose = pm.Data("dose", study["Dose"].to_numpy())
        typical = pm.Normal("typical", np.log([1.5, 0.04, 0.5]), 0.5, dims="parameter")
        omega = pm.HalfNormal("omega", 0.5, dims="parameter")
        z = pm.Normal("z", dims=("subject", "parameter"))
        own = pm.Deterministic(
            "own", pm.math.exp(typical + omega * z), dims=("subject", "parameter")
        )
        ka, volume = own[index, 0], own[index, 2]
        ke = own[index, 1] / volume
        curve = (
            dose / volume * ka / (ka - ke) * (pm.math.exp(-ke * hours) - pm.math.exp(-ka * hours))
        )
        sigma = pm.HalfNormal("sigma", 1)
        pm.Normal("concentration", curve, sigma, observed=study["conc"].to_numpy())
    return m
