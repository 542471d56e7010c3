"""A stationary AR(1) behind a series: the model's part, and the answer by a grid filter."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pymc as pm
from scipy import special, stats

from bayesbench.cases.common.outer_grid import log_half_normal, over_grid
from bayesbench.numerics import Array

LEVEL_SD, STEP_SD = 2.0, 1.0
# The states are this far apart at most, in sds of a step, and reach this far from the level, in
# stationary sds or, for a state that hardly returns, in its own units.
SPACING, REACH, FARTHEST = 0.6, 6.0, 10.0


def hidden_state(length: int, centred: bool) -> Any:
    level, rho = pm.Normal("level", 0, LEVEL_SD), pm.Uniform("rho", -1, 1)
    sigma = pm.HalfNormal("sigma", STEP_SD)
    step = sigma if centred else 1.0
    first = pm.Normal.dist(0, step / pm.math.sqrt(1 - rho**2))
    swing = pm.AR("swing", rho=[rho], sigma=step, init_dist=first, shape=length)
    return pm.Deterministic("state", level + (swing if centred else sigma * swing))


def filtered_answer(
    log_likelihoods: Callable[[Array], Array], nodes: Sequence[int]
) -> dict[str, Any]:
    """`log_likelihoods` takes a grid of states, and gives a row for each time.

    `nodes` are for rho and sigma.
    """

    def filtered_at(point: Array, moments: bool) -> tuple[float, Array, Array]:
        level, rho, sigma = point[0], np.tanh(point[1] / 2), np.exp(point[2])
        spread = sigma / np.sqrt(1 - rho**2)
        half = np.ceil(min(REACH * spread, FARTHEST) / (SPACING * sigma))
        swings = np.arange(-half, half + 1) * SPACING * sigma
        moves = stats.norm.pdf(swings, rho * swings[:, None], sigma) * SPACING * sigma
        logs = log_likelihoods(level + swings)
        fits = np.exp(logs - logs.max(axis=1, keepdims=True))
        ahead, totals = stats.norm.pdf(swings, 0, spread) * SPACING * sigma, np.empty(len(fits))
        filtered = np.empty(fits.shape)
        for time, fit in enumerate(fits):
            totals[time] = ahead @ fit
            filtered[time] = ahead * fit / totals[time]
            ahead = filtered[time] @ moves
        prior = stats.norm.logpdf(level, 0, LEVEL_SD) + log_half_normal(point[2:], STEP_SD)
        prior += special.log_expit(point[1]) + special.log_expit(-point[1])
        behind = np.ones(len(swings))
        for time in range(len(fits) - 1, 0, -1) if moments else ():
            behind = moves @ (fits[time] * behind) / totals[time]
            filtered[time - 1] *= behind
        mean = filtered @ swings
        means, variances = (
            np.r_[level + mean, level, rho, sigma],
            np.r_[filtered @ swings**2 - mean**2, 0, 0, 0],
        )
        return float(np.log(totals).sum() + logs.max(axis=1).sum() + prior), means, variances

    def given(point: Array, moments: bool) -> tuple[float, Array, Array]:
        """The level's sd grows with rho, so it has a rule of its own at each point."""
        low, middle, high = (filtered_at(np.r_[level, point], False)[0] for level in (-1, 0, 1))
        sd = max(2 * middle - low - high, LEVEL_SD**-2) ** -0.5
        roots, weights = special.roots_hermitenorm(3)
        levels = np.clip((high - low) / 2 * sd**2, -3, 3) + sd * roots
        found = [filtered_at(np.r_[level, point], moments) for level in levels]
        heights, means, variances = map(np.array, zip(*found, strict=True))
        logs = heights + np.log(sd * weights) + roots**2 / 2
        mean = (shares := special.softmax(logs)) @ means
        return special.logsumexp(logs), mean, shares @ (variances + (means - mean) ** 2)

    labels = [f"state[{time}]" for time in range(len(log_likelihoods(np.zeros(1))))]
    return over_grid(given, [3.0, -1.5], nodes, [*labels, "level", "rho", "sigma"])
