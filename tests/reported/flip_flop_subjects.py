"""An oral dose in 30 subjects, each with its own rates of absorption and elimination. The curve is
the same if the two are swapped, so each subject has a second, light conditional mode.
"""

import numpy as np
import pymc as pm

HOURS = np.array([0.25, 0.5, 1, 2, 4, 6, 8, 12])


def log_curve(log_ka, log_ke, xp=np):
    ka, ke = xp.exp(log_ka)[..., None], xp.exp(log_ke)[..., None]
    return xp.log(ka * ke * (xp.exp(-ke * HOURS) - xp.exp(-ka * HOURS)) / (ka - ke))


def data(seed=0, subjects=30, gap=1.8, spread=0.45, noise=0.08):
    rng = np.random.default_rng(seed)
    log_ka, log_ke = rng.normal([[gap - 1.6], [-1.6]], spread, (2, subjects))
    return 3 + log_curve(log_ka, log_ke) + noise * rng.normal(size=(subjects, len(HOURS)))


def model(**variation) -> pm.Model:
    y = data(**variation)
    with pm.Model() as m:
        log_ka = pm.Normal(
            "log_ka", pm.Normal("mu_ka", 0.2, 0.3), pm.HalfNormal("sd_ka", 0.5), shape=len(y)
        )
        log_ke = pm.Normal(
            "log_ke", pm.Normal("mu_ke", -1.6, 0.3), pm.HalfNormal("sd_ke", 0.5), shape=len(y)
        )
        mean = pm.Normal("log_auc", 3, 1) + log_curve(log_ka, log_ke, pm.math)
        pm.Normal("y", mean, pm.HalfNormal("sigma", 0.3), observed=pm.Data("log_conc", y))
    return m


EXPECT = {
    "log_evidence": 131.295,
    "mean": {
        "mu_ka": 0.13627,
        "mu_ke": -1.4811,
        "sd_ka": 0.3532,
        "sd_ke": 0.41805,
        "sigma": 0.083425,
        "log_ka[17]": 0.052052,
        "log_ke[17]": -0.71858,
    },
    "sd": {
        "mu_ka": 0.06712,
        "mu_ke": 0.07525,
        "sd_ka": 0.05431,
        "sd_ke": 0.05828,
        "sigma": 0.00448,
        "log_ka[17]": 0.0837,
        "log_ke[17]": 0.03966,
    },
    "hard": True,
}
