"""Yearly counts of great discoveries: a negative binomial with a Hilbert-space Matern process."""

import pymc as pm

from bayesbench.cases.common.r_data import r_data

SOURCE = "The World Almanac and Book of Facts (1975); data in R's datasets"
DIFFICULTY = "hard"
REAL_DATA = True
# Only short steps avoid divergences where the amplitude is large.
REFERENCE = {"draws": 3000, "target_accept": 0.99, "ess": 2000, "budget_seconds": 240}


def model() -> pm.Model:
    table = r_data("datasets", "discoveries")
    years = table["time"].to_numpy()

    with pm.Model(coords={"year": years}) as m:
        decades = pm.Data("decades", (years[:, None] - years.mean()) / 10)
        lengthscale = pm.InverseGamma("lengthscale", 5, 8)
        amplitude = pm.HalfNormal("amplitude", 1)
        kernel = amplitude**2 * pm.gp.cov.Matern52(1, ls=lengthscale)
        f = pm.gp.HSGP(m=[25], c=1.6, cov_func=kernel).prior("f", X=decades, dims="year")
        baseline = pm.Normal("baseline", 1, 1)
        alpha = pm.Gamma("alpha", 2, 0.1)
        pm.NegativeBinomial(
            "found", mu=pm.math.exp(baseline + f), alpha=alpha, observed=table["value"], dims="year"
        )
    return m
