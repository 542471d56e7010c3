"""The mode of one scalar, and its point of least expected cost."""

from collections.abc import Callable
from typing import Any

import numpy as np
import scipy

from bayesbench.core.errors import BayesBenchError
from bayesbench.numerics import Array, weighted
from bayesbench.numerics.weighted import Sample

MODE_PROBABILITIES = np.linspace(0.001, 0.999, 200)
# Quantiles in one step of the rough density: about 5% of the mass.
SPAN = 10


def mode_of(quantiles: Array) -> float:
    """The steepest point of a polynomial fitted to the CDF, over the top of the highest peak."""
    if np.isnan(quantiles).any():
        return np.nan
    widths = quantiles[SPAN:] - quantiles[:-SPAN]
    if widths.min() == 0:
        values, counts = np.unique(quantiles, return_counts=True)
        return float(values[np.argmax(counts)])
    peak = int(np.argmin(widths))
    low = np.flatnonzero(widths > 2.5 * widths[peak])
    first, last = low[low < peak].max(initial=-1) + 1, low[low > peak].min(initial=len(widths)) - 1
    window = slice(first, last + SPAN + 1)
    values = quantiles[window]
    density = np.polynomial.Chebyshev.fit(values, MODE_PROBABILITIES[window], 6).deriv()
    # A polynomial is least sure at its ends, so they count only where the peak itself lies there.
    start = values[0 if peak < SPAN else min(SPAN, len(values) // 2)]
    stop = values[-1 if peak >= len(widths) - SPAN else -1 - min(SPAN, len(values) // 2)]
    candidates = np.linspace(start, stop, 4001)
    return float(candidates[np.argmax(density(candidates))])


def least_cost(
    loss: Callable[[Any, Any], Any], values: Array, weights: Array
) -> tuple[float, float]:
    """The estimate that minimises the mean of loss(value, estimate), and that mean."""
    if np.isnan(values).any():
        return np.nan, np.nan
    try:
        takes_arrays = np.shape(loss(values, values[0])) == values.shape
    except (TypeError, ValueError):  # written for single numbers, with `if` or `math`
        takes_arrays = False
    losses = loss if takes_arrays else np.vectorize(loss, otypes=[float])

    def cost(estimate: float) -> float:
        with np.errstate(all="ignore"):
            mean = float(weights @ np.asarray(losses(values, estimate), float))
        return np.inf if np.isnan(mean) else mean

    # A search over the whole range comes first, because the cost may have several valleys.
    inside = weighted.quantiles(Sample(values[:, None], weights), np.linspace(0, 1, 41))[:, 0]
    beyond = (np.ptp(inside) or max(abs(inside[0]), 1.0)) * 4.0 ** np.arange(-1, 11)
    candidates = np.unique(np.concatenate([inside[0] - beyond, inside, inside[-1] + beyond]))
    costs = np.array([cost(candidate) for candidate in candidates])
    best = int(np.argmin(costs))
    if not np.isfinite(costs[best]) or best in (0, len(candidates) - 1):
        raise BayesBenchError(
            "The expected cost has no finite minimum. The loss is called as loss(value, estimate), "
            "and should grow as the two part."
        )
    left, width = candidates[best - 1], candidates[best + 1] - candidates[best - 1]
    with np.errstate(invalid="ignore"):
        refined = scipy.optimize.minimize_scalar(
            lambda share: cost(left + share * width), bounds=(0, 1), options={"xatol": 1e-9}
        )
    if refined.fun < costs[best]:
        return left + refined.x * width, refined.fun
    return candidates[best], costs[best]
