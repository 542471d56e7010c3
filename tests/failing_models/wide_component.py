"""A rare, wide component holds most of the variance. As a scalar this was doubted;
as a vector it went to `nested`, and an sd of 1 was trusted."""

import pymc as pm


def model() -> pm.Model:
    with pm.Model() as m:
        pm.NormalMixture("x", w=[0.999, 0.001], mu=[0, 0], sigma=[1, 100], shape=5)
    return m


EXPECT = {
    "log_evidence": 0.0,
    "mean": {"x[0]": 0.0, "x[4]": 0.0},
    "sd": {"x[0]": 3.31647403, "x[4]": 3.31647403},
    "hard": True,
}
