"""Counts seen through imperfect detection, with an unknown integer population that has no upper
bound.
"""

import numpy as np
import pymc as pm

SEEN = np.array([7, 9, 6, 8])


def model() -> pm.Model:
    with pm.Model() as m:
        herd_size = pm.Poisson("herd_size", 20.0)
        pm.Binomial("seen", n=herd_size, p=pm.Beta("detection", 3.0, 3.0), observed=SEEN)
    return m


EXPECT = {
    "log_evidence": -8.72409975,
    "mean": {"herd_size": 18.0274308, "detection": 0.442039486},
    "sd": {"herd_size": 4.11922733, "detection": 0.111566805},
    "hard": False,
}
