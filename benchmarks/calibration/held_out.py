"""The families on which no threshold may be set. tuning.py has the same mix of kinds."""

from types import SimpleNamespace as Names
from typing import ClassVar

import numpy as np
import pymc as pm
from numpy.random import Generator
from scipy import stats
from scipy.special import gammaln, log_ndtr

from benchmarks.calibration import densities as log
from benchmarks.calibration.family import Array, Data, Family


class DetectionLimit(Family):
    """Ten log concentrations, of which those below the limit are censored."""

    kind = "skewed"
    priors: ClassVar = {"mu": stats.norm(0, 3), "sigma": stats.halfnorm(0, 2)}

    def simulate(self, rng: Generator) -> Data:
        return {"y": np.maximum(rng.normal(rng.uniform(-0.5, 1), rng.uniform(0.5, 1.5), 10), 0)}

    def log_likelihood(self, p: Names, d: Names) -> Array:
        return np.where(d.y > 0, log.normal(d.y, p.mu, p.sigma), log_ndtr(-p.mu / p.sigma))

    def declare(self, d: Names) -> None:
        uncensored = pm.Normal.dist(pm.Normal("mu", 0, 3), pm.HalfNormal("sigma", 2))
        pm.Censored("concentration", uncensored, 0, None, observed=d.y)


class ClumpedCounts(Family):
    """A negative binomial regression on 15 plots."""

    kind = "skewed"
    priors: ClassVar = {
        "level": stats.norm(0, 3),
        "slope": stats.norm(0, 1),
        "alpha": stats.expon(scale=5),
    }

    def simulate(self, rng: Generator) -> Data:
        x, alpha = rng.normal(size=15), rng.uniform(0.5, 5)
        mean = np.exp(rng.uniform(0, 2) + rng.normal(0, 0.5) * x)
        return {"x": x, "y": rng.negative_binomial(alpha, alpha / (alpha + mean))}

    def log_likelihood(self, p: Names, d: Names) -> Array:
        log_mean = p.level + p.slope * d.x
        ways = gammaln(d.y + p.alpha) - gammaln(p.alpha) - gammaln(d.y + 1)
        total = (p.alpha + d.y) * np.log(p.alpha + np.exp(log_mean))
        return ways + p.alpha * np.log(p.alpha) + d.y * log_mean - total

    def declare(self, d: Names) -> None:
        mean = pm.math.exp(pm.Normal("level", 0, 3) + pm.Normal("slope", 0, 1) * d.x)
        pm.NegativeBinomial("count", mu=mean, alpha=pm.Exponential("alpha", 0.2), observed=d.y)


class Occupancy(Family):
    """Detections of a species in four visits to each of 20 sites, some of which it is not at."""

    kind = "bounded"
    priors: ClassVar = {"occupied": stats.beta(1, 1), "detected": stats.beta(1, 1)}

    def simulate(self, rng: Generator) -> Data:
        present = rng.random(20) < rng.uniform(0.3, 0.95)
        return {"y": present * rng.binomial(4, rng.uniform(0.1, 0.6), 20)}

    def log_likelihood(self, p: Names, d: Names) -> Array:
        return log.mixture(p.occupied, log.binomial(d.y, 4, p.detected), np.log(1.0 * (d.y == 0)))

    def declare(self, d: Names) -> None:
        occupied, detected = pm.Beta("occupied", 1, 1), pm.Beta("detected", 1, 1)
        pm.ZeroInflatedBinomial("detections", psi=occupied, n=4, p=detected, observed=d.y)


class WeakSignal(Family):
    """Counts on and off a source, whose signal may well be zero."""

    kind = "bounded"
    priors: ClassVar = {"signal": stats.uniform(0, 50), "background": stats.gamma(1.5, scale=10)}
    on, exposure = np.array([1.0, 0.0]), np.array([1.0, 3.0])

    def simulate(self, rng: Generator) -> Data:
        rate = rng.uniform(0, 8) * self.on + rng.uniform(0.5, 12)
        return {"y": rng.poisson(self.exposure * rate)}

    def log_likelihood(self, p: Names, d: Names) -> Array:
        return log.poisson(d.y, self.exposure * (p.signal * self.on + p.background))

    def declare(self, d: Names) -> None:
        rate = pm.Uniform("signal", 0, 50) * self.on + pm.Gamma("background", 1.5, 0.1)
        pm.Poisson("events", self.exposure * rate, observed=d.y)


class RobustLine(Family):
    """A line through eight points with Student errors."""

    kind = "heavy tails"
    priors: ClassVar = {
        "level": stats.norm(0, 10),
        "slope": stats.norm(0, 10),
        "sigma": stats.halfcauchy(0, 1),
    }

    def simulate(self, rng: Generator) -> Data:
        x, noise = rng.normal(size=8), rng.uniform(0.3, 2) * rng.standard_t(2, 8)
        return {"x": x, "y": rng.normal() + rng.normal() * x + noise}

    def log_likelihood(self, p: Names, d: Names) -> Array:
        return log.student(d.y, 3, p.level + p.slope * d.x, p.sigma)

    def declare(self, d: Names) -> None:
        line = pm.Normal("level", 0, 10) + pm.Normal("slope", 0, 10) * d.x
        pm.StudentT("response", nu=3, mu=line, sigma=pm.HalfCauchy("sigma", 1), observed=d.y)


