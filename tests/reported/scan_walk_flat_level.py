"""A latent random walk written as a scan in a CustomDist, on data whose level does not move, so
that its sd is nearly zero.
"""

import numpy as np
import pymc as pm
import pytensor
import pytensor.tensor as pt
from pymc.pytensorf import collect_default_updates

DAYS = 60


def data(seed=0):
    return 2 + 0.5 * np.random.default_rng(seed).normal(size=DAYS)


def walk(first, step, size):
    def advance(last, step):
        following = pm.Normal.dist(last, step)
        return following, collect_default_updates([following])

    return pytensor.scan(
        advance, outputs_info=[pt.as_tensor(first)], non_sequences=[step], n_steps=DAYS
    )[0]


def model(**variation) -> pm.Model:
    with pm.Model() as m:
        level = pm.CustomDist(
            "level", pm.Normal("first", 0, 3), pm.HalfNormal("step", 0.2), dist=walk
        )
        pm.Normal("y", level, pm.HalfNormal("sigma", 1), observed=data(**variation))
    return m


EXPECT = {
    "log_evidence": -43.073,
    "mean": {
        "first": 2.0205,
        "step": 0.10772,
        "sigma": 0.40945,
        "level[0]": 2.024,
        "level[59]": 1.9242,
    },
    "sd": {
        "first": 0.2264,
        "step": 0.05877,
        "sigma": 0.0501,
        "level[0]": 0.1911,
        "level[59]": 0.2136,
    },
    "hard": False,
}
