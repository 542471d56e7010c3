"""The wide families on which thresholds may be set. wide_held_out.py has the same kinds."""

from types import SimpleNamespace as Names
from typing import Any, ClassVar

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from numpy.random import Generator
from scipy import stats

from benchmarks.calibration import densities as log
from benchmarks.calibration.family import Array, Data
from benchmarks.calibration.laws import Either, Law, Pairs, Tabulated
from benchmarks.calibration.wide import Rotated, Separable, Wide, scaled_normal


class RotatedGammas(Rotated):
    """The logs of 50 gamma variables with shapes from 0.7 to 5, mixed."""

    kind = "skewed"
    vectors: ClassVar = {"x": 50}

    def simulate(self, rng: Generator) -> Data:
        return {"mix": self.mix(rng, 10), "shapes": rng.uniform(0.7, 5, 50)}

    def factors(self, d: Names) -> Law:
        return stats.loggamma(d.shapes)

    def log_factors(self, u: Any, d: Names) -> Any:
        return d.shapes * u - pt.exp(u) - pt.gammaln(d.shapes)


class RotatedStudents(Rotated):
    """Thirty Student variables with 4.5 to 10 degrees of freedom, mixed."""

    kind = "heavy tails"
    vectors: ClassVar = {"x": 30}

    def simulate(self, rng: Generator) -> Data:
        return {"mix": self.mix(rng, 10), "nu": rng.uniform(4.5, 10, 30), "at": rng.normal(size=30)}

    def factors(self, d: Names) -> Law:
        return stats.t(d.nu, d.at)

    def log_factors(self, u: Any, d: Names) -> Any:
        return pm.logp(pm.StudentT.dist(nu=d.nu, mu=d.at, sigma=1), u)


class RotatedBananas(Rotated):
    """Ten parabolic ridges, mixed. Each is symmetric, so that its two members are uncorrelated."""

    kind = "bananas"
    vectors: ClassVar = {"x": 20}

    def simulate(self, rng: Generator) -> Data:
        return {"mix": self.mix(rng, 3), "curve": rng.uniform(0.1, 0.6) * rng.uniform(-1, 1, 10)}

    def factors(self, d: Names) -> Law:
        along = Tabulated(stats.norm(), lambda u: 0 * u * d.curve)
        return Pairs(along, lambda u: stats.norm(d.curve * u**2, 0.5))

    def log_factors(self, u: Any, d: Names) -> Any:
        across = pm.Normal.dist(d.curve * u[:10] ** 2, 0.5)
        return pm.logp(pm.Normal.dist(), u[:10]) + pm.logp(across, u[10:])


class GammaRates(Wide):
    """Poisson counts in 60 areas, whose gamma rates have an unknown mean and shape."""

    kind = "conjugate hierarchy"
    priors: ClassVar = {"shape": stats.gamma(2), "mean": stats.lognorm(1)}
    vectors: ClassVar = {"rate": 60}

    def simulate(self, rng: Generator) -> Data:
        shape, exposure = rng.uniform(0.7, 3), rng.lognormal(0.7, 0.7, 60)
        return {"exposure": exposure, "y": rng.poisson(exposure * rng.gamma(shape, 1 / shape, 60))}

    def log_likelihood(self, p: Names, d: Names) -> Array:
        return log.negative_binomial(d.y, p.mean * d.exposure, p.shape)

    def given(self, p: Names, d: Names) -> Law:
        return stats.gamma(p.shape + d.y, scale=1 / (p.shape / p.mean + d.exposure))

    def declare(self, d: Names) -> None:
        shape, mean = pm.Gamma("shape", 2, 1), pm.LogNormal("mean", 0, 1)
        rate = pm.Gamma("rate", shape, shape / mean, shape=60)
        pm.Poisson("cases", rate * d.exposure, observed=d.y)


class CentredSchools(Wide):
    """Twenty centred effects, whose spread may well be zero."""

    kind = "centred funnel"
    priors: ClassVar = {"tau": stats.halfnorm(0, 2)}
    vectors: ClassVar = {"effect": 20}

    def simulate(self, rng: Generator) -> Data:
        se = rng.uniform(0.7, 1.5, 20)
        return {"se": se, "y": rng.normal(0, np.hypot(se, rng.uniform(0, 2)))}

    def log_likelihood(self, p: Names, d: Names) -> Array:
        return log.normal(d.y, 0, np.hypot(d.se, p.tau))

    def given(self, p: Names, d: Names) -> Law:
        return scaled_normal(d.y, 1, d.se, p.tau)

    def declare(self, d: Names) -> None:
        effect = pm.Normal("effect", 0, pm.HalfNormal("tau", 2), shape=20)
        pm.Normal("estimate", effect, d.se, observed=d.y)


