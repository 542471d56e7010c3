"""Rat tumours: a beta-binomial model of 71 experiments, with their rates integrated out.

tumours ~ BetaBinomial(rats, a, b), with prior density (a + b)^(-5/2). The variables are
log_odds = log(a / b) and log_size = log(a + b), because a and b have no posterior mean: the
density of log_size falls only like exp(-log_size / 2). last_rate is the expected rate in the
last experiment, given a and b.
"""

import numpy as np
import pymc as pm
from scipy.special import expit

from bayesbench.cases.common import beta_binomial
from bayesbench.cases.common.exact import Box, Exact, exact_answer, moments
from bayesbench.numerics import Array

SOURCE = "Gelman et al., Bayesian Data Analysis, 3rd edition; data of Tarone (1982)"
DIFFICULTY = "moderate"
REAL_DATA = True
REFERENCE = {"target_accept": 0.9}

# fmt: off
TUMOURS = np.array([
    0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 1, 1, 1, 1, 1, 1, 1, 1, 2, 2,
    2, 2, 2, 2, 2, 2, 2, 1, 5, 2, 5, 3, 2, 7, 7, 3, 3, 2, 9, 10, 4, 4, 4, 4,
    4, 4, 4, 10, 4, 4, 4, 5, 11, 12, 5, 5, 6, 5, 6, 6, 6, 6, 16, 15, 15, 9, 4,
])
RATS = np.array([
    20, 20, 20, 20, 20, 20, 20, 19, 19, 19, 19, 18, 18, 17, 20, 20, 20, 20, 19, 19, 18, 18, 25, 24,
    23, 20, 20, 20, 20, 20, 20, 10, 49, 19, 46, 27, 17, 49, 47, 20, 20, 13, 48, 50, 20, 20, 20, 20,
    20, 20, 20, 48, 19, 19, 19, 22, 46, 49, 20, 20, 23, 19, 22, 20, 20, 20, 52, 46, 47, 24, 14,
])
# fmt: on


def model() -> pm.Model:
    with pm.Model() as rats:
        log_odds = pm.Flat("log_odds")
        log_size = pm.Flat("log_size")
        a = pm.math.exp(log_size) * pm.math.sigmoid(log_odds)
        b = pm.math.exp(log_size) * pm.math.sigmoid(-log_odds)
        pm.Potential("prior", pm.math.log(a) + pm.math.log(b) - 2.5 * log_size)
        pm.Potential("tumours", beta_binomial.log_likelihood(TUMOURS, RATS, a, b, pm.math.log))
        pm.Deterministic("last_rate", (a + TUMOURS[-1]) / (a + b + RATS[-1]))
    return rats


def exact() -> Exact:
    def shapes(log_odds: Array, log_size: Array) -> tuple[Array, Array]:
        return np.exp(log_size) * expit(log_odds), np.exp(log_size) * expit(-log_odds)

    def log_density(log_odds: Array, log_size: Array) -> Array:
        a, b = shapes(log_odds, log_size)
        return beta_binomial.log_likelihood(TUMOURS, RATS, a, b) + np.log(a * b) - 2.5 * log_size

    box = Box(log_density, [(-2.8, -0.8), (0, 40)], nodes=400)
    a, b = shapes(*box.points)
    return exact_answer(
        box.log_integral,
        {
            "log_odds": box.marginal(0),
            "log_size": box.marginal(1),
            "last_rate": moments(box.weights, (a + TUMOURS[-1]) / (a + b + RATS[-1])),
        },
    )
