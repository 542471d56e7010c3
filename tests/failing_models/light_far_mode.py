"""A Cauchy location with an outlier, whose own tiny mode adds a fifth to the variance."""

import numpy as np
import pymc as pm

Y = np.array([-22.51, -8.67, -8.46])


def model() -> pm.Model:
    with pm.Model() as m:
        pm.Cauchy("y", pm.Normal("mu", 0, 10), 0.5, observed=Y)
    return m


EXPECT = {
    "log_evidence": -11.8848309,
    "mean": {"mu": -8.58399148},
    "sd": {"mu": 0.55674285},
    "hard": True,
}
