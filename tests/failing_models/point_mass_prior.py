"""A censored prior has half its mass at zero, although its dtype is float. Sum that mass in, or
refuse it by name.
"""

import pymc as pm


def model() -> pm.Model:
    with pm.Model() as m:
        x = pm.Censored("x", pm.Normal.dist(0, 1), lower=0, upper=None)
        pm.Normal("y", x, 2, observed=[0.0])
    return m


EXPECT = {
    "log_evidence": -1.66631638,
    "mean": {"x": 0.336939658},
    "sd": {"x": 0.513984855},
    "hard": True,
}