class LargeClaims(Family):
    """Twelve Lomax claims, with log-normal priors on the tail's index and on the scale."""

    kind = "heavy tails"
    priors: ClassVar = {"index": stats.lognorm(0.75, scale=np.e), "scale": stats.lognorm(1)}

    def simulate(self, rng: Generator) -> Data:
        return {"y": rng.uniform(0.5, 4) * rng.pareto(rng.uniform(1, 4), 12)}

    def log_likelihood(self, p: Names, d: Names) -> Array:
        return np.log(p.index / p.scale) - (p.index + 1) * np.log1p(d.y / p.scale)

    def declare(self, d: Names) -> None:
        index, scale = pm.LogNormal("index", 1, 0.75), pm.LogNormal("scale", 0, 1)
        terms = pm.math.log(index / scale) - (index + 1) * pm.math.log1p(d.y / scale)
        pm.Potential("claims", terms.sum())


class TwoRates(Family):
    """Counts from light and heavy users, whose labels only the priors tell apart."""

    kind = "mixture"
    priors: ClassVar = {
        "weight": stats.beta(2, 2),
        "light": stats.gamma(2),
        "heavy": stats.gamma(3, scale=2.5),
    }

    def simulate(self, rng: Generator) -> Data:
        light = rng.random(20) < rng.uniform(0.2, 0.8)
        return {"y": rng.poisson(np.where(light, rng.uniform(0.5, 3), rng.uniform(4, 10)))}

    def log_likelihood(self, p: Names, d: Names) -> Array:
        return log.mixture(p.weight, log.poisson(d.y, p.light), log.poisson(d.y, p.heavy))

    def declare(self, d: Names) -> None:
        weight = pm.Beta("weight", 2, 2)
        rates = pm.math.stack([pm.Gamma("light", 2, 1), pm.Gamma("heavy", 3, 0.4)])
        weights = pm.math.stack([weight, 1 - weight])
        pm.Mixture("visits", weights, pm.Poisson.dist(rates), observed=d.y)


class PriorConflict(Family):
    """A Student prior from earlier trials, and a new estimate that may lie far from it."""

    kind = "far modes"
    priors: ClassVar = {"effect": stats.t(4, 0, 0.3)}

    def simulate(self, rng: Generator) -> Data:
        return {"y": rng.uniform(0, 8, 1), "se": rng.uniform(0.7, 1.5, 1)}

    def log_likelihood(self, p: Names, d: Names) -> Array:
        return log.normal(d.y, p.effect, d.se)

    def declare(self, d: Names) -> None:
        pm.Normal("estimate", pm.StudentT("effect", nu=4, sigma=0.3), d.se, observed=d.y)


class Periodicity(Family):
    """A sinusoid seen at 14 uneven times, whose frequency has aliases."""

    kind = "far modes"
    priors: ClassVar = {"frequency": stats.uniform(0.5, 3.5), "amplitude": stats.halfnorm(0, 2)}

    def simulate(self, rng: Generator) -> Data:
        t = rng.uniform(0, 10, 14)
        return {"t": t, "y": rng.normal(rng.uniform(0.6, 2) * np.sin(rng.uniform(1, 3.5) * t), 0.6)}

    def log_likelihood(self, p: Names, d: Names) -> Array:
        return log.normal(d.y, p.amplitude * np.sin(p.frequency * d.t), 0.6)

    def declare(self, d: Names) -> None:
        wave = pm.math.sin(pm.Uniform("frequency", 0.5, 4) * d.t)
        pm.Normal("brightness", pm.HalfNormal("amplitude", 2) * wave, 0.6, observed=d.y)


class Emax(Family):
    """Mean responses at six doses. Where the drug does little, its ED50 is free."""

    kind = "plateau"
    priors: ClassVar = {
        "placebo": stats.norm(0, 5),
        "emax": stats.norm(0, 5),
        "log_ed50": stats.norm(2, 2),
    }
    dose = np.array([0, 2.5, 5, 10, 20, 40])

    def simulate(self, rng: Generator) -> Data:
        share = self.dose / (self.dose + np.exp(rng.uniform(0, 3.5)))
        return {"y": rng.normal(rng.normal() + rng.uniform(1, 5) * share, 0.5)}

    def log_likelihood(self, p: Names, d: Names) -> Array:
        share = self.dose / (self.dose + np.exp(p.log_ed50))
        return log.normal(d.y - p.placebo, p.emax * share, 0.5)

    def declare(self, d: Names) -> None:
        share = self.dose / (self.dose + pm.math.exp(pm.Normal("log_ed50", 2, 2)))
        mean = pm.Normal("placebo", 0, 5) + pm.Normal("emax", 0, 5) * share
        pm.Normal("response", mean, 0.5, observed=d.y)


