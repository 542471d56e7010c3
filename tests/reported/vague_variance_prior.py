"""A variance with the vague inverse gamma prior of the BUGS examples. Drawing from it divides by
zero.
"""

import pymc as pm


def model() -> pm.Model:
    with pm.Model() as m:
        variance = pm.InverseGamma("variance", 0.001, 0.001)
        pm.Normal(
            "y",
            0,
            pm.math.sqrt(variance),
            observed=[0.8, -1.1, 0.3, 2.0, -0.4, 1.2, -1.6, 0.1, 0.9, -0.7, 1.5, -0.2],
        )
    return m


EXPECT = {
    "log_evidence": -24.7004,
    "mean": {"variance": 1.36993},
    "sd": {"variance": 0.68488},
    "hard": False,
}
