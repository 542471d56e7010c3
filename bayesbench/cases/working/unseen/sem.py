"""Industry and democracy in 75 countries: structural equations for three factors and 11 items."""

import numpy as np
import pymc as pm
import pytensor.tensor as pt

from bayesbench.cases.common.r_data import r_data

SOURCE = "Bollen (1989); data in sem"
DIFFICULTY = "hard"
REAL_DATA = True
REFERENCE = {"target_accept": 0.9, "ess": 2500, "budget_seconds": 240}

ITEMS = ["x1", "x2", "x3", *(f"y{i}" for i in range(1, 9))]
FACTOR_OF = np.repeat(np.eye(3), [3, 4, 4], axis=0)
# The first item of each factor sets its scale.
FREE = [1, 2, 4, 5, 6, 8, 9, 10]


def model() -> pm.Model:
    d = r_data("sem", "Bollen")[ITEMS]
    coords = {"item": ITEMS, "free": d.columns[FREE], "factor": ["industry", "1960", "1965"]}
    with pm.Model(coords=coords) as m:
        loading = pt.ones(11)[FREE].set(pm.Normal("loading", 1, 1, dims="free"))
        early, late, lasting = (pm.Normal(name, 0, 2) for name in ("early", "late", "lasting"))
        total = pm.Deterministic("total", late + early * lasting)
        paths = pt.stacklists([[1.0, 0.0, 0.0], [early, 1.0, 0.0], [total, lasting, 1.0]])
        root = (loading[:, None] * FACTOR_OF) @ paths * pm.Exponential("shock", 1, dims="factor")
        # The same measure of democracy, five years apart, shares a part of its error.
        shared = np.vstack([np.zeros((3, 4)), np.eye(4), np.eye(4)])
        shared = shared * pm.HalfNormal("sd_measure", 1, shape=4)
        noise = pm.Exponential("sd_item", 1, dims="item")
        covariance = root @ root.T + shared @ shared.T + pt.diag(noise**2)
        pm.MvNormal("scores", np.zeros(11), covariance, observed=(d - d.mean()).to_numpy())
    return m
