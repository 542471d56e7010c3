"""Group codes that start at 1, as they come from R or Stan. JAX clamps the last one without a
word.
"""

import numpy as np
import pymc as pm

GROUP = np.repeat([1, 2, 3], 30)
Y = np.array([0, -5.0, 0, 5])[GROUP] + np.random.default_rng(0).normal(size=90)


def model() -> pm.Model:
    with pm.Model() as m:
        effect = pm.Normal("effect", 0, 10, shape=3)
        pm.Normal("yield", effect[pm.Data("group", GROUP)], 1, observed=Y)
    return m


EXPECT = {"refuse": "yield"}
