"""One factor behind five questions on neuroticism, with a score for each of 150 people."""

import pymc as pm

from bayesbench.cases.common.r_data import r_data

SOURCE = "Revelle, Wilt and Rosenthal (2010); data in psych"
DIFFICULTY = "hard"
REAL_DATA = True
# The loadings and the scores share a scale, and mix slowly.
REFERENCE = {"ess": 5000, "budget_seconds": 180}


def model() -> pm.Model:
    answers = r_data("psych", "bfi")[["N1", "N2", "N3", "N4", "N5"]].dropna().head(150)

    with pm.Model(coords={"person": answers.index, "item": answers.columns}) as m:
        mean = pm.Normal("mean", 3.5, 1.5, dims="item")
        loading = pm.HalfNormal("loading", 1.5, dims="item")
        noise = pm.InverseGamma("noise", 3, 2, dims="item")
        score = pm.Normal("score", dims="person")
        pm.Deterministic("communality", loading**2 / (loading**2 + noise**2), dims="item")
        mu = mean + score[:, None] * loading
        pm.Normal("answer", mu, noise, observed=answers.to_numpy(), dims=("person", "item"))
    return m
