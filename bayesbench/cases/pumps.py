"""Failures of ten pumps in a power plant, with gamma-distributed rates.

x_i ~ Poisson(rate_i t_i), rate_i ~ Gamma(a, b), a ~ Exponential(1) and b ~ Gamma(0.1, 1). Given
a and b, x_i is negative binomial and rate_i | x ~ Gamma(a + x_i, b + t_i).

It stands for a conjugate hierarchy with skewed margins, too large for a product rule.
"""

from typing import Any

import numpy as np
import pymc as pm
from scipy import interpolate, optimize, special

SOURCE = "George, Makov and Smith (1993), as in the BUGS examples"
DIFFICULTY = "moderate"
REAL_DATA = True
REFERENCE = {"target_accept": 0.95}

FAILURES = np.array([5, 1, 5, 14, 3, 19, 1, 1, 4, 22])
# Thousands of hours in operation.
TIMES = np.array([94.3, 15.7, 62.9, 126, 5.24, 31.4, 1.05, 1.05, 2.1, 10.5])
QUANTILES = {"q05": 0.05, "q50": 0.5, "q95": 0.95}


def model() -> pm.Model:
    with pm.Model() as m:
        a = pm.Exponential("a", 1.0)
        b = pm.Gamma("b", 0.1, 1.0)
        rate = pm.Gamma("rate", a, b, shape=TIMES.size)
        pm.Poisson("failures", rate * TIMES, observed=FAILURES)
    return m


def conditional() -> pm.Model:
    with pm.Model() as m:
        a = pm.Exponential("a", 1.0)
        b = pm.Gamma("b", 0.1, 1.0)
        pm.NegativeBinomial("failures", n=a, p=b / (b + TIMES), observed=FAILURES)
        pm.Gamma("rate", a + FAILURES, b + TIMES)
    return m


tweedie = conditional


def _log_joint(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """The density of the failures, log a and log b."""
    prior = np.log(a) - a + 0.1 * np.log(b) - b - special.gammaln(0.1)
    a, b = a[..., None], b[..., None]
    ways = special.gammaln(a + FAILURES) - special.gammaln(a) - special.gammaln(FAILURES + 1)
    powers = a * np.log(b) + FAILURES * np.log(TIMES) - (a + FAILURES) * np.log(b + TIMES)
    return prior + (ways + powers).sum(axis=-1)


def exact() -> dict[str, Any]:
    """By an even grid in (log a, log b), with the rates in closed form."""
    step = 0.125
    axes = {"a": np.arange(-7, 3.5, step), "b": np.arange(-40, 4.5, step)}
    a, b = np.meshgrid(np.exp(axes["a"]), np.exp(axes["b"]), indexing="ij")
    masses = np.exp(_log_joint(a, b)) * step**2
    weights = masses / masses.sum()
    answer: dict[str, Any] = {column: {} for column in ("mean", "sd", *QUANTILES)}

    def record(label: str, mean: Any, square: Any, cdf: Any, largest: float) -> None:
        answer["mean"][label], answer["sd"][label] = float(mean), float(np.sqrt(square - mean**2))
        for column, probability in QUANTILES.items():
            answer[column][label] = optimize.brentq(
                lambda value, p: cdf(value) - p, 1e-3, largest, (probability,)
            )

    for name, margin in (("a", weights.sum(axis=1)), ("b", weights.sum(axis=0))):
        below = interpolate.make_interp_spline(axes[name], margin / step, k=7).antiderivative()
        mean, square = margin @ np.exp(axes[name]), margin @ np.exp(2 * axes[name])
        record(name, mean, square, lambda value, below=below: below(np.log(value)), 20)

    kept = weights > 1e-15
    for pump, (failures, time) in enumerate(zip(FAILURES, TIMES, strict=True)):
        shapes, rates = a[kept] + failures, b[kept] + time
        record(
            f"rate[{pump}]",
            weights[kept] @ (shapes / rates),
            weights[kept] @ (shapes * (shapes + 1) / rates**2),
            lambda value, s=shapes, r=rates: weights[kept] @ special.gammainc(s, r * value),
            10,
        )
    return {"log_evidence": float(np.log(masses.sum())), **answer}
