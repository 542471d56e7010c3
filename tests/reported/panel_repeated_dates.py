"""Sales of four shops in long form, labelled by a date that each shop repeats, with a
Deterministic for the fitted mean. The model is nested in another, and gets its data from
pm.observe and its noise from pm.do.
"""

import numpy as np
import pandas as pd
import pymc as pm


def data(seed=0):
    rng = np.random.default_rng(seed)
    days = pd.date_range("2024-03-28", periods=6, tz="Europe/Paris")
    table = pd.DataFrame(
        {"shop": pd.Categorical(np.repeat(list("abcd"), 6)), "offer": rng.random(24) < 0.4},
        days.append([days] * 3),
    )
    return table.assign(
        sales=(
            rng.normal(5, 1, 4)[table.shop.cat.codes] + table.offer + 0.5 * rng.normal(size=24)
        ).astype("float32")
    )


def model(repeated=True, **variation) -> pm.Model:
    table = data(**variation)
    dates = (
        table.index
        if repeated
        else table.index + pd.to_timedelta(table.shop.cat.codes.to_numpy(), "h")
    )
    with pm.Model(coords={"date": dates, "shop": table.shop.cat.categories}) as m:
        with pm.Model("shops"):
            base = pm.Normal("base", pm.Normal("mu", 5, 2), pm.HalfNormal("tau", 1), dims="shop")
        offer, shop = (
            pm.Data("offer", table.offer, dims="date"),
            pm.Data("which", table.shop.cat.codes, dims="date"),
        )
        fitted = pm.Deterministic(
            "fitted", base[shop] + pm.Normal("lift", 0, 2) * offer, dims="date"
        )
        pm.Normal("sales", fitted, pm.HalfNormal("sigma", 1), dims="date")
    return pm.observe(pm.do(m, {"sigma": 0.5}), {"sales": table.sales.to_numpy()})


EXPECT = {
    "log_evidence": -23.541,
    "mean": {"shops::mu": 4.8898, "shops::tau": 0.77571, "shops::base[a]": 5.5592, "lift": 1.3625},
    "sd": {"shops::mu": 0.4268, "shops::tau": 0.3491, "shops::base[a]": 0.2301, "lift": 0.2175},
    "hard": False,
}
