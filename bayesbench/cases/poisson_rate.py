"""A conjugate Poisson rate from ten simulated counts: the example of R's aghq package.

counts ~ Poisson(rate), with rate ~ Exponential(1). The posterior is Gamma(49, rate 11), slightly
skewed on the log scale. Published quadrature results make it a check on the methods themselves.
"""

import numpy as np
import pymc as pm
from scipy import stats

from bayesbench.cases.common.exact import Exact, exact_answer, of_distribution

SOURCE = "Stringer (2021), the aghq package"
DIFFICULTY = "easy"
REAL_DATA = False


COUNTS = np.array([2, 6, 6, 5, 3, 5, 7, 5, 4, 5])


def model() -> pm.Model:
    with pm.Model() as poisson:
        rate = pm.Exponential("rate", 1.0)
        pm.Deterministic("log_rate", pm.math.log(rate))
        pm.Poisson("counts", rate, observed=COUNTS)
    return poisson


def exact() -> Exact:
    total, size = COUNTS.sum(), len(COUNTS)
    # The total is negative binomial, and given it the counts are multinomial.
    log_evidence = stats.nbinom.logpmf(total, 1, 1 / (1 + size)) + stats.multinomial.logpmf(
        COUNTS, total, np.full(size, 1 / size)
    )
    return exact_answer(
        log_evidence,
        {
            "rate": of_distribution(stats.gamma(1 + total, scale=1 / (1 + size))),
            "log_rate": of_distribution(stats.loggamma(1 + total, loc=-np.log(1 + size))),
        },
    )
