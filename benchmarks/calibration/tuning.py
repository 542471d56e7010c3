"""The families on which thresholds may be set. held_out.py has the same mix of kinds."""

from types import SimpleNamespace as Names
from typing import ClassVar

import numpy as np
import pymc as pm
from numpy.random import Generator
from scipy import stats
from scipy.special import expit, gammaln

from benchmarks.calibration import densities as log
from benchmarks.calibration.family import Array, Data, Family


class GammaWaits(Family):
    """Eight waiting times, with unknown shape and rate."""

    kind = "skewed"
    priors: ClassVar = {"shape": stats.expon(scale=5), "rate": stats.expon(scale=5)}

    def simulate(self, rng: Generator) -> Data:
        return {"y": rng.gamma(rng.uniform(0.6, 5), rng.uniform(0.3, 3), 8)}

    def log_likelihood(self, p: Names, d: Names) -> Array:
        return p.shape * np.log(p.rate * d.y) - np.log(d.y) - p.rate * d.y - gammaln(p.shape)

    def declare(self, d: Names) -> None:
        pm.Gamma("waits", pm.Exponential("shape", 0.2), pm.Exponential("rate", 0.2), observed=d.y)


class CensoredWeibull(Family):
    """Survival in two arms of eight, followed for a fixed time."""

    kind = "skewed"
    priors: ClassVar = {
        "shape": stats.gamma(2),
        "level": stats.norm(0, 2),
        "effect": stats.norm(0, 1),
    }
    arm, end = np.repeat([0.0, 1.0], 8), 2.0

    def simulate(self, rng: Generator) -> Data:
        scale = np.exp(rng.normal(0.3, 0.4) + rng.normal(0.3, 0.4) * self.arm)
        return {"y": np.minimum(scale * rng.weibull(rng.uniform(0.7, 2.5), 16), self.end)}

    def log_likelihood(self, p: Names, d: Names) -> Array:
        log_hazard = p.shape * (np.log(d.y) - p.level - p.effect * self.arm)
        return (d.y < self.end) * (np.log(p.shape / d.y) + log_hazard) - np.exp(log_hazard)

    def declare(self, d: Names) -> None:
        shape = pm.Gamma("shape", 2, 1)
        scale = pm.math.exp(pm.Normal("level", 0, 2) + pm.Normal("effect", 0, 1) * self.arm)
        pm.Censored("time", pm.Weibull.dist(shape, scale), None, self.end, observed=d.y)


class Prevalence(Family):
    """A search with an imperfect test, and two small studies of that test."""

    kind = "bounded"
    priors: ClassVar = {
        "prevalence": stats.beta(1, 1),
        "sensitivity": stats.beta(4, 1),
        "specificity": stats.beta(10, 1),
    }
    tested = np.array([500, 40, 150])

    def simulate(self, rng: Generator) -> Data:
        share, hit, clear = rng.uniform([0, 0.7, 0.95], [0.1, 0.98, 1])
        return {
            "y": rng.binomial(self.tested, [share * hit + (1 - share) * (1 - clear), hit, clear])
        }

    def log_likelihood(self, p: Names, d: Names) -> Array:
        positive = p.prevalence * p.sensitivity + (1 - p.prevalence) * (1 - p.specificity)
        chances = np.concatenate(np.broadcast_arrays(positive, p.sensitivity, p.specificity), -1)
        return log.binomial(d.y, self.tested, chances)

    def declare(self, d: Names) -> None:
        share = pm.Beta("prevalence", 1, 1)
        hit, clear = pm.Beta("sensitivity", 4, 1), pm.Beta("specificity", 10, 1)
        chances = pm.math.stack([share * hit + (1 - share) * (1 - clear), hit, clear])
        pm.Binomial("results", self.tested, chances, observed=d.y)


class Correlation(Family):
    """The correlation of six standardised pairs."""

    kind = "bounded"
    priors: ClassVar = {"rho": stats.uniform(-1, 2)}

    def simulate(self, rng: Generator) -> Data:
        rho, x = rng.uniform(-0.3, 0.99), rng.normal(size=6)
        return {"x": x, "y": rng.normal(rho * x, np.sqrt(1 - rho**2))}

    def log_likelihood(self, p: Names, d: Names) -> Array:
        return log.normal(d.y, p.rho * d.x, np.sqrt(1 - p.rho**2))

    def declare(self, d: Names) -> None:
        rho = pm.Uniform("rho", -1, 1)
        pm.Normal("second", rho * d.x, pm.math.sqrt(1 - rho**2), observed=d.y)


class StudentReturns(Family):
    """Twenty returns, with unknown centre, scale and degrees of freedom."""

    kind = "heavy tails"
    priors: ClassVar = {
        "mu": stats.norm(0, 10),
        "sigma": stats.halfcauchy(0, 2),
        "nu": stats.gamma(2, scale=10),
    }

    def simulate(self, rng: Generator) -> Data:
        return {"y": rng.normal() + rng.uniform(0.5, 3) * rng.standard_t(rng.uniform(1.5, 8), 20)}

    def log_likelihood(self, p: Names, d: Names) -> Array:
        return log.student(d.y, p.nu, p.mu, p.sigma)

    def declare(self, d: Names) -> None:
        mu, sigma = pm.Normal("mu", 0, 10), pm.HalfCauchy("sigma", 2)
        pm.StudentT("returns", nu=pm.Gamma("nu", 2, 0.1), mu=mu, sigma=sigma, observed=d.y)


