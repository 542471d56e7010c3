"""Linear regression on five simulated predictors, independent or correlated.

y ~ N(X beta, sd sigma) without an intercept; beta ~ N(0, sd 10); sigma is half-normal with
scale 10. The posterior is close to Gaussian, and ten thousand times narrower than the prior.
"""

import pymc as pm

from bayesbench.cases.common.clone import read_data, stan_draws

SOURCE = "posteriordb"
DIFFICULTY = "easy"
REAL_DATA = False
REFERENCE = {"sampler": "stan"}


reference_draws = stan_draws


def model(posterior: str) -> pm.Model:
    data = read_data(posterior)
    with pm.Model() as regression:
        beta = pm.Normal("beta", 0.0, 10.0, shape=data["X"].shape[1])
        sigma = pm.HalfNormal("sigma", 10.0)
        pm.Normal("y", pm.math.dot(data["X"], beta), sigma, observed=data["y"])
    return regression
