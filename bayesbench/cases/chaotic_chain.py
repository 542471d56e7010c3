"""Thirty steps of a noisy chaotic map.

x_t ~ N(2.8 sin x_{t-1}, sd 0.3) from a fixed start, with no data, so the evidence is 1. Each step
stretches and folds the last, so the mass lies on a thin sheet that no ellipsoid or handful of
ellipsoids covers. NUTS samples the noise instead, and the exact answer follows step by step.
"""

import numpy as np
import pymc as pm
import pytensor
import pytensor.tensor as pt
from scipy import stats
from scipy.special import logsumexp

from bayesbench.cases.common.exact import Box, Exact, exact_answer
from bayesbench.numerics import Array

SOURCE = "Constructed"
DIFFICULTY = "extreme"
REAL_DATA = False


STEPS, START, GAIN, NOISE = 30, 0.5, 2.8, 0.3


def model() -> pm.Model:
    with pm.Model() as chain:
        x = pm.Flat("x", shape=STEPS)
        previous = pt.concatenate([[START], x[:-1]])
        pm.Potential("dynamics", pm.logp(pm.Normal.dist(GAIN * pt.sin(previous), NOISE), x))
    return chain


def reference_model() -> pm.Model:
    with pm.Model() as chain:
        x = pytensor.scan(
            lambda z, previous: GAIN * pt.sin(previous) + NOISE * z,
            sequences=[pm.Normal("z", shape=STEPS)],
            outputs_info=[pt.constant(START, dtype="float64")],
            return_updates=False,
        )
        pm.Deterministic("x", x)
    return chain


def exact() -> Exact:
    def after(points: Array, weights: Array) -> Box:
        def log_density(x: Array) -> Array:
            moves = stats.norm.logpdf(x[:, None], GAIN * np.sin(points), NOISE)
            return logsumexp(moves, b=weights, axis=1)

        return Box(log_density, [(-GAIN - 8 * NOISE, GAIN + 8 * NOISE)])

    points, weights, marginals = np.array([START]), np.ones(1), {}
    for step in range(STEPS):
        box = after(points, weights)
        points, weights, marginals[f"x[{step}]"] = box.axes[0], box.weights, box.marginal(0)
    return exact_answer(0.0, marginals)
