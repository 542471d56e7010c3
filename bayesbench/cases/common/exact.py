"""Exact answers, from closed forms and from dense rules over stated ranges."""

from collections.abc import Callable, Mapping, Sequence
from functools import reduce
from typing import Any

import numpy as np
from scipy.interpolate import CubicSpline
from scipy.optimize import brentq
from scipy.special import logsumexp, roots_legendre

from bayesbench.numerics import Array

QUANTILES = {"q05": 0.05, "q50": 0.5, "q95": 0.95}

type Marginal = dict[str, float]
type Exact = dict[str, Any]


def exact_answer(log_evidence: float, marginals: Mapping[str, Marginal]) -> Exact:
    """What a case's `exact` returns, from each label's statistics."""
    answer: Exact = {"log_evidence": float(log_evidence)}
    for label, marginal in marginals.items():
        for statistic, value in marginal.items():
            answer.setdefault(statistic, {})[label] = float(value)
    return answer


def of_distribution(distribution: Any) -> Marginal:
    """The statistics of a frozen SciPy distribution, without the moments that it lacks."""
    marginal = {name: distribution.ppf(level) for name, level in QUANTILES.items()}
    if np.isfinite(sd := distribution.std()):
        marginal |= {"mean": distribution.mean(), "sd": sd}
    return marginal


def quantiles(cdf: Callable[[float], float], low: float, high: float) -> Marginal:
    return {
        name: brentq(lambda x, level: cdf(x) - level, low, high, args=(level,))
        for name, level in QUANTILES.items()
    }


def moments(weights: Array, mean: Array, variance: Array | float = 0.0) -> Marginal:
    """The mean and sd of a mixture, from those of its parts."""
    centre = np.sum(weights * mean)
    return {"mean": centre, "sd": np.sqrt(np.sum(weights * (variance + (mean - centre) ** 2)))}


class Box:
    """A density on a box, by a product of Gauss-Legendre rules.

    `log_density` takes one array for each axis, and they broadcast against each other, as
    `points` do. The box must hold all the mass.
    """

    def __init__(
        self,
        log_density: Callable[..., Array],
        ranges: Sequence[tuple[float, float]],
        nodes: int = 300,
    ) -> None:
        roots, weights = roots_legendre(nodes)
        self.ranges = ranges
        self.axes = [low + (high - low) * (roots + 1) / 2 for low, high in ranges]
        self.widths = [(high - low) * weights / 2 for low, high in ranges]
        self.points = np.ix_(*self.axes)
        log_mass = log_density(*self.points) + np.log(reduce(np.multiply.outer, self.widths))
        self.log_integral = float(logsumexp(log_mass))
        self.weights = np.exp(log_mass - self.log_integral)

    def marginal(self, axis: int, increasing: Callable[[Any], Any] = np.asarray) -> Marginal:
        """The statistics of one axis, or of an increasing function of it."""
        others = tuple(other for other in range(len(self.axes)) if other != axis)
        mass, (low, high) = self.weights.sum(others), self.ranges[axis]
        area = CubicSpline(self.axes[axis], mass / self.widths[axis]).antiderivative()
        levels = quantiles(lambda x: (area(x) - area(low)) / (area(high) - area(low)), low, high)
        mapped = {name: increasing(value) for name, value in levels.items()}
        return moments(mass, increasing(self.axes[axis])) | mapped

    def answer(self, *labels: str) -> Exact:
        """The exact answer where the axes are the labels."""
        marginals = {label: self.marginal(axis) for axis, label in enumerate(labels)}
        return exact_answer(self.log_integral, marginals)
