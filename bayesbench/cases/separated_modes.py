"""Two separated modes in the plane, of which the taller holds less of the mass.

theta ~ N(0, sd 5) on each axis, and the likelihood is a mixture of two Gaussian bumps with
unequal weights and widths. Either mode alone looks perfectly Gaussian, and NUTS cannot cross
between them, so the gold standard is sequential Monte Carlo.
"""

import numpy as np
import pymc as pm
from scipy import stats
from scipy.special import logsumexp, softmax

from bayesbench.cases.common.exact import Exact, Marginal, exact_answer, moments, quantiles

SOURCE = "Constructed"
DIFFICULTY = "hard"
REAL_DATA = False
REFERENCE = {"sampler": "smc"}

PRIOR_SD = 5.0
WEIGHTS = np.array([0.7, 0.3])
CENTRES = np.array([[-4.0, -2.0], [4.0, 3.0]])
WIDTHS = np.array([[1.0, 0.8], [0.4, 0.5]])


def model() -> pm.Model:
    with pm.Model() as modes:
        theta = pm.Normal("theta", 0.0, PRIOR_SD, shape=2)
        bumps = pm.logp(pm.Normal.dist(CENTRES, WIDTHS), theta).sum(axis=1) + np.log(WEIGHTS)
        pm.Potential("likelihood", pm.math.logaddexp(bumps[0], bumps[1]))
    return modes


def exact() -> Exact:
    overlap = stats.norm.logpdf(CENTRES, 0, np.hypot(PRIOR_SD, WIDTHS)).sum(axis=1)
    log_masses = np.log(WEIGHTS) + overlap
    shares = softmax(log_masses)
    variances = 1 / (PRIOR_SD**-2 + WIDTHS**-2)
    means = variances * CENTRES / WIDTHS**2

    def marginal(axis: int) -> Marginal:
        parts = stats.norm(means[:, axis], np.sqrt(variances[:, axis]))
        levels = quantiles(lambda x: shares @ parts.cdf(x), -20, 20)
        return moments(shares, parts.mean(), parts.var()) | levels

    return exact_answer(logsumexp(log_masses), {f"theta[{i}]": marginal(i) for i in range(2)})
