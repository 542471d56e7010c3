"""Bovine pleuropneumonia: binomial counts in 15 herds, with a random intercept for each.

incidence ~ Binomial(size, p), with logit p = intercept + period + herd as in lme4: the first period
is the baseline, and herd ~ N(0, sd sigma). The fixed effects are N(0, sd 5), and sigma is
half-normal with scale 2. The herds are weakly informed, so the joint density is a funnel.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
import pymc as pm

from bayesbench.cases.common.r_data import r_data

SOURCE = "Lesnoff et al. (2004); data in lme4"
DIFFICULTY = "hard"
REAL_DATA = True
REFERENCE = {"target_accept": 0.95}


def model() -> pm.Model:
    return _with_herds(lambda sigma: pm.Normal("herd_effect", 0.0, sigma, dims="herd"))


def reference_model() -> pm.Model:
    return _with_herds(
        lambda sigma: pm.Deterministic(
            "herd_effect", sigma * pm.Normal("z", dims="herd"), dims="herd"
        )
    )


def _with_herds(herd_effects: Callable[[Any], Any]) -> pm.Model:
    counts = r_data("lme4", "cbpp")
    herd, herds = counts["herd"].factorize(sort=True)
    later = [2, 3, 4]
    in_period = np.equal.outer(counts["period"].to_numpy(), later).astype(float)
    with pm.Model(coords={"herd": herds, "period": later}) as cattle:
        intercept = pm.Normal("intercept", 0.0, 5.0)
        period_effect = pm.Normal("period_effect", 0.0, 5.0, dims="period")
        herd_effect = herd_effects(pm.HalfNormal("sigma", 2.0))
        pm.Binomial(
            "incidence",
            n=counts["size"].to_numpy(),
            logit_p=intercept + pm.math.dot(in_period, period_effect) + herd_effect[herd],
            observed=counts["incidence"].to_numpy(),
        )
    return cattle
