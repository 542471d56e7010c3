"""Influenza in a boarding school: an SIR model in a scan, whose rate of contact drifts daily."""

from typing import Any

import numpy as np
import pymc as pm
import pytensor
import pytensor.tensor as pt

SOURCE = "British Medical Journal, 4 March 1978, as tabulated in R's outbreaks"
DIFFICULTY = "hard"
REAL_DATA = True
REFERENCE = {"target_accept": 0.95, "ess": 2500, "budget_seconds": 240}

BOYS, IN_BED = 763, np.array([3, 8, 26, 76, 225, 298, 258, 233, 189, 128, 68, 29, 14, 4])


def _half_day(contact: Any, well: Any, ill: Any, recovery: Any) -> tuple[Any, Any]:
    infected = -well * pt.expm1(-contact * ill / BOYS / 2)
    return well - infected, ill * pt.exp(-recovery / 2) + infected


def model() -> pm.Model:
    with pm.Model(coords={"day": range(1, 15)}) as m:
        drift = pm.HalfNormal("sd_drift", 0.1) * pm.Normal("z", dims="day").cumsum()
        contact, recovery = pm.LogNormal("contact", 0.5, 0.5), pm.LogNormal("recovery", -0.7, 0.5)
        rates, first = (contact * pt.exp(drift)).repeat(2), pm.LogNormal("first_cases", 0, 1)
        _, ill = pytensor.scan(
            _half_day, [rates], [BOYS - first, first], [recovery], return_updates=False
        )
        pm.Deterministic("R0", contact / recovery)
        alpha = 1 / pm.Exponential("dispersion", 5)
        pm.NegativeBinomial("in_bed", mu=ill[1::2], alpha=alpha, observed=IN_BED, dims="day")
    return m
