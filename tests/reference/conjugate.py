"""Counts with Gamma(2, 1) rates, whose posterior is Gamma(2 + count, 2), as a case."""

import numpy as np
import pymc as pm
from scipy import stats

from bayesbench.bench.case import Case

COUNTS = np.array([3, 9])
LABELS = ["rate[north]", "rate[south]"]
POSTERIOR = stats.gamma(2 + COUNTS, scale=0.5)
LOG_EVIDENCE = stats.nbinom(2, 0.5).logpmf(COUNTS).sum()


def model(counts=COUNTS):
    with pm.Model(coords={"site": ["north", "south"]}) as built:
        rate = pm.Gamma("rate", 2.0, 1.0, dims="site")
        pm.Poisson("count", rate, observed=counts)
    return built


def exact():
    figures = {
        "mean": POSTERIOR.mean(),
        "sd": POSTERIOR.std(),
        "q05": POSTERIOR.ppf(0.05),
        "q50": POSTERIOR.median(),
        "q95": POSTERIOR.ppf(0.95),
    }
    by_label = {name: dict(zip(LABELS, pair, strict=True)) for name, pair in figures.items()}
    return by_label | {"log_evidence": LOG_EVIDENCE}


def independent_draws(seed=0):
    return {"rate": POSTERIOR.rvs((8, 2000, 2), random_state=seed)}


def case(name="counts", **definitions):
    return Case(name, {"model": model, **definitions})


def published_case(seed=0, name="counts", **definitions):
    """Its gold standard is independent draws from the closed form, so nothing is sampled."""
    published = {
        "REFERENCE": {"sampler": "stan"},
        "reference_draws": lambda: independent_draws(seed),
    }
    return case(name, **published | definitions)