class InverseCalibration(Family):
    """An unknown amount, read on an instrument whose slope comes from five standards."""

    kind = "heavy tails"
    priors: ClassVar = {"slope": stats.norm(0, 5), "amount": stats.norm(0, 20)}
    standards = np.array([0.5, 1, 1.5, 2, 2.5, 0, 0])

    def simulate(self, rng: Generator) -> Data:
        amounts = np.where(self.standards, self.standards, rng.uniform(0.5, 4))
        return {"y": rng.normal(rng.uniform(0.6, 2.5) * amounts)}

    def log_likelihood(self, p: Names, d: Names) -> Array:
        return log.normal(d.y, p.slope * np.where(self.standards, self.standards, p.amount), 1)

    def declare(self, d: Names) -> None:
        slope, amount = pm.Normal("slope", 0, 5), pm.Normal("amount", 0, 20)
        amounts = self.standards + (self.standards == 0) * amount
        pm.Normal("reading", slope * amounts, 1, observed=d.y)


class TwoNormals(Family):
    """Two normal groups of known spread, whose labels only the priors tell apart."""

    kind = "mixture"
    priors: ClassVar = {
        "weight": stats.beta(2, 2),
        "low": stats.norm(-1, 2),
        "high": stats.norm(1, 2),
    }

    def simulate(self, rng: Generator) -> Data:
        gap = rng.uniform(1, 5)
        return {"y": rng.normal(np.where(rng.random(20) < rng.uniform(0.2, 0.8), -gap, gap) / 2)}

    def log_likelihood(self, p: Names, d: Names) -> Array:
        return log.mixture(p.weight, log.normal(d.y, p.low, 1), log.normal(d.y, p.high, 1))

    def declare(self, d: Names) -> None:
        weight = pm.Beta("weight", 2, 2)
        means = pm.math.stack([pm.Normal("low", -1, 2), pm.Normal("high", 1, 2)])
        pm.NormalMixture("sizes", pm.math.stack([weight, 1 - weight]), means, 1, observed=d.y)


class CauchyLocation(Family):
    """Three Cauchy readings. A stray one has a light mode of its own."""

    kind = "far modes"
    priors: ClassVar = {"mu": stats.norm(0, 10)}

    def simulate(self, rng: Generator) -> Data:
        return {"y": rng.normal(0, 5) + rng.choice([0.5, 2]) * rng.standard_cauchy(3)}

    def log_likelihood(self, p: Names, d: Names) -> Array:
        return log.student(d.y, 1, p.mu, 0.5)

    def declare(self, d: Names) -> None:
        pm.Cauchy("reading", pm.Normal("mu", 0, 10), 0.5, observed=d.y)


class Ranging(Family):
    """A position from its distances to three beacons nearly in line, which leave a mirror image."""

    kind = "far modes"
    priors: ClassVar = {"east": stats.norm(0, 5), "north": stats.norm(0, 5)}
    across = np.array([-4.0, 0.0, 4.0])

    def simulate(self, rng: Generator) -> Data:
        up, (east, north) = np.array([0, rng.uniform(0.1, 1.2), 0]), rng.uniform([-3, 1], [3, 6])
        return {"up": up, "y": rng.normal(np.hypot(east - self.across, north - up), 0.3)}

    def log_likelihood(self, p: Names, d: Names) -> Array:
        return log.normal(d.y, np.hypot(p.east - self.across, p.north - d.up), 0.3)

    def declare(self, d: Names) -> None:
        east, north = pm.Normal("east", 0, 5), pm.Normal("north", 0, 5)
        distance = pm.math.sqrt((east - self.across) ** 2 + (north - d.up) ** 2)
        pm.Normal("range", distance, 0.3, observed=d.y)


class Contamination(Family):
    """A few shifted readings among standard ones. At a weight of zero the shift is free."""

    kind = "plateau"
    priors: ClassVar = {"weight": stats.beta(1, 6), "shift": stats.norm(0, 5)}

    def simulate(self, rng: Generator) -> Data:
        return {"y": rng.normal(rng.normal(0, 3) * (rng.random(25) < rng.uniform(0.05, 0.4)))}

    def log_likelihood(self, p: Names, d: Names) -> Array:
        return log.mixture(p.weight, log.normal(d.y, p.shift, 1), log.normal(d.y, 0, 1))

    def declare(self, d: Names) -> None:
        weight, means = pm.Beta("weight", 1, 6), pm.math.stack([pm.Normal("shift", 0, 5), 0.0])
        pm.NormalMixture("reading", pm.math.stack([weight, 1 - weight]), means, 1, observed=d.y)


