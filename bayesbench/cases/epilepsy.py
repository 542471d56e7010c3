"""Epilepsy: four seizure counts for each of 59 patients, with a random intercept for each.

seizures ~ Poisson(exp(beta . x + last_visit + patient)). x holds 1, log baseline count, treatment,
their product and log age, and last_visit applies to the fourth count. patient ~ N(0, sd sigma).
The fixed effects are N(0, sd 5), and sigma is half-normal with scale 1. It has 66 dimensions.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
import pymc as pm

from bayesbench.cases.common.r_data import r_data

SOURCE = "Thall and Vail (1990); data in MASS"
DIFFICULTY = "moderate"
REAL_DATA = True


TERMS = ["intercept", "baseline", "treatment", "interaction", "age"]


def model() -> pm.Model:
    def levels(expected: Any, sigma: Any) -> Any:
        return expected + pm.Normal("patient_effect", 0.0, sigma, dims="patient")

    return _with_levels(levels)


def reference_model() -> pm.Model:
    """The counts fix each patient's level, so sampling it leaves beta almost independent."""

    def levels(expected: Any, sigma: Any) -> Any:
        level = pm.Normal("level", expected, sigma, dims="patient")
        pm.Deterministic("patient_effect", level - expected, dims="patient")
        return level

    return _with_levels(levels)


def _with_levels(levels: Callable[[Any, Any], Any]) -> pm.Model:
    visits = r_data("MASS", "epil")
    patient, patients = visits["subject"].factorize(sort=True)
    first = visits.groupby("subject").first()
    baseline, treated = first["lbase"], first["trt"] != "placebo"
    columns = [np.ones(len(first)), baseline, treated, baseline * treated, first["lage"]]
    with pm.Model(coords={"patient": patients, "term": TERMS}) as trial:
        beta = pm.Normal("beta", 0.0, 5.0, dims="term")
        last_visit = pm.Normal("last_visit", 0.0, 5.0)
        level = levels(pm.math.dot(np.column_stack(columns), beta), pm.HalfNormal("sigma", 1.0))
        log_rate = level[patient] + last_visit * visits["V4"].to_numpy(float)
        pm.Poisson("seizures", pm.math.exp(log_rate), observed=visits["y"].to_numpy())
    return trial
