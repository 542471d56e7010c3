"""A mixture of two well-separated normals, on 1,000 simulated points.

y comes from N(mu_0, sd sigma_0) with probability theta, and otherwise from N(mu_1, sd sigma_1).
mu ~ N(0, sd 2) is increasing; sigma is half-normal with scale 2; theta ~ Beta(5, 5). The main
mode is close to Gaussian, but a search can stop where one component takes all the data.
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
    ordered = pm.distributions.transforms.ordered
    with pm.Model() as mixture:
        mu = pm.Normal("mu", 0.0, 2.0, shape=2, transform=ordered, initval=[-1.0, 1.0])
        sigma = pm.HalfNormal("sigma", 2.0, shape=2)
        theta = pm.Beta("theta", 5.0, 5.0)
        pm.NormalMixture("y", pm.math.stack([theta, 1 - theta]), mu, sigma, observed=data["y"])
    return mixture
