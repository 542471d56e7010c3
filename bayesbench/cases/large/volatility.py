"""Stochastic volatility of 2,780 daily returns of the S&P 500, from 1990 to 1999.

y_t ~ N(0, exp(state_t)), over a hidden AR(1). It stands for a very persistent field, whose level is
hard to tell from its slow swings.
"""

from typing import Any

import numpy as np
import pandas as pd
import pymc as pm

from bayesbench.cases.common.hidden_ar import filtered_answer, hidden_state
from bayesbench.cases.common.r_data import r_data

SOURCE = "Venables and Ripley (2002); data in MASS"
DIFFICULTY = "hard"
REAL_DATA = True
VARIABLES = ["level", "rho", "sigma", "state"]
# The exact answer does the scoring, so the gold standard only has to set the pace.
REFERENCE = {"ess": 400, "chains": 4, "draws": 2000, "budget_seconds": 180}


def data() -> pd.DataFrame:
    returns = r_data("MASS", "SP500")["dat"]
    return pd.DataFrame({"y": returns - returns.mean()})


def model(centred: bool = False) -> pm.Model:
    y = data()["y"].to_numpy()
    with pm.Model() as m:
        pm.Normal("y", 0, pm.math.exp(hidden_state(len(y), centred) / 2), observed=y)
    return m


def exact() -> dict[str, Any]:
    squares = data()["y"].to_numpy()[:, None] ** 2
    return filtered_answer(
        lambda states: -(states + squares * np.exp(-states) + np.log(2 * np.pi)) / 2, nodes=(17, 5)
    )
