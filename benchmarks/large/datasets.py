"""Other data of two kinds, since R's time depends on the values that they were simulated with."""

from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd
import pymc as pm
from scipy import signal

from bayesbench.cases.common.crossed_normal import crossed_model
from bayesbench.cases.common.hidden_ar import hidden_state


def ratings(rows: int, raters: int, items: int, sds: tuple[float, float]) -> pd.DataFrame:
    rng = np.random.default_rng(rows)
    rater, item = (pd.factorize(rng.integers(count, size=rows))[0] for count in (raters, items))
    x = rng.normal(size=rows)
    mean = 0.5 * x + rng.normal(0, sds[0], raters)[rater] + rng.normal(0, sds[1], items)[item]
    return pd.DataFrame({"y": rng.normal(mean), "x": x, "rater": rater, "item": item})


def counts(length: int, level: float, rho: float, sigma: float) -> pd.DataFrame:
    rng = np.random.default_rng(length)
    state = signal.lfilter([1], [1, -rho], rng.normal(0, sigma, length + 200))[200:]
    return pd.DataFrame({"y": rng.poisson(np.exp(level + state)), "time": np.arange(length)})


def counts_model(table: pd.DataFrame) -> pm.Model:
    with pm.Model() as model:
        pm.Poisson("y", pm.math.exp(hidden_state(len(table), True)), observed=table["y"].to_numpy())
    return model


# For each case, its further data sets by their descriptions, and its model of any of them.
OTHERS: dict[str, dict[str, Callable[[], pd.DataFrame]]] = {
    "large_crossed_normal": {
        "20,000 rows, 1,000 by 200 effects": partial(ratings, 20_000, 1000, 200, (1.0, 0.2)),
        "50,000 rows, 5,000 by 100 effects": partial(ratings, 50_000, 5000, 100, (0.3, 0.8)),
    },
    "large_counts": {
        "3,000 counts near 5, rho 0.7": partial(counts, 3000, 1.5, 0.7, 0.4),
        "4,000 counts near 2, rho 0.97": partial(counts, 4000, 0.5, 0.97, 0.15),
    },
}
MODELS: dict[str, Callable[[pd.DataFrame], pm.Model]] = {
    "large_crossed_normal": partial(crossed_model, factors=("rater", "item"), centred=True),
    "large_counts": counts_model,
}
