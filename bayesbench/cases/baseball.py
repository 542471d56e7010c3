"""Baseball: the batting abilities of 18 players, shrunk towards each other.

hits ~ Binomial(45, ability), with ability ~ Beta(average size, (1 - average) size). average is
uniform, and size is Pareto with density 1.5 size^(-2.5) above 1. The data do not rule out equal
abilities, so size has no posterior sd, and the joint density is a funnel with non-normal effects.
"""

from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt

from bayesbench.cases.common import beta_binomial
from bayesbench.cases.common.exact import QUANTILES, Box, Exact, exact_answer, moments
from bayesbench.numerics import Array

SOURCE = "Efron and Morris (1975); model of Stan's case study on pooling"
DIFFICULTY = "hard"
REAL_DATA = True
REFERENCE = {"target_accept": 0.9}
NO_MOMENTS = ["size"]


# fmt: off
PLAYERS = [
    "Clemente", "Robinson", "Howard", "Johnstone", "Berry", "Spencer", "Kessinger", "Alvarado",
    "Santo", "Swoboda", "Unser", "Williams", "Scott", "Petrocelli", "Rodriguez", "Campaneris",
    "Munson", "Alvis",
]
# fmt: on
HITS = np.array([18, 17, 16, 15, 14, 14, 13, 12, 11, 11, 10, 10, 10, 10, 10, 9, 8, 7])
AT_BATS = np.full(len(HITS), 45)


def _population() -> tuple[Any, Any]:
    average = pm.Uniform("average", 0.0, 1.0)
    size = pm.Pareto("size", alpha=1.5, m=1.0)
    pm.Deterministic("log_size", pt.log(size))
    return average * size, (1 - average) * size


def model() -> pm.Model:
    with pm.Model(coords={"player": PLAYERS}) as batting:
        ability = pm.Beta("ability", *_population(), dims="player")
        pm.Binomial("hits", n=AT_BATS, p=ability, observed=HITS)
    return batting


def reference_model() -> pm.Model:
    """Each log odds is standardised by the mode and curvature of its conditional posterior."""
    with pm.Model(coords={"player": PLAYERS}) as batting:
        a, b = _population()
        made, missed = a + HITS, b + AT_BATS - HITS
        scale = pt.sqrt(1 / made + 1 / missed)
        log_odds = pt.log(made / missed) + scale * pm.Flat("z", dims="player")
        ability = pm.Deterministic("ability", pt.sigmoid(log_odds), dims="player")
        jacobian = scale * ability * (1 - ability)
        pm.Potential("prior", pm.logp(pm.Beta.dist(a, b), ability) + pt.log(jacobian))
        pm.Binomial("hits", n=AT_BATS, p=ability, observed=HITS)
    return batting


def exact() -> Exact:
    def log_density(average: Array, log_size: Array) -> Array:
        a, b = average * np.exp(log_size), (1 - average) * np.exp(log_size)
        return beta_binomial.log_likelihood(HITS, AT_BATS, a, b) + np.log(1.5) - 1.5 * log_size

    box = Box(log_density, [(0.05, 0.65), (0, 22)])
    average, size = box.points[0], np.exp(box.points[1])
    marginals = {"average": box.marginal(0), "log_size": box.marginal(1)}
    marginals["size"] = {name: np.exp(marginals["log_size"][name]) for name in QUANTILES}
    for player, hits, at_bats in zip(PLAYERS, HITS, AT_BATS, strict=True):
        mean = (average * size + hits) / (size + at_bats)
        variance = mean * (1 - mean) / (size + at_bats + 1)
        marginals[f"ability[{player}]"] = moments(box.weights, mean, variance)
    return exact_answer(box.log_integral, marginals)