class UnevenGroups(Wide):
    """Non-centred effects of 150 groups, of which the data pin some and leave others free."""

    kind = "non-centred funnel"
    priors: ClassVar = {"tau": stats.halfcauchy(0, 1)}
    vectors: ClassVar = {"z": 150}

    def simulate(self, rng: Generator) -> Data:
        se = rng.lognormal(0, 1.2, 150)
        return {"se": se, "y": rng.normal(0, np.hypot(se, rng.lognormal(-1.2, 1)))}

    def log_likelihood(self, p: Names, d: Names) -> Array:
        return log.normal(d.y, 0, np.hypot(d.se, p.tau))

    def given(self, p: Names, d: Names) -> Law:
        return scaled_normal(d.y, p.tau, d.se)

    def declare(self, d: Names) -> None:
        effect = pm.HalfCauchy("tau", 1) * pm.Normal("z", shape=150)
        pm.Normal("estimate", effect, d.se, observed=d.y)


class SparseMeans(Separable):
    """Fifty means, a few of them large, each non-centred with a log-normal scale of its own."""

    kind = "scale mixture"
    vectors: ClassVar = {"scale": 50, "z": 50}

    def simulate(self, rng: Generator) -> Data:
        return {"y": rng.normal(rng.normal(0, 4, 50) * (rng.random(50) < 0.15))}

    def tabulated(self, d: Names) -> Tabulated:
        prior = stats.lognorm(0.8, scale=0.5)
        return Tabulated(prior, lambda scale: log.normal(d.y, 0, np.hypot(1, scale)))

    def given(self, p: Names, d: Names) -> Law:
        return Pairs(self.tabulated(d), lambda scale: scaled_normal(d.y, scale, 1))

    def declare(self, d: Names) -> None:
        scale = pm.LogNormal("scale", np.log(0.5), 0.8, shape=50)
        pm.Normal("reading", scale * pm.Normal("z", shape=50), 1, observed=d.y)


class VaguePrecision(Wide):
    """Twenty effects with a vague gamma prior on their precision, whose sd rests on a plateau."""

    kind = "long tail"
    priors: ClassVar = {"precision": stats.gamma(0.1, scale=1000)}
    vectors: ClassVar = {"z": 20}

    def simulate(self, rng: Generator) -> Data:
        se = rng.uniform(0.2, 0.5, 20)
        return {"se": se, "y": rng.normal(0, np.hypot(se, rng.uniform(0.2, 0.45)))}

    def log_likelihood(self, p: Names, d: Names) -> Array:
        return log.normal(d.y, 0, np.hypot(d.se, p.precision**-0.5))

    def given(self, p: Names, d: Names) -> Law:
        return scaled_normal(d.y, p.precision**-0.5, d.se)

    def declare(self, d: Names) -> None:
        effect = pm.Normal("z", shape=20) / pt.sqrt(pm.Gamma("precision", 0.1, 0.001))
        pm.Normal("estimate", effect, d.se, observed=d.y)


class ReversedLeads(Wide):
    """Twenty channels, read through leads that are reversed with a chance of 0.3% to 10%."""

    kind = "far modes"
    vectors: ClassVar = {"signal": 20}

    def simulate(self, rng: Generator) -> Data:
        return {"y": rng.normal(0, 3, 20), "chance": np.array(10 ** rng.uniform(-2.5, -1))}

    def log_likelihood(self, p: Names, d: Names) -> Array:
        return log.normal(d.y, 0, np.hypot(3, 1))

    def given(self, p: Names, d: Names) -> Law:
        return Either(d.chance, scaled_normal(d.y, -1, 1, 3), scaled_normal(d.y, 1, 1, 3))

    def declare(self, d: Names) -> None:
        signal = pm.Normal("signal", 0, 3, shape=20)
        reverse, direct = (pm.logp(pm.Normal.dist(s * signal), d.y).sum() for s in (-1, 1))
        either = pt.logaddexp(pt.log(d.chance) + reverse, pt.log1p(-d.chance) + direct)
        pm.Potential("readings", either)


class SquaredReadings(Separable):
    """Forty values seen through their squares. Each has a light mode of the other sign."""

    kind = "modes of single entries"
    vectors: ClassVar = {"x": 40}

    def simulate(self, rng: Generator) -> Data:
        return {"y": rng.normal(rng.normal(1.5, rng.uniform(0.3, 1), 40) ** 2, 0.5)}

    def tabulated(self, d: Names) -> Tabulated:
        return Tabulated(stats.norm(1.5, 1), lambda x: log.normal(d.y, x**2, 0.5))

    def declare(self, d: Names) -> None:
        pm.Normal("reading", pm.Normal("x", 1.5, 1, shape=40) ** 2, 0.5, observed=d.y)


FAMILIES = [
    *(RotatedGammas(), RotatedStudents(), RotatedBananas(), GammaRates(), CentredSchools()),
    *(UnevenGroups(), SparseMeans(), VaguePrecision(), ReversedLeads(), SquaredReadings()),
]
