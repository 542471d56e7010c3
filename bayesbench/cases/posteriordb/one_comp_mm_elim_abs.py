"""One-compartment pharmacokinetics with Michaelis-Menten elimination, on simulated data.

C' = D k_a exp(-k_a t) / V - (V_m / V) C / (K_m + C) from C = 0, and measurements are log-normal
about C with scale sigma. All four priors are half-Cauchy with scale 1. Only the ratio of V_m to
K_m matters when both are large, so their tails are too heavy for an sd.
"""

from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt

from bayesbench.cases.common.clone import read_data, stan_draws
from bayesbench.cases.common.ode import runge_kutta, subdivided

SOURCE = "posteriordb"
DIFFICULTY = "hard"
REAL_DATA = False
REFERENCE = {"sampler": "stan", "target_accept": 0.99, "budget_seconds": 300}
NO_MOMENTS = ["K_m", "V_m"]

reference_draws = stan_draws


def model(posterior: str) -> pm.Model:
    data = read_data(posterior)
    start, times, dose, volume = data["t0"], data["times"], float(data["D"]), float(data["V"])
    # Elimination saturates as C passes K_m, which may be tiny, so the first steps are too.
    early = start + (times[0] - start) * np.geomspace(1e-4, 1, 16)[:-1]
    mesh = np.concatenate([[start], early, subdivided(times, 2)])

    def slope(time: Any, level: Any, k_a: Any, k_m: Any, v_m: Any) -> Any:
        return (dose * k_a * pt.exp(-k_a * time) - v_m * level / (k_m + abs(level))) / volume

    with pm.Model() as compartment:
        rates = [pm.HalfCauchy(name, 1.0) for name in ("k_a", "K_m", "V_m")]
        sigma = pm.HalfCauchy("sigma", 1.0)
        levels = runge_kutta(slope, pt.constant(0.0, dtype="float64"), mesh, *rates)
        pm.LogNormal("C_hat", pt.log(levels[len(early) :: 2]), sigma, observed=data["C_hat"])
    return compartment
