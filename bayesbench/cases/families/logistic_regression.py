"""Logistic regression on simulated data, with any number of rows and coefficients.

y ~ Bernoulli(logit^-1(X beta)), with beta ~ N(0, sd 2.5). X has a column of ones, and normal
predictors with correlation 0.3. More rows make the posterior more Gaussian and each evaluation
dearer. More dimensions make it less Gaussian, and soon rule out product rules.
"""

import numpy as np
import pymc as pm
from scipy.special import expit

SOURCE = "Simulated"
DIFFICULTY = "moderate"
REAL_DATA = False


def model(rows: int = 500, dimension: int = 5) -> pm.Model:
    random = np.random.default_rng(1)
    shared, own = random.normal(size=(rows, 1)), random.normal(size=(rows, dimension))
    design = np.sqrt(0.3) * shared + np.sqrt(0.7) * own
    design[:, 0] = 1.0
    # Scaled so that the signal is as strong in any dimension.
    truth = np.cos(2.0 * np.arange(dimension)) * np.sqrt(2 / dimension)
    y = random.binomial(1, expit(design @ truth))
    with pm.Model() as regression:
        beta = pm.Normal("beta", 0.0, 2.5, shape=dimension)
        pm.Bernoulli("y", logit_p=pm.math.dot(design, beta), observed=y)
    return regression
