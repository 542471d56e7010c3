"""Coaching effects in eight schools, non-centred.

y_j ~ N(theta_j, sigma_j^2) with sigma_j known, theta_j = mu + tau theta_trans_j,
theta_trans_j ~ N(0, 1), mu ~ N(0, 5^2) and tau ~ HalfCauchy(5), as in posteriordb.

It stands for a small hierarchy whose group sd may be near zero: log tau is very skewed, and the
joint mode lies far from the mass.
"""

from typing import Any

import numpy as np
import pymc as pm
from scipy import integrate, optimize, special, stats

SOURCE = "Rubin (1981), with the priors of posteriordb's eight_schools_noncentered"
DIFFICULTY = "moderate"
REAL_DATA = True
REFERENCE = {"target_accept": 0.99}

Y = np.array([28.0, 8, -3, 7, -1, 1, 18, 12])
SIGMA = np.array([15.0, 10, 16, 11, 9, 11, 10, 18])
MU_SD, TAU_SCALE = 5.0, 5.0


def model() -> pm.Model:
    with pm.Model() as m:
        mu = pm.Normal("mu", 0.0, MU_SD)
        tau = pm.HalfCauchy("tau", TAU_SCALE)
        theta_trans = pm.Normal("theta_trans", 0.0, 1.0, shape=Y.size)
        theta = pm.Deterministic("theta", mu + tau * theta_trans)
        pm.Normal("y", theta, SIGMA, observed=Y)
    return m


def conditional() -> pm.Model:
    with pm.Model() as m:
        mu = pm.Normal("mu", 0.0, MU_SD)
        tau = pm.HalfCauchy("tau", TAU_SCALE)
        spread = pm.math.sqrt(SIGMA**2 + tau**2)
        pm.Normal("y", mu, spread, observed=Y)
        pm.Normal("theta_trans", tau * (Y - mu) / spread**2, SIGMA / spread)
    return m


tweedie = conditional


def _given_tau(tau: Any) -> tuple[Any, Any, Any]:
    """p(y, tau), and the mean and the variance of mu given y and tau."""
    variances = SIGMA**2 + np.asarray(tau)[..., None] ** 2
    mu_variance = 1 / (MU_SD**-2 + (1 / variances).sum(axis=-1))
    mu_mean = mu_variance * (Y / variances).sum(axis=-1)
    # Bayes' rule at mu = 0: the likelihood times the prior, over the posterior.
    log_density = (
        stats.norm.logpdf(Y, 0, np.sqrt(variances)).sum(axis=-1)
        + stats.norm.logpdf(0, 0, MU_SD)
        - stats.norm.logpdf(0, mu_mean, np.sqrt(mu_variance))
    )
    return np.exp(log_density) * stats.halfcauchy.pdf(tau, scale=TAU_SCALE), mu_mean, mu_variance


def exact() -> dict[str, Any]:
    """All else is normal given tau, which is integrated by Gauss-Legendre in arctan(tau / 5)."""
    nodes, widths = special.roots_legendre(300)
    angles = (nodes + 1) * np.pi / 4
    tau = TAU_SCALE * np.tan(angles)
    density, mu_mean, mu_variance = _given_tau(tau)
    masses = density * widths * np.pi / 4 * TAU_SCALE / np.cos(angles) ** 2
    evidence = masses.sum()
    weights = masses / evidence

    normals = {"mu": (mu_mean, mu_variance), "tau": (tau, 0 * tau)}
    for school, (y, sigma) in enumerate(zip(Y, SIGMA, strict=True)):
        pooling, slope = sigma**2 / (sigma**2 + tau**2), tau / (sigma**2 + tau**2)
        normals[f"theta_trans[{school}]"] = slope * (y - mu_mean), pooling + slope**2 * mu_variance
        normals[f"theta[{school}]"] = (
            y + pooling * (mu_mean - y),
            pooling * tau**2 + pooling**2 * mu_variance,
        )

    def excess(value: float, label: str, probability: float) -> float:
        if label == "tau":
            below, _ = integrate.fixed_quad(lambda t: _given_tau(t)[0], 0, max(value, 0), n=100)
            return below / evidence - probability
        means, variances = normals[label]
        return weights @ special.ndtr((value - means) / np.sqrt(variances)) - probability

    answer: dict[str, Any] = {column: {} for column in ("mean", "sd", "q05", "q50", "q95")}
    for label, (means, variances) in normals.items():
        answer["mean"][label] = mean = float(weights @ means)
        answer["sd"][label] = float(np.sqrt(weights @ (variances + (means - mean) ** 2)))
        for column, probability in (("q05", 0.05), ("q50", 0.5), ("q95", 0.95)):
            answer[column][label] = optimize.brentq(excess, -40, 40, (label, probability))
    return {"log_evidence": float(np.log(evidence)), **answer}
