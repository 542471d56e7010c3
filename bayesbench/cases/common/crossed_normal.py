"""Normal outcomes with crossed intercepts: the model, and its answer by linear algebra."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import pymc as pm
from scipy import linalg, sparse

from bayesbench.cases.common.outer_grid import log_half_normal, over_grid
from bayesbench.numerics import Array

FIXED_SD, SPREAD_SD = 5.0, 1.0


def effects_of(table: pd.DataFrame, factors: Sequence[str], centred: bool) -> Any:
    """Each row's sum of its factors' effects. The columns hold codes from zero."""
    total = 0
    for name in factors:
        codes, sd = table[name].to_numpy(), pm.HalfNormal(f"sd_{name}", SPREAD_SD)
        if centred:
            effects = pm.Normal(name, 0, sd, shape=len(set(codes)))
        else:
            effects = pm.Deterministic(name, sd * pm.Normal(f"z_{name}", shape=len(set(codes))))
        total += effects[codes]
    return total


def crossed_model(table: pd.DataFrame, factors: Sequence[str], centred: bool) -> pm.Model:
    with pm.Model() as m:
        fixed = (
            pm.Normal("intercept", 0, FIXED_SD)
            + pm.Normal("slope", 0, FIXED_SD) * table["x"].to_numpy()
        )
        mean = fixed + effects_of(table, factors, centred)
        pm.Normal("y", mean, pm.HalfNormal("sigma", SPREAD_SD), observed=table["y"].to_numpy())
    return m


def crossed_answer(
    table: pd.DataFrame, factors: Sequence[str], nodes: Sequence[int]
) -> dict[str, Any]:
    """Given the sds all is normal. The first factor's block is diagonal, and is inverted apart.

    `nodes` are for each factor's sd, and then for `sigma`.
    """
    y, rows = table["y"].to_numpy(float), np.arange(len(table))
    members = [
        sparse.csr_array((np.ones(len(y)), (rows, table[name].to_numpy()))) for name in factors
    ]
    sizes = [member.shape[1] for member in members]
    rest = sparse.hstack([*members[1:], np.column_stack([np.ones(len(y)), table["x"]])], "csr")
    counts, across, gram = members[0].sum(axis=0), members[0].T @ rest, (rest.T @ rest).toarray()

    def given(logs: Array, moments: bool) -> tuple[float, Array, Array]:
        sds, noise = np.exp(logs[:-1]), np.exp(2 * logs[-1])
        priors = np.repeat([*sds, FIXED_SD], [*sizes, 2]) ** 2
        own = counts / noise + 1 / priors[: sizes[0]]
        ratios = sparse.diags_array(1 / (own * noise)) @ across
        reduced = (gram - (across.T @ ratios).toarray()) / noise + np.diag(1 / priors[sizes[0] :])
        factor = linalg.cho_factor(reduced)
        first_pull, rest_pull = members[0].T @ y / noise, rest.T @ y / noise
        later = linalg.cho_solve(factor, rest_pull - ratios.T @ first_pull)
        first = first_pull / own - ratios @ later
        determinants = (
            np.log(own).sum() + 2 * np.log(np.diag(factor[0])).sum() + np.log(priors).sum()
        )
        misfit = y @ y / noise - first @ first_pull - later @ rest_pull
        height = -(determinants + misfit + len(y) * np.log(2 * np.pi * noise)) / 2
        means = np.concatenate([first, later, np.exp(logs)])
        variances = np.zeros(len(means))
        if moments:
            covariance = linalg.cho_solve(factor, np.eye(len(later)))
            variances[: sizes[0]] = 1 / own + (ratios * (ratios @ covariance)).sum(axis=1)
            variances[sizes[0] : -len(logs)] = np.diag(covariance)
        return height + log_half_normal(logs, SPREAD_SD), means, variances

    labels = [
        f"{name}[{level}]"
        for name, size in zip(factors, sizes, strict=True)
        for level in range(size)
    ]
    labels += ["intercept", "slope", *(f"sd_{name}" for name in factors), "sigma"]
    return over_grid(given, [-1.0] * len(nodes), nodes, labels)
