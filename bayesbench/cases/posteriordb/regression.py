"""Linear regressions with flat priors, on survey and field data.

response ~ N(beta . (1, predictors), sd sigma). The priors on beta and on sigma > 0 are flat, but
for the kidiq data, where sigma is half-Cauchy with scale 2.5. The posteriors are close to
Gaussian. Raw predictors and their products make some coefficients almost collinear.
"""

import numpy as np
import pymc as pm

from bayesbench.cases.common.clone import read_data, stan_draws
from bayesbench.numerics import Array

SOURCE = "posteriordb, after Gelman and Hill (2006)"
DIFFICULTY = "easy"
REAL_DATA = True
REFERENCE = {"sampler": "stan"}

reference_draws = stan_draws

# By the name of a model, its response and then its predictors.
type Columns = dict[str, list[Array]]


def model(posterior: str) -> pm.Model:
    response, design = response_and_design(posterior)
    with pm.Model() as regression:
        beta = pm.Flat("beta", shape=design.shape[1])
        sigma = (
            pm.HalfCauchy("sigma", 2.5) if posterior.startswith("kidiq-") else pm.HalfFlat("sigma")
        )
        pm.Normal("response", pm.math.dot(design, beta), sigma, observed=response)
    return regression


def response_and_design(posterior: str) -> tuple[Array, Array]:
    studies = {"kidiq": _children, "earnings": _earnings, "mesquite": _bushes, "nes": _voters}
    [study] = [columns for prefix, columns in studies.items() if posterior.startswith(prefix)]
    response, *predictors = study(read_data(posterior))[posterior.partition("-")[2]]
    return response.astype(float), np.column_stack([np.ones(len(response)), *predictors])


def _interacting(first: Array, second: Array) -> list[Array]:
    return [first, second, first * second]


def _standardised(values: Array) -> Array:
    return (values - values.mean()) / values.std(ddof=1)


def _children(data: dict[str, Array]) -> Columns:
    school, iq = data["mom_hs"], data["mom_iq"]
    predictors = {
        "momhs": [school],
        "momiq": [iq],
        "momhsiq": [school, iq],
        "interaction": _interacting(school, iq),
        "interaction_c": _interacting(school - school.mean(), iq - iq.mean()),
        "interaction_c2": _interacting(school - 0.5, iq - 100),
        "interaction_z": _interacting(_standardised(school) / 2, _standardised(iq) / 2),
    }
    if "mom_work" in data:
        predictors["mom_work"] = [data["mom_work"] == level for level in (2, 3, 4)]
    return {f"kidscore_{name}": [data["kid_score"], *rest] for name, rest in predictors.items()}


def _earnings(data: dict[str, Array]) -> Columns:
    log_earn, height, male = np.log(data["earn"]), data["height"], data["male"]
    return {
        "log10earn_height": [np.log10(data["earn"]), height],
        "logearn_height": [log_earn, height],
        "logearn_height_male": [log_earn, height, male],
        "logearn_interaction": [log_earn, *_interacting(height, male)],
        "logearn_interaction_z": [log_earn, *_interacting(_standardised(height), male)],
        "logearn_logheight_male": [log_earn, np.log(height), male],
    }


def _bushes(data: dict[str, Array]) -> Columns:
    logged = ("weight", "diam1", "diam2", "canopy_height", "total_height", "density")
    weight, long, short, canopy, height, density = (np.log(data[name]) for name in logged)
    volume, area, shape, group = long + short + canopy, long + short, long - short, data["group"]
    return {
        "logmesquite": [weight, long, short, canopy, height, density, group],
        "logmesquite_logvolume": [weight, volume],
        "logmesquite_logva": [weight, volume, area, group],
        "logmesquite_logvash": [weight, volume, area, shape, height, group],
        "logmesquite_logvas": [weight, volume, area, shape, height, density, group],
    }


def _voters(data: dict[str, Array]) -> Columns:
    return {
        "nes": [
            *(data[name] for name in ("partyid7", "real_ideo", "race_adj")),
            *(data["age_discrete"] == level for level in (2, 3, 4)),
            *(data[name] for name in ("educ1", "gender", "income")),
        ]
    }
