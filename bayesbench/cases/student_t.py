"""A five-dimensional Student distribution with tails too heavy for a variance.

x has 2 degrees of freedom, unit scales and correlation parameter 0.5, with no data, so the evidence
is 1. Any sd that a method reports is an artefact, and only quantiles are scored.
"""

import numpy as np
import pymc as pm
from scipy import stats

from bayesbench.cases.common.exact import Exact, exact_answer, of_distribution

SOURCE = "Constructed"
DIFFICULTY = "hard"
REAL_DATA = False
REFERENCE = {"target_accept": 0.95}
NO_MOMENTS = ["x"]


DEGREES = 2.0
CENTRE = np.arange(5.0)
SCALE = (np.eye(len(CENTRE)) + 1) / 2


def model() -> pm.Model:
    with pm.Model() as student:
        pm.MvStudentT("x", nu=DEGREES, mu=CENTRE, scale=SCALE)
    return student


def reference_model() -> pm.Model:
    """As a scale mixture of normals, whose variables all have light tails."""
    with pm.Model() as student:
        precision = pm.Gamma("precision", alpha=DEGREES / 2, beta=DEGREES / 2)
        normal = pm.math.dot(np.linalg.cholesky(SCALE), pm.Normal("z", shape=len(CENTRE)))
        pm.Deterministic("x", CENTRE + normal / pm.math.sqrt(precision))
    return student


def exact() -> Exact:
    marginals = {f"x[{i}]": of_distribution(stats.t(DEGREES, at)) for i, at in enumerate(CENTRE)}
    return exact_answer(0.0, marginals)
