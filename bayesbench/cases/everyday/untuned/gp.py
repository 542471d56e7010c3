"""Coal mining disasters in 28 spans of four years: Poisson counts under an exact latent process."""

import numpy as np
import pymc as pm

from bayesbench.cases.common.r_data import r_data

SOURCE = "Jarrett (1979); data in boot"
DIFFICULTY = "hard"
REAL_DATA = True
# Each gradient passes through a Cholesky factor, and the steps must be short.
REFERENCE = {"draws": 2000, "target_accept": 0.97, "ess": 5000, "budget_seconds": 240}


def model() -> pm.Model:
    counts, edges = np.histogram(r_data("boot", "coal")["date"], np.arange(1851, 1964, 4))
    middles = edges[:-1] + 2

    with pm.Model(coords={"span": middles}) as m:
        lengthscale = pm.Gamma("lengthscale", 4, 1)
        amplitude = pm.HalfNormal("amplitude", 1)
        kernel = amplitude**2 * pm.gp.cov.Matern32(1, ls=lengthscale)
        f = pm.gp.Latent(cov_func=kernel).prior("f", X=(middles[:, None] - 1900) / 10, dims="span")
        baseline = pm.Normal("baseline", 0, 1)
        rate = pm.Deterministic("yearly_rate", pm.math.exp(baseline + f), dims="span")
        pm.Poisson("disasters", 4 * rate, observed=counts, dims="span")
    return m
