"""An exact answer from a function that integrates all but a few variables by itself."""

from collections.abc import Callable, Sequence
from itertools import product
from typing import Any

import numpy as np
from scipy import optimize, special

from bayesbench.numerics import Array

# From a point, and whether moments are wanted: the log density, and each label's mean and variance.
type Given = Callable[[Array, bool], tuple[float, Array, Array]]

STEP = 1e-2


def over_grid(
    given: Given, start: Sequence[float], nodes: Sequence[int], labels: Sequence[str]
) -> dict[str, Any]:
    """By a Gauss-Hermite product rule at the mode, with these `nodes` along each coordinate."""

    def cost(point: Array) -> float:
        return -given(point, False)[0]

    options = {"eps": 1e-5, "ftol": 1e-10}
    bounds = [(value - 3, value + 3) for value in start]
    mode = optimize.minimize(cost, start, method="L-BFGS-B", bounds=bounds, options=options).x
    steps = STEP * np.eye(len(mode))
    hessian = [
        [
            cost(mode + a + b) - cost(mode + a - b) - cost(mode - a + b) + cost(mode - a - b)
            for a in steps
        ]
        for b in steps
    ]
    scale = np.linalg.cholesky(np.linalg.inv(np.array(hessian) / (4 * STEP**2)))
    top, sums, total = -cost(mode), np.zeros((2, len(labels))), 0.0
    for node in product(*(zip(*special.roots_hermitenorm(count), strict=True) for count in nodes)):
        roots, weights = np.transpose(node)
        height, means, variances = given(mode + scale @ roots, True)
        mass = weights.prod() * np.exp(height - top + roots @ roots / 2)
        sums += mass * np.array([means, variances + means**2])
        total += mass
    mean, square = sums / total
    return {
        "log_evidence": float(top + np.log(total * np.diag(scale).prod())),
        "mean": dict(zip(labels, mean.tolist(), strict=True)),
        "sd": dict(zip(labels, np.sqrt(square - mean**2).tolist(), strict=True)),
    }


def log_half_normal(logs: Array, scale: float) -> float:
    """The log density of the logs of half-normal variables."""
    return float(
        np.sum(logs - np.exp(2 * logs) / (2 * scale**2) + np.log(np.sqrt(2 / np.pi) / scale))
    )
