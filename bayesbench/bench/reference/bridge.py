"""The evidence by bridge sampling, from posterior draws.

Meng and Wong's (1996) optimal bridge joins a Gaussian, fitted to the first half of each chain, to
the posterior made symmetric about the Gaussian's mean (Meng and Schilling's 2002 third warp).
The standard error is Fruhwirth-Schnatter's (2004), with the draws' ESS in place of their number.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from arviz_stats.base import array_stats
from scipy.optimize import brentq
from scipy.special import expit

from bayesbench.numerics import Array
from bayesbench.numerics.elliptical import Frame, log_normal

MOST_DRAWS, MOST_NUMBERS = 16_000, 2**22
# Beyond this the two densities hardly overlap, and the standard error itself is too small.
MOST_STANDARD_ERROR = 0.2


class Evidence(NamedTuple):
    log: float
    standard_error: float


def bridge_evidence(
    log_density: Callable[[Array], Array],
    points: Array,
    seed: int = 0,
    most_error: float = MOST_STANDARD_ERROR,
) -> Evidence | None:
    """From (chain, draw, dim) points. None if no Gaussian overlaps the posterior enough."""
    chains, draws, dim = points.shape
    stride = math.ceil(chains * (draws // 2) / min(MOST_DRAWS, MOST_NUMBERS // dim))
    frame = _fit(points[:, : draws // 2 : stride].reshape(-1, dim))
    if frame is None:
        return None

    def log_ratios(standard: Array) -> Array:
        both = np.logaddexp(log_density(frame.place(standard)), log_density(frame.place(-standard)))
        return both - math.log(2) + frame.log_volume - log_normal(standard)

    held_out = points[:, draws // 2 :: stride].reshape(-1, dim)
    at_draws = log_ratios(frame.standardise(held_out))
    at_gaussian = log_ratios(np.random.default_rng(seed).standard_normal(held_out.shape))
    if not np.isfinite(at_draws).all():
        return None

    def imbalance(log_evidence: float) -> float:
        return expit(at_gaussian - log_evidence).mean() - expit(log_evidence - at_draws).mean()

    low, high = at_draws.min() - 50, at_draws.max() + 50
    if not imbalance(low) > 0 > imbalance(high):
        return None
    log_evidence = brentq(imbalance, low, high, xtol=1e-10)

    independent = expit(at_gaussian - log_evidence)
    correlated = expit(log_evidence - at_draws).reshape(chains, -1)
    correlated = correlated / correlated.mean()
    variance = (independent / independent.mean()).var() / independent.size + max(
        correlated.var() / array_stats.ess(correlated, method="mean"),
        correlated.mean(axis=1).var(ddof=1) / chains,
    )
    if not variance < most_error**2:
        return None
    return Evidence(float(log_evidence), max(math.sqrt(variance), 1e-12))


def _fit(points: Array) -> Frame | None:
    count, dim = points.shape
    sd = points.std(axis=0)
    if not (sd > 0).all():
        return None
    # Estimating every correlation costs about dim^2 / (4 count) nats of overlap.
    if dim**2 > 16 * count:
        return Frame(points.mean(axis=0), np.diag(sd))
    correlation = np.atleast_2d(np.corrcoef(points, rowvar=False)) + 1e-12 * np.eye(dim)
    return Frame(points.mean(axis=0), sd[:, None] * np.linalg.cholesky(correlation))
