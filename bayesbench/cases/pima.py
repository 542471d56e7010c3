"""Pima diabetes: logistic regression for 532 women, on four predictors (1) or five (2).

The predictors are standardised, and variant 2 adds age. Every coefficient is N(0, sd 10). The
posterior is close to Gaussian. The two evidences are a standard test, on which Laplace's method
is 0.02 to 0.03 too low.
"""

import numpy as np
import pandas as pd
import pymc as pm
from scipy import optimize, stats
from scipy.special import expit, logsumexp, softmax

from bayesbench.cases.common.exact import Exact, exact_answer, moments
from bayesbench.cases.common.r_data import r_data
from bayesbench.numerics import Array

SOURCE = "Friel and Wyse (2012); data of Smith et al. (1988), in MASS"
DIFFICULTY = "easy"
REAL_DATA = True


PREDICTORS = {"1": ["npreg", "glu", "bmi", "ped"], "2": ["npreg", "glu", "bmi", "ped", "age"]}
PRIOR_SD = 10.0


def _data(variant: str) -> tuple[pd.DataFrame, Array]:
    women = pd.concat([r_data("MASS", "Pima.tr"), r_data("MASS", "Pima.te")])
    raw = women[PREDICTORS[variant]]
    design = (raw - raw.mean()) / raw.std()
    design.insert(0, "intercept", 1.0)
    return design, (women["type"] == "Yes").to_numpy(int)


def model(variant: str = "1") -> pm.Model:
    design, diabetic = _data(variant)
    with pm.Model(coords={"term": list(design)}) as pima:
        beta = pm.Normal("beta", 0.0, PRIOR_SD, dims="term")
        pm.Bernoulli("diabetic", logit_p=pm.math.dot(design.to_numpy(), beta), observed=diabetic)
    return pima


def exact(variant: str = "1") -> Exact:
    """By the trapezoid rule on the lattice points in a ball, which is good to about 1e-4."""
    table, diabetic = _data(variant)
    design, dim = table.to_numpy(), table.shape[1]

    def log_density(beta: Array) -> Array:
        prior = stats.norm.logpdf(beta, 0, PRIOR_SD).sum(-1)
        return prior + beta @ (diabetic @ design) - np.log1p(np.exp(beta @ design.T)).sum(-1)

    centre = optimize.minimize(lambda beta: -log_density(beta), np.zeros(dim)).x
    fitted = expit(design @ centre)
    spacing, radius = 1.2, 6.5  # in posterior sds
    cell = spacing * np.linalg.cholesky(np.linalg.inv(design.T * fitted * (1 - fitted) @ design))
    reach = int(radius / spacing)
    lattice = np.indices([2 * reach + 1] * dim, dtype=np.int8).reshape(dim, -1).T - reach
    points = centre + lattice[np.square(lattice).sum(1) <= (radius / spacing) ** 2] @ cell.T
    values = np.concatenate([log_density(chunk) for chunk in np.array_split(points, 500)])
    weights = softmax(values)
    return exact_answer(
        logsumexp(values) + np.linalg.slogdet(cell).logabsdet,
        {f"beta[{term}]": moments(weights, points[:, i]) for i, term in enumerate(table)},
    )
