"""5,000 Poisson counts with a mean near one, over a hidden AR(1).

y_t ~ Poisson(exp(state_t)). It stands for a long field with little data at each point, where
Laplace's error in the outer variables grows with the length.
"""

from typing import Any

import numpy as np
import pandas as pd
import pymc as pm
from scipy import signal, stats

from bayesbench.cases.common.hidden_ar import filtered_answer, hidden_state

SOURCE = "Constructed"
DIFFICULTY = "hard"
REAL_DATA = False
VARIABLES = ["level", "rho", "sigma", "state"]
# The exact answer does the scoring, so the gold standard only has to set the pace.
REFERENCE = {"ess": 400, "chains": 4, "draws": 2000, "budget_seconds": 180}


def data(length: int = 5000) -> pd.DataFrame:
    rng = np.random.default_rng(5000)
    state = signal.lfilter([1], [1, -0.9], rng.normal(0, 0.3, length + 200))[200:]
    return pd.DataFrame({"y": rng.poisson(np.exp(state - 0.2)), "time": np.arange(length)})


def model(centred: bool = True, length: int = 5000) -> pm.Model:
    with pm.Model() as m:
        pm.Poisson(
            "y", pm.math.exp(hidden_state(length, centred)), observed=data(length)["y"].to_numpy()
        )
    return m


def exact(length: int = 5000) -> dict[str, Any]:
    values, which = np.unique(data(length)["y"], return_inverse=True)
    return filtered_answer(
        lambda states: stats.poisson.logpmf(values[:, None], np.exp(states))[which], nodes=(7, 5)
    )