class Overdispersion(Family):
    """Beta-binomial litters. The likelihood is level once the concentration is large."""

    kind = "plateau"
    priors: ClassVar = {"mean": stats.beta(1, 1), "log_kappa": stats.norm(2, 4)}
    size = 12

    def simulate(self, rng: Generator) -> Data:
        mean, kappa = rng.uniform(0.1, 0.6), np.exp(rng.uniform(0.5, 4))
        return {"y": rng.binomial(self.size, rng.beta(mean * kappa, (1 - mean) * kappa, 15))}

    def log_likelihood(self, p: Names, d: Names) -> Array:
        kappa, size = np.exp(p.log_kappa), np.array([self.size])
        ways = log.choose(size, d.y) - log.rising(kappa, size)
        return ways + log.rising(p.mean * kappa, d.y) + log.rising((1 - p.mean) * kappa, size - d.y)

    def declare(self, d: Names) -> None:
        mean, kappa = pm.Beta("mean", 1, 1), pm.math.exp(pm.Normal("log_kappa", 2, 4))
        alpha, beta = mean * kappa, (1 - mean) * kappa
        pm.BetaBinomial("affected", n=self.size, alpha=alpha, beta=beta, observed=d.y)


class LaplaceErrors(Family):
    """Nine readings with double exponential errors, and so a kink at each."""

    kind = "kinks"
    priors: ClassVar = {"mu": stats.norm(0, 10), "scale": stats.halfnorm(0, 5)}

    def simulate(self, rng: Generator) -> Data:
        return {"y": rng.laplace(rng.normal(0, 3), rng.uniform(0.3, 3), 9)}

    def log_likelihood(self, p: Names, d: Names) -> Array:
        return -np.abs(d.y - p.mu) / p.scale - np.log(2 * p.scale)

    def declare(self, d: Names) -> None:
        pm.Laplace("reading", pm.Normal("mu", 0, 10), pm.HalfNormal("scale", 5), observed=d.y)


class BrokenStick(Family):
    """A level that starts to climb at an unknown knot."""

    kind = "kinks"
    priors: ClassVar = {
        "knot": stats.uniform(0, 10),
        "level": stats.norm(0, 3),
        "slope": stats.norm(0, 2),
    }
    x = np.linspace(0, 10, 16)

    def simulate(self, rng: Generator) -> Data:
        climb = rng.uniform(0.2, 1) * np.maximum(self.x - rng.uniform(2, 8), 0)
        return {"y": rng.normal(rng.normal() + climb, 0.5)}

    def log_likelihood(self, p: Names, d: Names) -> Array:
        return log.normal(d.y - p.level, p.slope * np.maximum(self.x - p.knot, 0), 0.5)

    def declare(self, d: Names) -> None:
        beyond = pm.math.maximum(self.x - pm.Uniform("knot", 0, 10), 0)
        mean = pm.Normal("level", 0, 3) + pm.Normal("slope", 0, 2) * beyond
        pm.Normal("response", mean, 0.5, observed=d.y)


class SmallLogistic(Family):
    """Twelve binary outcomes, which the predictor often separates."""

    kind = "few data"
    priors: ClassVar = {"intercept": stats.t(7, 0, 5), "slope": stats.t(7, 0, 2.5)}

    def simulate(self, rng: Generator) -> Data:
        x = rng.normal(size=12)
        return {"x": x, "y": rng.binomial(1, expit(rng.normal() + rng.uniform(0, 4) * x))}

    def log_likelihood(self, p: Names, d: Names) -> Array:
        return log.binomial_logit(d.y, 1, p.intercept + p.slope * d.x)

    def declare(self, d: Names) -> None:
        intercept = pm.StudentT("intercept", nu=7, sigma=5)
        slope = pm.StudentT("slope", nu=7, sigma=2.5)
        pm.Bernoulli("outcome", logit_p=intercept + slope * d.x, observed=d.y)


class MetaAnalysis(Family):
    """Five studies with known standard errors, whose own effects are integrated out."""

    kind = "few data"
    priors: ClassVar = {"mu": stats.norm(0, 2), "tau": stats.halfcauchy(0, 0.5)}

    def simulate(self, rng: Generator) -> Data:
        se = rng.uniform(0.1, 0.5, 5)
        return {"se": se, "y": rng.normal(rng.normal(0, 0.5), np.hypot(se, rng.uniform(0, 0.6)))}

    def log_likelihood(self, p: Names, d: Names) -> Array:
        return log.normal(d.y, p.mu, np.hypot(d.se, p.tau))

    def declare(self, d: Names) -> None:
        mu, tau = pm.Normal("mu", 0, 2), pm.HalfCauchy("tau", 0.5)
        pm.Normal("effect", mu, pm.math.sqrt(d.se**2 + tau**2), observed=d.y)


FAMILIES = [
    *(GammaWaits(), CensoredWeibull(), Prevalence(), Correlation()),
    *(StudentReturns(), InverseCalibration(), TwoNormals(), CauchyLocation(), Ranging()),
    *(Contamination(), Overdispersion(), LaplaceErrors(), BrokenStick()),
    *(SmallLogistic(), MetaAnalysis()),
]
