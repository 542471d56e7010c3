"""Birds counted on four visits to 30 sites: an N-mixture with an unknown number at each."""

from typing import Any

import numpy as np
import pymc as pm
from scipy import stats

SOURCE = "Constructed"
DIFFICULTY = "hard"
REAL_DATA = False


def _survey() -> tuple[Any, Any]:
    rng = np.random.default_rng(1402)
    forest = rng.normal(size=30)
    present = rng.poisson(np.exp(1.3 + 0.5 * forest))
    return forest, rng.binomial(present[:, None], 0.55, (30, 4))


def model() -> pm.Model:
    forest, seen = _survey()
    with pm.Model(coords={"site": np.arange(30), "visit": np.arange(4)}) as m:
        intercept = pm.Normal("intercept", 1, 1)
        slope = pm.Normal("slope", 0, 1)
        detection = pm.Beta("detection", 4, 4)
        expected = pm.math.exp(intercept + slope * forest)
        present = pm.Poisson("present", expected, initval=seen.max(axis=1) + 1, dims="site")
        pm.Binomial("seen", present[:, None], detection, observed=seen, dims=("site", "visit"))
    return m


def exact() -> dict[str, Any]:
    """Sums over each site's number, on a grid of the three continuous variables."""
    forest, seen = _survey()
    a, b, p = np.linspace(0, 3.5, 71), np.linspace(-0.3, 1.3, 41), np.linspace(0.02, 0.9, 89)
    n = np.arange(150)
    joint = np.einsum(
        "a,b,p->abp", stats.norm(1).pdf(a), stats.norm.pdf(b), stats.beta(4, 4).pdf(p)
    ) * np.prod([axis[1] - axis[0] for axis in (a, b, p)])
    given = []
    for cover, counts in zip(forest, seen, strict=True):
        prior = stats.poisson.pmf(n, np.exp(np.add.outer(a, b * cover))[..., None])
        likelihood = stats.binom.pmf(counts[:, None, None], n[:, None], p).prod(axis=0)
        total, first, second = ((prior * n**power) @ likelihood for power in range(3))
        joint = joint * total
        given.append((first / total, second / total))
    weights = joint / joint.sum()
    meshes = zip(("intercept", "slope", "detection"), np.ix_(a, b, p), strict=True)
    powers = {name: (mesh, mesh**2) for name, mesh in meshes}
    powers |= {f"present[{site}]": pair for site, pair in enumerate(given)}
    mean = {name: (weights * first).sum() for name, (first, _) in powers.items()}
    sd = {
        name: np.sqrt((weights * two).sum() - mean[name] ** 2) for name, (_, two) in powers.items()
    }
    return {"log_evidence": np.log(joint.sum()), "mean": mean, "sd": sd}
