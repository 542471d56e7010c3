"""Eight schools, non-centred, with a half-Cauchy prior on the spread.

y ~ N(theta, sd sigma) with known sigma; theta = mu + tau z; z ~ N(0, 1); mu ~ N(0, sd 5); tau is
half-Cauchy with scale 5. The joint mode lies far from the bulk of the posterior.
"""

import pymc as pm

from bayesbench.cases.common.clone import read_data, stan_draws
from bayesbench.numerics import Array

SOURCE = "posteriordb; data of Rubin (1981)"
DIFFICULTY = "moderate"
REAL_DATA = True
REFERENCE = {"sampler": "stan", "target_accept": 0.95}
VARIABLES = ["mu", "tau", "theta"]


def model(posterior: str) -> pm.Model:
    data = read_data(posterior)
    with pm.Model() as schools:
        mu = pm.Normal("mu", 0.0, 5.0)
        tau = pm.HalfCauchy("tau", 5.0)
        theta = pm.Deterministic("theta", mu + tau * pm.Normal("z", shape=len(data["y"])))
        pm.Normal("y", theta, data["sigma"].astype(float), observed=data["y"].astype(float))
    return schools


def reference_draws(posterior: str) -> dict[str, Array]:
    draws = stan_draws(posterior)
    return draws | {"z": (draws["theta"] - draws["mu"][..., None]) / draws["tau"][..., None]}
