"""Log densities in plain NumPy. On a grid they are several times as fast as SciPy's."""

from typing import Any

import numpy as np
from scipy.special import gammaln, log_expit, xlog1py, xlogy

from benchmarks.calibration.family import Array


def normal(y: Any, mean: Any, sd: Any) -> Array:
    return (y - mean) ** 2 * (-0.5 / sd**2) - np.log(sd * np.sqrt(2 * np.pi))


def student(y: Any, nu: Any, centre: Any, scale: Any) -> Array:
    constant = gammaln((nu + 1) / 2) - gammaln(nu / 2) - np.log(scale * np.sqrt(nu * np.pi))
    return constant - (nu + 1) / 2 * np.log1p(((y - centre) / scale) ** 2 / nu)


def poisson(y: Any, rate: Any) -> Array:
    return xlogy(y, rate) - rate - gammaln(y + 1)


def negative_binomial(y: Any, mean: Any, shape: Any) -> Array:
    ways = gammaln(y + shape) - gammaln(shape) - gammaln(y + 1)
    return ways + xlogy(y, mean / shape) - (y + shape) * np.log1p(mean / shape)


def choose(n: Any, y: Any) -> Array:
    return gammaln(n + 1) - gammaln(y + 1) - gammaln(n - y + 1)


def binomial(y: Any, n: Any, p: Any) -> Array:
    return choose(n, y) + xlogy(y, p) + xlog1py(n - y, -p)


def binomial_logit(y: Any, n: Any, logit: Any) -> Array:
    return choose(n, y) + y * log_expit(logit) + (n - y) * log_expit(-logit)


def rising(base: Any, count: Any) -> Array:
    """log Gamma(base + count) - log Gamma(base), summed so that a huge base loses no digits."""
    terms = (np.log(base + step) * (step < count) for step in range(count.max() + 1))
    return sum(terms, np.zeros(()))


def mixture(weight: Any, first: Any, second: Any) -> Array:
    return np.logaddexp(np.log(weight) + first, np.log1p(-weight) + second)
