"""Ticks on 403 grouse chicks in 118 broods at 63 places: a non-centred Poisson hierarchy."""

import pandas as pd
import pymc as pm

from bayesbench.cases.common.r_data import r_data

SOURCE = "Elston et al. (2001); data of Robert Moss, in lme4"
DIFFICULTY = "hard"
REAL_DATA = True
# The two spreads trade off against each other, and mix slowly.
REFERENCE = {"draws": 8000, "ess": 5000, "budget_seconds": 180}


def model() -> pm.Model:
    chicks = r_data("lme4", "grouseticks")
    brood, broods = pd.factorize(chicks["BROOD"])
    place, places = pd.factorize(chicks["LOCATION"])
    year, years = pd.factorize(chicks["YEAR"], sort=True)

    with pm.Model(coords={"brood": broods, "place": places, "year": years}) as m:
        height = pm.Data("height", (chicks["cHEIGHT"] / chicks["cHEIGHT"].std()).to_numpy())
        level = pm.Normal("level", 0, 2, dims="year")
        slope = pm.Normal("slope", 0, 1)
        sd_place = pm.HalfNormal("sd_place", 1)
        sd_brood = pm.HalfNormal("sd_brood", 1)
        z_place = pm.Normal("z_place", dims="place")
        z_brood = pm.Normal("z_brood", dims="brood")
        at_place = pm.Deterministic("place_effect", sd_place * z_place, dims="place")
        eta = level[year] + slope * height + at_place[place] + sd_brood * z_brood[brood]
        pm.Poisson("ticks", pm.math.exp(eta), observed=chicks["TICKS"])
    return m
