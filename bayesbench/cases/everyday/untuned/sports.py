"""Wins, draws and losses in a Bundesliga season: an ordered logit on non-centred strengths."""

import numpy as np
import pandas as pd
import pymc as pm

from bayesbench.cases.common.r_data import r_data

SOURCE = "Results of the Deutscher Fussball-Bund; data in vcd"
DIFFICULTY = "moderate"
REAL_DATA = True
REFERENCE = {"draws": 5000, "target_accept": 0.9}


def model() -> pm.Model:
    season = r_data("vcd", "Bundesliga").query("Year == 2007")
    host, clubs = pd.factorize(season["HomeTeam"], sort=True)
    guest = clubs.get_indexer(season["AwayTeam"])
    result = np.sign(season["HomeGoals"] - season["AwayGoals"]).to_numpy() + 1

    with pm.Model(coords={"club": clubs}) as m:
        home = pm.Normal("home", 0, 1)
        margin = pm.HalfNormal("margin", 1)
        spread = pm.HalfNormal("spread", 1)
        strength = pm.Deterministic("strength", spread * pm.Normal("z", dims="club"), dims="club")
        pm.OrderedLogistic(
            "result",
            eta=home + strength[host] - strength[guest],
            cutpoints=pm.math.stack([-margin, margin]),
            compute_p=False,
            observed=result,
        )
    return m
