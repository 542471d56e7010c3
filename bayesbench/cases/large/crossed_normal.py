"""60,000 normal ratings, with crossed intercepts for 3,000 raters and 400 items.

y ~ N(intercept + slope x + rater + item, sigma^2). It stands for lme4's home ground: each effect is
coupled to dozens of the other kind, so that no colouring of the Hessian is short.
"""

from typing import Any

import numpy as np
import pandas as pd
import pymc as pm

from bayesbench.cases.common.crossed_normal import crossed_answer, crossed_model

SOURCE = "Constructed"
DIFFICULTY = "hard"
REAL_DATA = False
VARIABLES = ["intercept", "slope", "rater", "item", "sd_rater", "sd_item", "sigma"]
# The exact answer does the scoring, so the gold standard only has to set the pace.
REFERENCE = {"ess": 400, "chains": 4, "draws": 400, "tune": 300, "budget_seconds": 240}

FACTORS = ("rater", "item")


def data() -> pd.DataFrame:
    rng = np.random.default_rng(60)
    rows, raters, items = 60_000, 3000, 400
    rater, item, x = (
        rng.integers(raters, size=rows),
        rng.integers(items, size=rows),
        rng.normal(size=rows),
    )
    mean = 1 + 0.3 * x + rng.normal(0, 0.5, raters)[rater] + rng.normal(0, 0.3, items)[item]
    return pd.DataFrame({"y": rng.normal(mean), "x": x, "rater": rater, "item": item})


def model(centred: bool = True) -> pm.Model:
    return crossed_model(data(), FACTORS, centred)


def exact() -> dict[str, Any]:
    return crossed_answer(data(), FACTORS, nodes=(4, 6, 4))
