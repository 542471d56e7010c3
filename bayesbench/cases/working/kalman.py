"""Quarterly gas consumption: a local linear trend and seasons, by a Kalman filter in a scan."""

from typing import Any

import numpy as np
import pymc as pm
import pytensor
import pytensor.tensor as pt
from scipy.linalg import block_diag

from bayesbench.cases.common.r_data import r_data

SOURCE = "Durbin and Koopman (2001); data in R's datasets"
DIFFICULTY = "moderate"
REAL_DATA = True
REFERENCE = {"ess": 2500, "budget_seconds": 240}

T = block_diag([[1.0, 1], [0, 1]], [[-1, -1, -1], [1, 0, 0], [0, 1, 0]])
Z = np.array([1.0, 0, 1, 0, 0])


def _step(y: Any, a: Any, P: Any, Q: Any, H: Any) -> tuple[Any, Any, Any]:
    v, PZ = y - pt.dot(Z, a), pt.dot(P, Z)
    F = pt.dot(Z, PZ) + H
    K = PZ / F
    P = pt.dot(pt.dot(T, P - pt.outer(K, PZ)), T.T) + Q
    return pt.dot(T, a + K * v), 0.5 * (P + P.T), -0.5 * (pt.log(2 * np.pi * F) + v**2 / F)


def model() -> pm.Model:
    y = np.log(r_data("datasets", "UKgas")["value"].to_numpy())
    first = [pt.as_tensor(np.array([y[:4].mean(), 0, 0, 0, 0])), pt.as_tensor(np.eye(5)), None]

    with pm.Model() as m:
        level, slope = pm.HalfNormal("sigma_level", 0.1), pm.HalfNormal("sigma_slope", 0.01)
        season, noise = pm.HalfNormal("sigma_season", 0.1), pm.HalfNormal("sigma_obs", 0.1)
        Q = pt.diag(pt.stack([level**2, slope**2, season**2, 0.0, 0.0]))
        *_, terms = pytensor.scan(
            _step, [pt.as_tensor(y)], first, non_sequences=[Q, noise**2], return_updates=False
        )
        pm.Potential("loglik", terms.sum())
    return m
