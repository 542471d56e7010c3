"""Bambi models of simulated data. Run this module to record Bambi's own answers in nuts.csv."""

from pathlib import Path

import arviz as az
import bambi
import numpy as np
import pandas as pd

RECORDED = Path(__file__).with_name("nuts.csv")
NEW = pd.DataFrame({"x": [0, 36, 44], "g": ["g0", "g3", "g7"]})
FORMULAS = {
    "groups": ("y ~ x + (1|g)", "gaussian"),
    "bernoulli": ("yes ~ x + kind", "bernoulli"),
    "negative binomial": ("count ~ x", "negativebinomial"),
    "ordinal": ("grade ~ z", "cumulative"),
    "categorical": ("kind ~ x + z", "categorical"),
    "group slopes": ("y ~ x + z + (z|g)", "gaussian"),
    "spline": ("y ~ bs(x, df=4)", "gaussian"),
}


def data(rows=120):
    rng = np.random.default_rng(0)
    group, x, z = rng.integers(8, size=rows), rng.normal(40, 2, rows), rng.normal(size=rows)
    eta = 0.4 * (x - 40) + 0.5 * z + rng.normal(0, 0.7, 8)[group]
    grades = np.digitize(eta + rng.logistic(size=rows), [-1, 0, 1.2])
    return pd.DataFrame(
        {
            "g": [f"g{number}" for number in group],
            "x": x,
            "z": z,
            "y": 3 + eta + rng.normal(size=rows),
            "yes": (eta + rng.logistic(size=rows) > 0).astype(int),
            "count": rng.negative_binomial(3, 3 / (3 + np.exp(1 + eta / 2))),
            "grade": pd.Categorical(grades, ordered=True),
            "kind": rng.choice(list("abc"), rows),
        }
    )


def model(name):
    formula, family = FORMULAS[name]
    return bambi.Model(formula, data(), family=family)


def by_nuts(spec, draws, sampler="nutpie"):
    options = {"chains": 4, "cores": 1, "random_seed": 0, "progressbar": False}
    return spec.fit(draws, inference_method=sampler, target_accept=0.95, **options)


def recorded(name):
    return pd.read_csv(RECORDED, index_col=[0, 1]).loc[name]


def tables_of(name):
    # Through Bambi, nutpie fails on the comma in the name of a spline.
    tree = by_nuts(spec := model(name), 2500, "pymc" if name == "spline" else "nutpie")
    columns = ["mean", "sd", "ess_bulk"]
    tables = {name: az.summary(tree, round_to="none")[columns]}
    if name == "groups":
        predicted = spec.predict(tree, data=NEW, inplace=False)
        tables["predictions"] = az.summary(predicted, var_names="mu", round_to="none")[columns]
        loo = az.loo(spec.compute_log_likelihood(tree, inplace=False), pointwise=True)
        tables["loo"] = pd.DataFrame({"mean": loo.elpd_i.values})
    return tables


if __name__ == "__main__":
    found = {key: table for name in FORMULAS for key, table in tables_of(name).items()}
    pd.concat(found, names=["model", "label"]).to_csv(RECORDED, float_format="%.6g")
