"""Random-intercept models with thousands of groups, and their posteriors by plain sums.

The groups share one design, so a group's likelihood depends on its total count alone. The sums
then run over a few totals, on fixed grids that owe nothing to the package.
"""

import numpy as np
import pymc as pm
from scipy import special, stats

ROWS = 5
LATENT = np.linspace(-8, 8, 321)


def simulate(family, groups):
    rng = np.random.default_rng(4)
    eta = np.repeat(-0.4 + 0.9 * rng.normal(size=groups), ROWS)
    return rng.binomial(1, special.expit(eta)) if family == "logistic" else rng.poisson(np.exp(eta))


def model(family, y):
    """The logistic model is non-centred, and the Poisson model centred."""
    groups = len(y) // ROWS
    group = np.repeat(np.arange(groups), ROWS)
    with pm.Model() as grouped:
        mu, sigma = pm.Normal("mu", 0.0, 2.0), pm.HalfNormal("sigma", 2.0)
        if family == "logistic":
            level = pm.Deterministic("level", mu + sigma * pm.Normal("z", shape=groups))
            pm.Bernoulli("y", logit_p=level[group], observed=y)
        else:
            level = pm.Normal("level", mu, sigma, shape=groups)
            pm.Poisson("y", pm.math.exp(level[group]), observed=y)
    return grouped


def truth(family, y):
    """Means and sds of mu, sigma and each group's level, and the log evidence."""
    totals, kind, counts = np.unique(
        y.reshape(-1, ROWS).sum(axis=1), return_inverse=True, return_counts=True
    )
    mus, sigmas = np.linspace(-0.7, -0.1, 41), np.linspace(0.6, 1.2, 41)
    mu, sigma = (axis.ravel() for axis in np.meshgrid(mus, sigmas))
    level = mu[:, None] + sigma[:, None] * LATENT
    cumulant = np.logaddexp(0, level) if family == "logistic" else np.exp(level)
    logs = totals[:, None, None] * level - ROWS * cumulant + stats.norm.logpdf(LATENT)
    marginal = special.logsumexp(logs, axis=2)
    joint = counts @ (marginal + np.log(LATENT[1] - LATENT[0])) - special.gammaln(y + 1).sum()
    joint += stats.norm.logpdf(mu, 0, 2) + stats.halfnorm.logpdf(sigma, scale=2)
    weights, inner = special.softmax(joint), np.exp(logs - marginal[..., None])

    def moment(power):
        levels = (inner * level**power).sum(axis=2) @ weights
        return np.concatenate([[weights @ mu**power, weights @ sigma**power], levels[kind]])

    log_evidence = special.logsumexp(joint) + np.log((mus[1] - mus[0]) * (sigmas[1] - sigmas[0]))
    return moment(1), np.sqrt(moment(2) - moment(1) ** 2), log_evidence