class Saturation(Family):
    """A rise to a ceiling. The likelihood is level once the rise is over by the first reading."""

    kind = "plateau"
    priors: ClassVar = {"ceiling": stats.halfnorm(0, 20), "log_rate": stats.norm(0, 2)}
    days = np.array([1.0, 2, 3, 4, 5, 7])

    def simulate(self, rng: Generator) -> Data:
        rise = -np.expm1(-np.exp(rng.uniform(-1.5, 0.7)) * self.days)
        return {"y": rng.normal(rng.uniform(8, 20) * rise, 1.5)}

    def log_likelihood(self, p: Names, d: Names) -> Array:
        return log.normal(d.y, -p.ceiling * np.expm1(-np.exp(p.log_rate) * self.days), 1.5)

    def declare(self, d: Names) -> None:
        rise = 1 - pm.math.exp(-pm.math.exp(pm.Normal("log_rate", 0, 2)) * self.days)
        pm.Normal("demand", pm.HalfNormal("ceiling", 20) * rise, 1.5, observed=d.y)


class Lasso(Family):
    """Two correlated predictors under Laplace priors, whose peak often lies on a kink."""

    kind = "kinks"
    priors: ClassVar = {"first": stats.laplace(0, 0.3), "second": stats.laplace(0, 0.3)}

    def simulate(self, rng: Generator) -> Data:
        u = rng.normal(size=12)
        v = rng.normal(0.8 * u, 0.6)
        return {"u": u, "v": v, "y": rng.normal(rng.uniform(0, 1.5) * u)}

    def log_likelihood(self, p: Names, d: Names) -> Array:
        return log.normal(d.y, p.first * d.u + p.second * d.v, 1)

    def declare(self, d: Names) -> None:
        mean = pm.Laplace("first", 0, 0.3) * d.u + pm.Laplace("second", 0, 0.3) * d.v
        pm.Normal("response", mean, 1, observed=d.y)


class QuantileLine(Family):
    """A regression of the upper quartile on 15 points, by the asymmetric Laplace likelihood."""

    kind = "kinks"
    priors: ClassVar = {
        "level": stats.norm(0, 5),
        "slope": stats.norm(0, 5),
        "rate": stats.gamma(2),
    }
    kappa = np.sqrt(3)

    def simulate(self, rng: Generator) -> Data:
        x = rng.uniform(-1.5, 1.5, 15)
        return {"x": x, "y": rng.normal(rng.normal() + rng.normal() * x, 1 + 0.4 * x)}

    def log_likelihood(self, p: Names, d: Names) -> Array:
        residual = d.y - p.level - p.slope * d.x
        loss = np.maximum(residual * self.kappa, -residual / self.kappa)
        return np.log(p.rate / (self.kappa + 1 / self.kappa)) - p.rate * loss

    def declare(self, d: Names) -> None:
        line = pm.Normal("level", 0, 5) + pm.Normal("slope", 0, 5) * d.x
        rate = pm.Gamma("rate", 2, 1)
        pm.AsymmetricLaplace("response", kappa=self.kappa, mu=line, b=rate, observed=d.y)


class FourReadings(Family):
    """The mean and sd of four normal readings, under vague priors."""

    kind = "few data"
    priors: ClassVar = {"mu": stats.norm(0, 100), "sigma": stats.halfnorm(0, 10)}

    def simulate(self, rng: Generator) -> Data:
        return {"y": rng.normal(rng.normal(20, 20), rng.uniform(0.5, 6), 4)}

    def log_likelihood(self, p: Names, d: Names) -> Array:
        return log.normal(d.y, p.mu, p.sigma)

    def declare(self, d: Names) -> None:
        pm.Normal("reading", pm.Normal("mu", 0, 100), pm.HalfNormal("sigma", 10), observed=d.y)


class RareHarm(Family):
    """A rare side effect in two arms of 100, with often none in one of them."""

    kind = "few data"
    priors: ClassVar = {"baseline": stats.norm(0, 10), "log_odds_ratio": stats.norm(0, 2.5)}
    arm = np.array([0.0, 1.0])

    def simulate(self, rng: Generator) -> Data:
        return {"y": rng.binomial(100, rng.uniform(0.002, [0.03, 0.06]))}

    def log_likelihood(self, p: Names, d: Names) -> Array:
        return log.binomial_logit(d.y, 100, p.baseline + p.log_odds_ratio * self.arm)

    def declare(self, d: Names) -> None:
        logit = pm.Normal("baseline", 0, 10) + pm.Normal("log_odds_ratio", 0, 2.5) * self.arm
        pm.Binomial("harmed", 100, logit_p=logit, observed=d.y)


FAMILIES = [
    *(DetectionLimit(), ClumpedCounts(), Occupancy(), WeakSignal()),
    *(RobustLine(), LargeClaims(), TwoRates(), PriorConflict(), Periodicity()),
    *(Emax(), Saturation(), Lasso(), QuantileLine()),
    *(FourReadings(), RareHarm()),
]
