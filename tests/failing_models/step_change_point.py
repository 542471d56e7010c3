"""Daily counts whose rate steps once, with a continuous change point inside a switch.
The likelihood is a staircase in the change point, so its gradient there is zero."""

import numpy as np
import pymc as pm

DAY = np.arange(90)
Y = np.random.default_rng(10).poisson(np.where(DAY < 62, 4.0, 6.5))


def model() -> pm.Model:
    with pm.Model() as m:
        change = pm.Uniform("change", 0.0, 90.0)
        before = pm.Exponential("before", 0.2)
        after = pm.Exponential("after", 0.2)
        pm.Poisson("y", pm.math.switch(change > DAY, before, after), observed=Y)
    return m


EXPECT = {
    "log_evidence": -194.69643578,
    "mean": {
        "change": 59.236217013,
        "before": 4.0032083149,
        "after": 6.2469741161,
    },
    "sd": {
        "change": 3.4671054572,
        "before": 0.26827318874,
        "after": 0.4786474773,
    },
    "hard": True,
}
