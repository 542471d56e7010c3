"""Checks of one Gaussian at a mode, or of one at each."""

from collections.abc import Iterator, Sequence

import numpy as np
import scipy

from bayesbench.core.density import Density
from bayesbench.core.findings import Check, Finding
from bayesbench.core.posteriors import WeightedPoints
from bayesbench.numerics import Array, sobol
from bayesbench.numerics.elliptical import Frame, log_normal
from bayesbench.verdict.comparison import largest, shift
from bayesbench.verdict.effort.weights import pareto
from bayesbench.verdict.thresholds import TRUSTED_MODE_SHARE

POINTS = 1024


def reweighted(density: Density, frames: Sequence[Frame], shares: Array) -> Iterator[Finding]:
    """How far the Gaussians' own points move when they are weighted by the true density."""
    standard = sobol.normal(POINTS, density.dim, density.context.stream(1))
    points = np.concatenate([frame.place(standard) for frame in frames])
    log_weights = np.repeat(np.log(shares), POINTS)
    log_parts = np.log(shares)[:, None] + [
        log_normal(frame.standardise(points)) - frame.log_volume for frame in frames
    ]
    log_mixture = scipy.special.logsumexp(log_parts, axis=0)
    own = np.repeat(np.arange(len(frames)), POINTS), np.arange(len(points))
    alone = np.exp(log_weights + log_parts[own] - log_mixture).sum() / POINTS
    yield Finding(Check.OVERLAP, max(0.0, 1 - float(alone)))

    log_ratios = density.log_density(points) - log_mixture
    if not np.isfinite(log_ratios).any():
        yield Finding.failed(Check.REWEIGHTING, "The density is zero at the Gaussian's points.")
        return
    level = WeightedPoints(points, log_weights).moments(density)
    moved = WeightedPoints(points, log_weights + log_ratios).moments(density)
    how = "when the Gaussian points are reweighted to the posterior"
    yield shift(Check.REWEIGHTING, density, level, moved, how)
    each = log_ratios.reshape(len(frames), -1)
    yield largest(pareto(ratios) for ratios in each[shares >= min(TRUSTED_MODE_SHARE, max(shares))])
