"""Ticks on 403 grouse chicks in 118 broods at 63 places: a non-centred Poisson hierarchy."""

import numpy as np
import pandas as pd
import pymc as pm

from bayesbench.cases.common.r_data import r_data

SOURCE = "Elston et al. (2001); data of Robert Moss, in lme4"
DIFFICULTY = "hard"
REAL_DATA = True
REFERENCE = {"draws": 4000, "target_accept": 0.9, "ess": 5000, "budget_seconds": 180}


def model() -> pm.Model:
    return _ticks(centred_broods=False)


def reference_model() -> pm.Model:
    """Broods with many ticks pin their own rates, and NUTS diverges unless those are centred."""
    return _ticks(centred_broods=True)


def _ticks(centred_broods: bool) -> pm.Model:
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
        at_place = pm.Deterministic("place_effect", sd_place * z_place, dims="place")
        expected = level[year] + slope * height + at_place[place]
        if centred_broods:
            middle = expected[np.unique(brood, return_index=True)[1]]
            rate = pm.Normal("rate", middle, sd_brood, dims="brood")
            z_brood = pm.Deterministic("z_brood", (rate - middle) / sd_brood, dims="brood")
        else:
            z_brood = pm.Normal("z_brood", dims="brood")
        eta = expected + sd_brood * z_brood[brood]
        pm.Poisson("ticks", pm.math.exp(eta), observed=chicks["TICKS"])
    return m
