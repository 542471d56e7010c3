"""A random walk seen through Student-t noise, with a sensor that is off for a few days running.
The level may follow the burst or ignore it, which makes two conditional modes that differ in
several days at once.
"""

import numpy as np
import pymc as pm


def data(seed=0, days=100, length=4, offset=2.5, step=0.25, noise=0.1):
    rng = np.random.default_rng(seed)
    y = np.cumsum(step * rng.normal(size=days)) + noise * rng.standard_t(4, days)
    y[days // 2 : days // 2 + length] += offset
    return y


def model(**variation) -> pm.Model:
    y = data(**variation)
    with pm.Model() as m:
        step, noise = pm.LogNormal("step", -1.5, 0.5), pm.LogNormal("noise", -2, 0.5)
        level = pm.GaussianRandomWalk(
            "level", sigma=step, init_dist=pm.Normal.dist(0, 2), shape=len(y)
        )
        pm.StudentT("y", nu=4, mu=level, sigma=noise, observed=pm.Data("reading", y))
    return m


EXPECT = {
    "log_evidence": -66.668,
    "mean": {
        "step": 0.25253,
        "noise": 0.1543,
        "level[0]": 0.043613,
        "level[51]": 2.0558,
        "level[52]": 2.0288,
    },
    "sd": {
        "step": 0.04842,
        "noise": 0.02772,
        "level[0]": 0.1512,
        "level[51]": 0.673,
        "level[52]": 0.6814,
    },
    "hard": True,
}
