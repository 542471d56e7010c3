"""Customer lifetimes: a BG/NBD likelihood, as a Potential, for 2,000 simulated customers."""

import numpy as np
import pymc as pm
import pytensor.tensor as pt

SOURCE = "Fader, Hardie and Lee (2005); simulated at their estimates for CDNOW"
DIFFICULTY = "moderate"
REAL_DATA = False
REFERENCE = {"ess": 2500}


def model() -> pm.Model:
    rng, n = np.random.default_rng(102), 2000
    age = rng.uniform(27, 39, n)
    rate, drop = rng.gamma(0.243, 1 / 4.414, n), rng.beta(0.793, 2.426, n)
    x, last = np.zeros(n), np.zeros(n)
    for i in range(n):
        t = rng.exponential(1 / rate[i])
        while t < age[i]:
            x[i], last[i] = x[i] + 1, t
            if rng.random() < drop[i]:
                break
            t += rng.exponential(1 / rate[i])

    with pm.Model() as m:
        alpha, r = pm.Weibull("alpha", 2, 10), pm.Weibull("r", 2, 1)
        phi, kappa = pm.Uniform("phi_dropout", 0, 1), pm.Pareto("kappa_dropout", 1, 1)
        a, b = pm.Deterministic("a", phi * kappa), pm.Deterministic("b", (1 - phi) * kappa)
        d1 = pt.gammaln(r + x) - pt.gammaln(r) + pt.gammaln(a + b) + pt.gammaln(b + x)
        d1 = d1 - pt.gammaln(b) - pt.gammaln(a + b + x)
        d2 = r * pt.log(alpha) - (r + x) * pt.log(alpha + last)
        alive = ((alpha + last) / (alpha + age)) ** (r + x)
        gone = pt.switch(x > 0, a / (b + x - 1), 0)
        pm.Potential("likelihood", (d1 + d2 + pt.log(alive + gone)).sum())
    return m
