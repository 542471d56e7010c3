"""A GARCH(1, 1) series of 200 simulated returns.

y_t ~ N(mu, variance v_t), with v_t = alpha0 + alpha1 (y_{t-1} - mu)^2 + beta1 v_{t-1} and v_1
given. The prior is flat on mu, on alpha0 > 0 and on the triangle alpha1, beta1 > 0,
alpha1 + beta1 < 1. The posterior is skewed, and presses against an edge of the triangle.
"""

import pymc as pm
import pytensor
import pytensor.tensor as pt

from bayesbench.cases.common.clone import read_data, stan_draws

SOURCE = "posteriordb"
DIFFICULTY = "moderate"
REAL_DATA = False
REFERENCE = {"sampler": "stan", "target_accept": 0.9}


reference_draws = stan_draws


def model(posterior: str) -> pm.Model:
    data = read_data(posterior)
    first = pt.constant(data["sigma1"] ** 2, dtype="float64")
    with pm.Model() as garch:
        mu = pm.Flat("mu")
        alpha0 = pm.HalfFlat("alpha0")
        # With beta1 uniform given alpha1, this marginal makes the pair uniform on the triangle.
        alpha1 = pm.Beta("alpha1", 1.0, 2.0)
        beta1 = pm.Uniform("beta1", 0.0, 1 - alpha1)
        later = pytensor.scan(
            lambda shock, previous, beta1: shock + beta1 * previous,
            sequences=[alpha0 + alpha1 * (data["y"][:-1] - mu) ** 2],
            outputs_info=[first],
            non_sequences=[beta1],
            return_updates=False,
        )
        pm.Normal("y", mu, pt.sqrt(pt.concatenate([first[None], later])), observed=data["y"])
    return garch
