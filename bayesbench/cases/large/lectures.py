"""73,421 ratings of lectures at ETH Zurich, by student, lecturer and department (InstEval).

y ~ N(intercept + slope service + student + lecturer + department, sigma^2). It stands for a crossed
design whose Cholesky factor fills in: 1,128 lecturers are all coupled once the students are gone.
"""

from typing import Any

import pandas as pd
import pymc as pm

from bayesbench.cases.common.crossed_normal import crossed_answer, crossed_model
from bayesbench.cases.common.r_data import r_data

SOURCE = "Bates, Maechler, Bolker and Walker (2015); data in lme4"
DIFFICULTY = "hard"
REAL_DATA = True
FACTORS = ("student", "lecturer", "department")
VARIABLES = ["intercept", "slope", *FACTORS, *(f"sd_{name}" for name in FACTORS), "sigma"]
# The exact answer does the scoring, so the gold standard only has to set the pace.
REFERENCE = {"ess": 400, "chains": 4, "draws": 400, "tune": 300, "budget_seconds": 240}


def data() -> pd.DataFrame:
    table = r_data("lme4", "InstEval")
    codes = {
        name: pd.factorize(table[column])[0]
        for name, column in zip(FACTORS, ("s", "d", "dept"), strict=True)
    }
    return pd.DataFrame({"y": table["y"] * 1.0, "x": table["service"] * 1.0, **codes})


def model(centred: bool = True) -> pm.Model:
    return crossed_model(data(), FACTORS, centred)


def exact() -> dict[str, Any]:
    """The departments are few, so their sd is skewed and needs many nodes."""
    return crossed_answer(data(), FACTORS, nodes=(3, 3, 15, 2))
