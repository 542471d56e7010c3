"""Puromycin: Michaelis-Menten curves for treated and untreated cells.

velocity ~ N(top c / (half + c), sd sigma) at concentration c, with a top and a half for each state.
log top ~ N(log 150, 1); log half ~ N(log 0.1, sd 2); sigma is half-normal with scale 50. It is a
well-determined nonlinear regression, with mild curvature and 23 points to fix the noise.
"""

import numpy as np
import pymc as pm

from bayesbench.cases.common.r_data import r_data

SOURCE = "Bates and Watts (1988); data of Treloar (1974), in R's datasets"
DIFFICULTY = "easy"
REAL_DATA = True


def model() -> pm.Model:
    runs = r_data("datasets", "Puromycin")
    state, states = runs["state"].factorize(sort=True)
    concentration = runs["conc"].to_numpy()
    with pm.Model(coords={"state": list(states)}) as enzyme:
        top = pm.LogNormal("top", np.log(150), 1.0, dims="state")
        half = pm.LogNormal("half", np.log(0.1), 2.0, dims="state")
        sigma = pm.HalfNormal("sigma", 50.0)
        curve = top[state] * concentration / (half[state] + concentration)
        pm.Normal("velocity", curve, sigma, observed=runs["rate"].to_numpy(float))
    return enzyme
