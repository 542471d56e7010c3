"""An Assert that JAX's conversion drops. Treat the forbidden side as having no density, or
refuse the model.
"""

import numpy as np
import pymc as pm
from pytensor.raise_op import Assert

Y = np.array([0.3, -0.8, 0.1, 0.5, -0.2, 0.2])


def model() -> pm.Model:
    with pm.Model() as m:
        rate = pm.Normal("rate", 0, 1, initval=1)
        pm.Normal("y", Assert("the rate must be positive")(rate, rate > 0), 1, observed=Y)
    return m


EXPECT = {
    "log_evidence": -7.68431472,
    "mean": {"rate": 0.306822413},
    "sd": {"rate": 0.230435082},
    "hard": True,
}
