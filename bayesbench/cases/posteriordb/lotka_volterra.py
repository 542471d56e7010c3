"""Lynx and hare pelts under the Lotka-Volterra equations.

Hares u and lynx v follow u' = (theta_0 - theta_1 v) u and v' = (theta_3 u - theta_2) v from z_init.
Counts are log-normal about the solution, with a sigma for each species. theta is normal, cut at
zero; log sigma ~ N(-1, 1); log z_init ~ N(log 10, 1). Cycles of the wrong period are local modes.
"""

from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt

from bayesbench.cases.common.clone import read_data, stan_draws
from bayesbench.cases.common.ode import runge_kutta, subdivided

SOURCE = "posteriordb; data of Hewitt (1921)"
DIFFICULTY = "hard"
REAL_DATA = True
# For when NUTS runs as well: it needs ten dear draws for each effective one.
REFERENCE = {
    "sampler": "stan",
    "target_accept": 0.9,
    "ess": 1000,
    "draws": 1500,
    "budget_seconds": 150,
}

STEPS = 5

reference_draws = stan_draws


def model(posterior: str) -> pm.Model:
    data = read_data(posterior)
    mesh = subdivided(np.append(0.0, data["ts"]), STEPS)
    with pm.Model() as pelts:
        theta = pm.TruncatedNormal("theta", [1, 0.05, 1, 0.05], [0.5, 0.05, 0.5, 0.05], lower=0.0)
        start = pt.log(pm.LogNormal("z_init", np.log(10), 1.0, shape=2))
        sigma = pm.LogNormal("sigma", -1.0, 1.0, shape=2)
        growth, meeting = pt.stack([theta[0], -theta[2]]), pt.stack([-theta[1], theta[3]])
        later = runge_kutta(_log_slope, start, mesh, growth, meeting)[STEPS - 1 :: STEPS]
        counts = np.vstack([data["y_init"], data["y"]])
        pm.LogNormal("y", pt.concatenate([start[None], later]), sigma, observed=counts)
    return pelts


def _log_slope(time: Any, log_counts: Any, growth: Any, meeting: Any) -> Any:
    """On the log scale, no step can make a population negative."""
    return growth + meeting * pt.exp(log_counts[::-1])
