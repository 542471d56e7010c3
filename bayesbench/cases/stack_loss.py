"""Stack loss: robust regression on 21 days of a chemical plant, with outliers.

loss ~ Student(4 degrees of freedom, intercept + beta . x, sigma), with three standardised
predictors. intercept ~ N(0, sd 50); beta ~ N(0, sd 10); sigma is half-normal with scale 10. The
likelihood is not log-concave, and the posterior has heavier tails than its curvature suggests.
"""

import pymc as pm

from bayesbench.cases.common.r_data import r_data

SOURCE = "Brownlee (1965); data in R's datasets"
DIFFICULTY = "moderate"
REAL_DATA = True
REFERENCE = {"target_accept": 0.9}


def model() -> pm.Model:
    days = r_data("datasets", "stackloss")
    raw = days[["Air.Flow", "Water.Temp", "Acid.Conc."]]
    design = ((raw - raw.mean()) / raw.std()).to_numpy()
    with pm.Model(coords={"term": ["air", "water", "acid"]}) as plant:
        intercept = pm.Normal("intercept", 0.0, 50.0)
        beta = pm.Normal("beta", 0.0, 10.0, dims="term")
        sigma = pm.HalfNormal("sigma", 10.0)
        centre = intercept + pm.math.dot(design, beta)
        pm.StudentT(
            "loss", 4.0, mu=centre, sigma=sigma, observed=days["stack.loss"].to_numpy(float)
        )
    return plant
