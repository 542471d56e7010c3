"""A regression with a squared term, whose predictor is missing in some rows. Each missing value
has a second, light mode on the far side of the parabola's vertex.
"""

import numpy as np
import pymc as pm


def data(seed=1, rows=200, gaps=45, slope=3.0, noise=0.05):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=rows)
    y = 1 + slope * x + 0.5 * x**2 + noise * rng.normal(size=rows)
    x[:gaps] = np.nan
    return x, y


def model(**variation) -> pm.Model:
    seen, y = data(**variation)
    with pm.Model() as m:
        x = pm.Normal("x", 0, 1, observed=seen)
        a, b, c = (pm.Normal(name, 0, 2) for name in "abc")
        pm.Normal("y", a + b * x + c * x**2, pm.HalfNormal("sigma", 1), observed=y)
    return m


EXPECT = {
    "log_evidence": -78.003,
    "mean": {
        "a": 0.99556,
        "b": 3.0031,
        "c": 0.50162,
        "sigma": 0.045181,
        "x_unobserved[0]": 0.37356,
        "x_unobserved[25]": -1.9115,
    },
    "sd": {
        "a": 0.004239,
        "b": 0.003892,
        "c": 0.002524,
        "sigma": 0.002606,
        "x_unobserved[0]": 0.01346,
        "x_unobserved[25]": 0.0954,
    },
    "hard": True,
}
