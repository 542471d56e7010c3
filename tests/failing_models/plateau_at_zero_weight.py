"""A contaminated normal. Where the weight nears zero the second mean is free, and that thin plateau
holds half of its variance. Low Gauss-Hermite orders agree with each other and miss it."""

import numpy as np
import pymc as pm

Y = np.array(
    [
        -0.27,
        -0.16,
        -2.72,
        -1.4,
        -0.81,
        -1.24,
        -1.12,
        1.0,
        -2.33,
        -0.62,
        1.79,
        -0.09,
        -2.64,
        0.13,
        -2.4,
        -1.86,
        1.49,
        -1.26,
        0.21,
        -0.08,
        0.69,
        -1.32,
        0.4,
        -0.52,
        -1.62,
    ]
)


def model() -> pm.Model:
    with pm.Model() as m:
        w, mu = pm.Beta("w", 1, 6), pm.Normal("mu", 0, 5)
        pm.NormalMixture(
            "y", w=pm.math.stack([w, 1 - w]), mu=pm.math.stack([mu, 0.0]), sigma=1, observed=Y
        )
    return m


EXPECT = {
    "log_evidence": -44.1674771,
    "mean": {"w": 0.277070359, "mu": -1.73541209},
    "sd": {"w": 0.126950366, "mu": 0.765616137},
    "hard": True,
}
