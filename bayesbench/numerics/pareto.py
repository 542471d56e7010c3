"""The Pareto shape of the largest importance weights."""

import numpy as np

from bayesbench.numerics import Array

FEWEST_POINTS = 32


def pareto_k(log_weights: Array) -> float:
    """Below 0.5 the weights have a variance; above 0.7 their average is unreliable."""
    from arviz_stats.base import array_stats

    finite = log_weights[np.isfinite(log_weights)]
    if len(finite) < FEWEST_POINTS:
        return np.inf
    # Weights that are level at the top have no tail to fit, and ArviZ refuses them.
    tenth = len(finite) // 10
    if finite.max() - np.partition(finite, -tenth)[-tenth] < 1e-6:
        return -np.inf
    with np.errstate(all="ignore"):
        _, shape = array_stats.psislw(-finite)  # psislw negates its input
    return np.inf if np.isnan(shape) else float(shape)
