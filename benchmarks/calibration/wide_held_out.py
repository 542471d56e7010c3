"""The wide families on which no threshold may be set. wide_tuning.py has the same kinds."""

from types import SimpleNamespace as Names
from typing import Any, ClassVar

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from numpy.random import Generator
from scipy import stats
from scipy.special import betaln

from benchmarks.calibration import densities as log
from benchmarks.calibration.family import Array, Data
from benchmarks.calibration.laws import Law, Linear, Pairs, Tabulated
from benchmarks.calibration.wide import Rotated, Separable, Wide, scaled_normal


def _along_axes(d: Names) -> tuple[Array, Array, Array]:
    """The singular values of a wide `d.x`, `d.y` in their basis, and the coefficients' basis."""
    left, singular, right = np.linalg.svd(d.x)
    return singular, d.y @ left, right.T


def _padded(values: Array, size: int) -> Array:
    return np.pad(values, (0, size - len(values)))


class RotatedLogits(Rotated):
    """The logits of 120 beta variables, skewed either way, mixed at very unequal scales."""

    kind = "skewed"
    vectors: ClassVar = {"x": 120}

    def simulate(self, rng: Generator) -> Data:
        return {"mix": self.mix(rng, 300), "shapes": rng.lognormal(0, 0.8, 120)}

    def factors(self, d: Names) -> Law:
        return stats.genlogistic(d.shapes)

    def log_factors(self, u: Any, d: Names) -> Any:
        return pt.log(d.shapes) - u - (d.shapes + 1) * pt.softplus(-u)


class FewRows(Wide):
    """A conjugate regression of eight rows on 40 predictors, whose coefficients are Student."""

    kind = "heavy tails"
    priors: ClassVar = {"variance": stats.invgamma(2, scale=2)}
    vectors: ClassVar = {"beta": 40}

    def simulate(self, rng: Generator) -> Data:
        x = rng.normal(size=(8, 40)) + rng.normal(size=(8, 1))
        return {"x": x, "y": rng.uniform(0.3, 3) * rng.normal(x @ rng.normal(size=40))}

    def log_likelihood(self, p: Names, d: Names) -> Array:
        singular, y, _ = _along_axes(d)
        return log.normal(y, 0, np.sqrt(p.variance * (singular**2 + 1)))

    def given(self, p: Names, d: Names) -> Law:
        (singular, y, basis), sd = _along_axes(d), np.sqrt(p.variance)
        return Linear(basis, scaled_normal(_padded(y, 40), _padded(singular, 40), sd, sd))

    def declare(self, d: Names) -> None:
        sd = pt.sqrt(pm.InverseGamma("variance", 2, 2))
        pm.Normal("response", d.x @ pm.Normal("beta", 0, sd, shape=40), sd, observed=d.y)


class GainsAndSignals(Separable):
    """Thirty readings, each the product of a gain and a signal, which lie along a hyperbola."""

    kind = "bananas"
    vectors: ClassVar = {"gain": 30, "signal": 30}

    def simulate(self, rng: Generator) -> Data:
        noise = rng.uniform(0.15, 0.5, 30)
        return {
            "noise": noise,
            "y": rng.normal(rng.lognormal(0, 0.5, 30) * rng.normal(size=30), noise),
        }

    def tabulated(self, d: Names) -> Tabulated:
        return Tabulated(stats.lognorm(0.5), lambda g: log.normal(d.y, 0, np.hypot(g, d.noise)))

    def given(self, p: Names, d: Names) -> Law:
        return Pairs(self.tabulated(d), lambda gain: scaled_normal(d.y, gain, d.noise))

    def declare(self, d: Names) -> None:
        product = pm.LogNormal("gain", 0, 0.5, shape=30) * pm.Normal("signal", shape=30)
        pm.Normal("reading", product, d.noise, observed=d.y)


