"""Goals in a season of 20 football clubs, with zero-sum attack and defence of unknown spread."""

import numpy as np
import pymc as pm

SOURCE = "Constructed"
DIFFICULTY = "moderate"
REAL_DATA = False
REFERENCE = {"draws": 4500}


def model() -> pm.Model:
    rng = np.random.default_rng(1001)
    clubs = [f"club_{letter}" for letter in "abcdefghijklmnopqrst"]
    hosts, guests = np.nonzero(~np.eye(20, dtype=bool))
    scoring, stopping = rng.normal(0, 0.28, 20), rng.normal(0, 0.2, 20)
    home_goals = rng.poisson(np.exp(0.35 + scoring[hosts] - stopping[guests]))
    away_goals = rng.poisson(np.exp(0.1 + scoring[guests] - stopping[hosts]))

    with pm.Model(coords={"club": clubs, "match": np.arange(len(hosts))}) as m:
        host = pm.Data("host", hosts, dims="match")
        guest = pm.Data("guest", guests, dims="match")
        base = pm.Normal("base", 0, 1)
        home = pm.Normal("home", 0, 0.5)
        sd_attack = pm.HalfNormal("sd_attack", 0.5)
        sd_defence = pm.HalfNormal("sd_defence", 0.5)
        attack = pm.ZeroSumNormal("attack", sigma=sd_attack, dims="club")
        defence = pm.ZeroSumNormal("defence", sigma=sd_defence, dims="club")
        pm.Deterministic("strength", attack + defence, dims="club")
        home_rate = pm.math.exp(base + home + attack[host] - defence[guest])
        away_rate = pm.math.exp(base + attack[guest] - defence[host])
        pm.Poisson("home_goals", home_rate, observed=home_goals, dims="match")
        pm.Poisson("away_goals", away_rate, observed=away_goals, dims="match")
    return m
