"""Two mirror modes, and so many rows that each start of the search is dear."""

import numpy as np
import pymc as pm

Y = np.random.default_rng(0).normal(1, 1, 100_000)


def model() -> pm.Model:
    with pm.Model() as m:
        t = pm.Normal("t", -0.1, 1)
        pm.Normal("y", t**2, 1, observed=Y)
    return m


EXPECT = {
    "log_evidence": -141912.96,
    "mean": {"t": -0.099576779},
    "sd": {"t": 0.994568378},
    "hard": False,
}
