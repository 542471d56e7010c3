"""Poisson counts along a gradient, smoothed by a P-spline with a second-difference penalty."""

from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from scipy.interpolate import BSpline

SOURCE = "Constructed"
DIFFICULTY = "hard"
REAL_DATA = False
REFERENCE = {"draws": 3000, "target_accept": 0.95}


def _survey() -> tuple[Any, Any]:
    rng = np.random.default_rng(601)
    depth = np.sort(rng.uniform(0, 1, 150))
    counts = rng.poisson(np.exp(1.2 + np.sin(7 * depth) * np.exp(-depth) + 0.5 * depth))
    knots = np.arange(-3, 18) / 14
    return BSpline.design_matrix(depth, knots, 3).toarray(), counts


def model() -> pm.Model:
    basis, counts = _survey()
    k = basis.shape[1]

    with pm.Model(coords={"basis": np.arange(k), "bend": np.arange(k - 2)}) as m:
        B = pm.Data("B", basis)
        level = pm.Normal("level", 1, 2)
        trend = pm.Normal("trend", 0, 1)
        smoothing = pm.HalfNormal("smoothing", 0.5)
        z = pm.Normal("z", dims="bend")
        steps = pt.concatenate([[trend], smoothing * z]).cumsum()
        weights = pm.Deterministic(
            "weights", pt.concatenate([[level], steps]).cumsum(), dims="basis"
        )
        pm.Poisson("count", pm.math.exp(B @ weights), observed=counts)
    return m


def reference_model() -> pm.Model:
    """The coefficients are whitened, given the smoothing, by a normal fit to the log counts.

    As written, the data pin a few sums of `z` so tightly that NUTS diverges.
    """
    basis, counts = _survey()
    k = basis.shape[1]
    ramps = np.maximum(np.subtract.outer(np.arange(k), np.arange(k - 1)), 0)
    to_weights = np.column_stack([np.ones(k), ramps])
    design = basis @ to_weights
    information = design.T * (counts + 0.5) @ design
    pull = design.T @ ((counts + 0.5) * np.log(counts + 0.5))
    prior_mean, prior_sd = np.r_[1.0, np.zeros(k - 1)], np.r_[2.0, np.ones(k - 1)]

    with pm.Model(coords={"basis": np.arange(k), "bend": np.arange(k - 2)}) as m:
        scale = pt.concatenate([np.ones(2), pt.full(k - 2, pm.HalfNormal("smoothing", 0.5))])
        root = pt.linalg.cholesky(pt.outer(scale, scale) * information + np.diag(prior_sd**-2))
        centre = pt.linalg.solve_triangular(root, scale * pull, lower=True)
        white = pm.Flat("white", shape=k)
        free = pt.linalg.solve_triangular(root.T, centre + white, lower=False)
        prior = pm.logp(pm.Normal.dist(prior_mean, prior_sd), free).sum()
        pm.Potential("prior_and_jacobian", prior - pt.log(pt.diag(root)).sum())
        pm.Deterministic("level", free[0])
        pm.Deterministic("trend", free[1])
        pm.Deterministic("z", free[2:], dims="bend")
        weights = pm.Deterministic("weights", to_weights @ (scale * free), dims="basis")
        pm.Poisson("count", pm.math.exp(basis @ weights), observed=counts)
    return m
