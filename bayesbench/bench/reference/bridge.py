"""The evidence by bridge sampling, from posterior draws.

Meng and Wong's (1996) optimal bridge joins a Gaussian, fitted to the first half of each chain, to
the posterior made symmetric about the Gaussian's mean (Meng and Schilling's 2002 third warp).
"""

import math
from collections.abc import Callable

import numpy as np

from bayesbench.integrate.bridge import MOST_STANDARD_ERROR, Evidence, bridge
from bayesbench.numerics import Array
from bayesbench.numerics.elliptical import Frame, log_normal

MOST_DRAWS, MOST_NUMBERS = 16_000, 2**22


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
    return bridge(at_draws.reshape(chains, -1), at_gaussian, most_error)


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
