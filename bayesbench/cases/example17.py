"""Five normal means under a multivariate Student prior (the chapter's Example 17).

x | theta ~ N(theta, sigma^2 I), and theta ~ Student(alpha, 0, tau^2 I). The prior is a scale
mixture: theta | z ~ N(0, tau^2 z I) with z ~ InverseGamma(alpha/2, alpha/2). With
s = sigma^2 + tau^2 z and B = tau^2 z / s, x | z ~ N(0, s I) and theta | x, z ~ N(B x, sigma^2 B I).

It stands for a smooth posterior that an auxiliary variable reduces to one dimension.
"""

from typing import Any

import numpy as np
import pymc as pm
from scipy import optimize, special, stats

SOURCE = "Example 17 of the chapter 'Calcul bayésien', with invented data"
DIFFICULTY = "easy"
REAL_DATA = False

X = np.array([1.2, -0.7, 2.5, 0.3, -1.9])
# PyTensor would store a plain 2.5 in single precision, and take its log gamma in that too.
ALPHA = np.float64(5)
TAU, SIGMA = 1.5, 1.0


def model() -> pm.Model:
    with pm.Model() as m:
        theta = pm.MvStudentT("theta", nu=ALPHA, mu=np.zeros(X.size), scale=TAU**2 * np.eye(X.size))
        pm.Normal("x", theta, SIGMA, observed=X)
    return m


def conditional() -> pm.Model:
    with pm.Model() as m:
        z = pm.InverseGamma("z", ALPHA / 2, ALPHA / 2)
        variance = SIGMA**2 + TAU**2 * z
        pm.Normal("x", 0.0, pm.math.sqrt(variance), observed=X)
        shrinkage = TAU**2 * z / variance
        pm.Normal("theta", shrinkage * X, SIGMA * pm.math.sqrt(shrinkage))
    return m


tweedie = conditional


def exact() -> dict[str, Any]:
    """By Gauss-Legendre quadrature over the shrinkage B, which lies between 0 and 1."""
    nodes, widths = special.roots_legendre(400)
    shrinkage = (nodes + 1) / 2
    variance = SIGMA**2 / (1 - shrinkage)
    prior = stats.invgamma.pdf(shrinkage * variance / TAU**2, ALPHA / 2, scale=ALPHA / 2)
    jacobian = (variance / (SIGMA * TAU)) ** 2
    likelihood = stats.norm.pdf(X[:, None], 0, np.sqrt(variance)).prod(axis=0)
    masses = widths / 2 * prior * jacobian * likelihood
    weights, sds = masses / masses.sum(), SIGMA * np.sqrt(shrinkage)

    def excess(value: float, means: np.ndarray, probability: float) -> float:
        return weights @ stats.norm.cdf(value, means, sds) - probability

    answer: dict[str, Any] = {column: {} for column in ("mean", "sd", "q05", "q50", "q95")}
    for index, means in enumerate(np.outer(X, shrinkage)):
        label, mean = f"theta[{index}]", float(weights @ means)
        answer["mean"][label] = mean
        answer["sd"][label] = float(np.sqrt(weights @ (sds**2 + (means - mean) ** 2)))
        for column, probability in (("q05", 0.05), ("q50", 0.5), ("q95", 0.95)):
            answer[column][label] = optimize.brentq(excess, -20, 20, (means, probability))
    return {"log_evidence": float(np.log(masses.sum())), **answer}
