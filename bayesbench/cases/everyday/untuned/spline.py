"""Nitrogen oxides from an engine: a B-spline with centred random-walk weights and Student noise."""

import numpy as np
import pymc as pm
from scipy.interpolate import BSpline

from bayesbench.cases.common.r_data import r_data

SOURCE = "Brinkman (1981); data in lattice"
DIFFICULTY = "moderate"
REAL_DATA = True


def model() -> pm.Model:
    runs = r_data("lattice", "ethanol")
    richness = runs["E"].to_numpy()
    knots = np.pad(np.quantile(richness, np.linspace(0, 1, 11)), 3, mode="edge")
    basis = BSpline.design_matrix(richness, knots, 3).toarray()

    with pm.Model(coords={"basis": np.arange(basis.shape[1])}) as m:
        compression = pm.Data("compression", ((runs["C"] - 12) / 4).to_numpy())
        step_sd = pm.HalfNormal("step_sd", 1)
        weights = pm.GaussianRandomWalk(
            "weights", sigma=step_sd, init_dist=pm.Normal.dist(1, 2), dims="basis"
        )
        slope = pm.Normal("slope", 0, 1)
        sigma = pm.HalfNormal("sigma", 1)
        mu = pm.math.dot(basis, weights) + slope * compression
        pm.StudentT("oxides", nu=5, mu=mu, sigma=sigma, observed=runs["NOx"])
    return m