class BetaChances(Wide):
    """Binomial counts in 40 clinics, whose beta chances have an unknown mean and concentration."""

    kind = "conjugate hierarchy"
    priors: ClassVar = {"mean": stats.beta(2, 2), "kappa": stats.gamma(2, scale=5)}
    vectors: ClassVar = {"chance": 40}

    def simulate(self, rng: Generator) -> Data:
        n, mean, kappa = rng.integers(4, 40, 40), rng.uniform(0.15, 0.5), rng.uniform(4, 15)
        return {"n": n, "y": rng.binomial(n, rng.beta(mean * kappa, (1 - mean) * kappa, 40))}

    def log_likelihood(self, p: Names, d: Names) -> Array:
        alpha, beta = p.mean * p.kappa, (1 - p.mean) * p.kappa
        return log.choose(d.n, d.y) + betaln(alpha + d.y, beta + d.n - d.y) - betaln(alpha, beta)

    def given(self, p: Names, d: Names) -> Law:
        return stats.beta(p.mean * p.kappa + d.y, (1 - p.mean) * p.kappa + d.n - d.y)

    def declare(self, d: Names) -> None:
        mean, kappa = pm.Beta("mean", 2, 2), pm.Gamma("kappa", 2, 0.2)
        chance = pm.Beta("chance", mean * kappa, (1 - mean) * kappa, shape=40)
        pm.Binomial("cured", d.n, chance, observed=d.y)


class CentredWalk(Wide):
    """A centred random walk of 80 short steps of unknown size, under noise."""

    kind = "centred funnel"
    priors: ClassVar = {"step": stats.halfnorm(0, 0.5)}
    vectors: ClassVar = {"level": 80}

    def simulate(self, rng: Generator) -> Data:
        return {"y": rng.normal(rng.normal(0, rng.uniform(0.02, 0.3), 80).cumsum())}

    def log_likelihood(self, p: Names, d: Names) -> Array:
        basis, singular, _ = np.linalg.svd(np.tri(80))
        return log.normal(d.y @ basis, 0, np.hypot(1, p.step * singular))

    def given(self, p: Names, d: Names) -> Law:
        basis, singular, _ = np.linalg.svd(np.tri(80))
        return Linear(basis, scaled_normal(d.y @ basis, 1, 1, p.step * singular))

    def declare(self, d: Names) -> None:
        step = pm.HalfNormal("step", 0.5)
        level = pm.GaussianRandomWalk("level", 0, step, init_dist=pm.Normal.dist(0, step), shape=80)
        pm.Normal("reading", level, 1, observed=d.y)


class WideRidge(Wide):
    """A non-centred ridge regression of 30 rows on 199 correlated predictors."""

    kind = "non-centred funnel"
    priors: ClassVar = {"tau": stats.halfnorm(0, 1)}
    vectors: ClassVar = {"z": 199}

    def simulate(self, rng: Generator) -> Data:
        x = rng.normal(size=(30, 199)) + rng.normal(size=(30, 1))
        return {"x": x, "y": rng.normal(x @ rng.normal(0, rng.uniform(0.02, 0.3), 199))}

    def log_likelihood(self, p: Names, d: Names) -> Array:
        singular, y, _ = _along_axes(d)
        return log.normal(y, 0, np.hypot(1, p.tau * singular))

    def given(self, p: Names, d: Names) -> Law:
        singular, y, basis = _along_axes(d)
        return Linear(basis, scaled_normal(_padded(y, 199), p.tau * _padded(singular, 199), 1))

    def declare(self, d: Names) -> None:
        beta = pm.HalfNormal("tau", 1) * pm.Normal("z", shape=199)
        pm.Normal("response", d.x @ beta, 1, observed=d.y)


