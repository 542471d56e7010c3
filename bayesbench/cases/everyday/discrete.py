"""Weekly counts of faults whose Poisson rate changes once, in an unknown week."""

import numpy as np
import pymc as pm

SOURCE = "Constructed"
DIFFICULTY = "moderate"
REAL_DATA = False


def model() -> pm.Model:
    rng = np.random.default_rng(1401)
    weeks = np.arange(90)
    faults = rng.poisson(np.where(weeks < 52, 3.0, 5.0))

    with pm.Model(coords={"week": weeks, "regime": ["before", "after"]}) as m:
        change = pm.DiscreteUniform("change", 1, 89)
        rate = pm.Gamma("rate", 2, 0.5, dims="regime")
        mu = pm.math.switch(weeks < change, rate[0], rate[1])
        pm.Poisson("faults", mu, observed=faults, dims="week")
    return m
