"""Six Poisson rates with few or no events, each strongly skewed.

events ~ Poisson(rate exposure), with rate ~ Gamma(0.5, rate 0.1), all independent. Without an event
the posterior has shape 0.5: on the log scale one tail is exponential, and the other is a wall.
"""

import numpy as np
import pymc as pm
from scipy import stats

from bayesbench.cases.common.exact import Exact, exact_answer, of_distribution

SOURCE = "Constructed"
DIFFICULTY = "moderate"
REAL_DATA = False
REFERENCE = {"target_accept": 0.97}


EVENTS = np.array([0, 0, 0, 1, 2, 4])
EXPOSURE = np.array([0.5, 3.0, 40.0, 2.0, 10.0, 6.0])
SHAPE, RATE = 0.5, 0.1


def model() -> pm.Model:
    with pm.Model() as rates:
        rate = pm.Gamma("rate", alpha=SHAPE, beta=RATE, shape=len(EVENTS))
        pm.Poisson("events", rate * EXPOSURE, observed=EVENTS)
    return rates


def exact() -> Exact:
    return exact_answer(
        stats.nbinom.logpmf(EVENTS, SHAPE, RATE / (RATE + EXPOSURE)).sum(),
        {
            f"rate[{i}]": of_distribution(stats.gamma(SHAPE + events, scale=1 / (RATE + exposure)))
            for i, (events, exposure) in enumerate(zip(EVENTS, EXPOSURE, strict=True))
        },
    )