class Triplicates(Separable):
    """Forty samples, each with a mean and an sd of its own and three readings."""

    kind = "scale mixture"
    vectors: ClassVar = {"sigma": 40, "mu": 40}

    def simulate(self, rng: Generator) -> Data:
        return {"y": rng.normal(rng.normal(0, 3, 40), rng.lognormal(-0.5, 0.5, 40), (3, 40))}

    def tabulated(self, d: Names) -> Tabulated:
        def log_likelihood(sigma: Array) -> Array:
            mean, error = d.y.mean(axis=0), sigma / np.sqrt(3)
            scatter = sum(log.normal(row, mean, sigma) for row in d.y) - log.normal(0, 0, error)
            return scatter + log.normal(mean, 0, np.hypot(3, error))

        return Tabulated(stats.expon(), log_likelihood)

    def given(self, p: Names, d: Names) -> Law:
        mean = d.y.mean(axis=0)
        return Pairs(self.tabulated(d), lambda sigma: scaled_normal(mean, 1, sigma / np.sqrt(3), 3))

    def declare(self, d: Names) -> None:
        sigma = pm.Exponential("sigma", 1, shape=40)
        pm.Normal("reading", pm.Normal("mu", 0, 3, shape=40), sigma, observed=d.y)


class NearlyPoisson(Wide):
    """Relative risks in 30 areas that hardly differ, so that their gamma shape has a long tail."""

    kind = "long tail"
    priors: ClassVar = {"shape": stats.lognorm(1.25, scale=np.exp(2))}
    vectors: ClassVar = {"risk": 30}

    def simulate(self, rng: Generator) -> Data:
        shape, expected = rng.uniform(4, 20), rng.uniform(3, 15, 30)
        return {"expected": expected, "y": rng.poisson(expected * rng.gamma(shape, 1 / shape, 30))}

    def log_likelihood(self, p: Names, d: Names) -> Array:
        return log.negative_binomial(d.y, d.expected, p.shape)

    def given(self, p: Names, d: Names) -> Law:
        return stats.gamma(p.shape + d.y, scale=1 / (p.shape + d.expected))

    def declare(self, d: Names) -> None:
        shape = pm.LogNormal("shape", 2, 1.25)
        pm.Poisson("cases", pm.Gamma("risk", shape, shape, shape=30) * d.expected, observed=d.y)


class MirroredFactor(Wide):
    """Sixty scores times one loading, whose prior alone makes the mirror image light."""

    kind = "far modes"
    priors: ClassVar = {"loading": stats.norm(1, 0.8)}
    vectors: ClassVar = {"score": 60}

    def simulate(self, rng: Generator) -> Data:
        return {"y": rng.normal(0, np.hypot(rng.uniform(0.8, 2), 0.5), 60)}

    def log_likelihood(self, p: Names, d: Names) -> Array:
        return log.normal(d.y, 0, np.hypot(p.loading, 0.5))

    def given(self, p: Names, d: Names) -> Law:
        return scaled_normal(d.y, p.loading, 0.5)

    def declare(self, d: Names) -> None:
        product = pm.Normal("loading", 1, 0.8) * pm.Normal("score", shape=60)
        pm.Normal("answer", product, 0.5, observed=d.y)


class Outliers(Separable):
    """A hundred effects with a narrow Student prior. A far estimate is either noise or real."""

    kind = "modes of single entries"
    vectors: ClassVar = {"effect": 100}

    def simulate(self, rng: Generator) -> Data:
        return {"y": rng.normal(rng.uniform(3, 7, 100) * (rng.random(100) < 0.08))}

    def tabulated(self, d: Names) -> Tabulated:
        return Tabulated(stats.t(3, 0, 0.15), lambda effect: log.normal(d.y, effect, 1))

    def declare(self, d: Names) -> None:
        effect = pm.StudentT("effect", nu=3, sigma=0.15, shape=100)
        pm.Normal("estimate", effect, 1, observed=d.y)


FAMILIES = [
    *(RotatedLogits(), FewRows(), GainsAndSignals(), BetaChances(), CentredWalk()),
    *(WideRidge(), Triplicates(), NearlyPoisson(), MirroredFactor(), Outliers()),
]
