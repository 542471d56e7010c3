"""Meng and Wong's (1996) optimal bridge between a posterior and a normalised density.

The standard error is Fruhwirth-Schnatter's (2004), with the draws' ESS in place of their number.
"""

import math
from typing import NamedTuple

import numpy as np
import scipy

from bayesbench.numerics import Array

# Beyond this the two densities hardly overlap, and the standard error itself is too small.
MOST_STANDARD_ERROR = 0.2


class Evidence(NamedTuple):
    log: float
    standard_error: float


def bridge(
    at_draws: Array, at_other: Array, most_error: float = MOST_STANDARD_ERROR
) -> Evidence | None:
    """From the densities' log ratios at (chain, draw) draws, and at as many of the other's."""
    from arviz_stats.base import array_stats

    if not np.isfinite(at_draws).all():
        return None
    expit = scipy.special.expit

    def imbalance(log_evidence: float) -> float:
        return expit(at_other - log_evidence).mean() - expit(log_evidence - at_draws).mean()

    low, high = at_draws.min() - 50, at_draws.max() + 50
    if not imbalance(low) > 0 > imbalance(high):
        return None
    log_evidence = scipy.optimize.brentq(imbalance, low, high, xtol=1e-10)

    independent, correlated = expit(at_other - log_evidence), expit(log_evidence - at_draws)
    correlated = correlated / correlated.mean()
    variance = (independent / independent.mean()).var() / independent.size + max(
        correlated.var() / array_stats.ess(correlated, method="mean"),
        correlated.mean(axis=1).var(ddof=1) / len(correlated),
    )
    if not variance < most_error**2:
        return None
    return Evidence(float(log_evidence), max(math.sqrt(variance), 1e-12))
