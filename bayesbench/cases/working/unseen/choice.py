"""A mixed logit of 50 households' choices of crackers, each with its own tastes and thrift."""

import numpy as np
import pymc as pm
import pytensor.tensor as pt

from bayesbench.cases.common.r_data import r_data

SOURCE = "Jain, Vilcassim and Chintagunta (1994); data in Ecdat"
DIFFICULTY = "hard"
REAL_DATA = True
REFERENCE = {"target_accept": 0.9, "ess": 2500, "budget_seconds": 240}

BRANDS = ["sunshine", "kleebler", "nabisco", "private"]


def model() -> pm.Model:
    d = r_data("Ecdat", "Cracker").query("id <= 50").groupby("id").head(5)
    home, homes = d["id"].factorize()
    cents, display = (d[[f"{x}.{brand}" for brand in BRANDS]].to_numpy() for x in ("price", "disp"))

    with pm.Model(coords={"home": homes, "brand": BRANDS[:3]}) as m:
        sd, z = pm.HalfNormal("sd_taste", 2, dims="brand"), pm.Normal("z", dims=("home", "brand"))
        taste = pm.Normal("mean_taste", 0, 3, dims="brand") + sd * z
        spread = pm.HalfNormal("sd_thrift", 0.5) * pm.Normal("z_thrift", dims="home")
        thrift = pt.exp(pm.Normal("log_thrift", 1, 1) + spread)
        utility = pt.concatenate([taste[home], np.zeros((len(d), 1))], axis=1)
        utility += pm.Normal("display", 0, 1) * display - thrift[home, None] * cents / 100
        pm.Categorical("bought", logit_p=utility, observed=d["choice"].map(BRANDS.index))
    return m
