"""Poisson counts with two gaps, which PyMC turns into a discrete free variable that the user
never wrote.
"""

import numpy as np
import pymc as pm

CASES = np.array([4, 7, np.nan, 3, 5, 9, 6, np.nan, 4, 5])


def model() -> pm.Model:
    with pm.Model() as m:
        pm.Poisson("cases", pm.Gamma("rate", 2.0, 0.5), observed=CASES)
    return m


EXPECT = {
    "log_evidence": -18.0010912,
    "mean": {"rate": 5.29411765, "cases_unobserved[0]": 5.29411765},
    "sd": {"rate": 0.789200463, "cases_unobserved[0]": 2.43247919},
    "hard": False,
}
