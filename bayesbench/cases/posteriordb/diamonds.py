"""Diamond prices: a linear regression with 5,000 rows and 24 collinear predictors.

Y ~ N(Intercept + X b, sd sigma) with X centred; b ~ N(0, 1). Intercept and sigma have Student
priors with 3 degrees of freedom and scale 10, centred at 8 and folded at 0. The posterior is
close to Gaussian, but 26 dimensions are too many for a product rule.
"""

import pymc as pm

from bayesbench.cases.common.clone import read_data, stan_draws

SOURCE = "posteriordb; data of Wickham (2016)"
DIFFICULTY = "moderate"
REAL_DATA = True
REFERENCE = {"sampler": "stan"}


reference_draws = stan_draws


def model(posterior: str) -> pm.Model:
    data = read_data(posterior)
    centred = (data["X"] - data["X"].mean(axis=0))[:, 1:]
    with pm.Model() as diamonds:
        b = pm.Normal("b", 0.0, 1.0, shape=centred.shape[1])
        intercept = pm.StudentT("Intercept", nu=3.0, mu=8.0, sigma=10.0)
        sigma = pm.HalfStudentT("sigma", nu=3.0, sigma=10.0)
        pm.Normal("Y", intercept + pm.math.dot(centred, b), sigma, observed=data["Y"])
    return diamonds
