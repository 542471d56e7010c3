"""The stated noise of a quantile, against the asymptotic standard error of a sample quantile."""

import numpy as np
import pytest
from scipy import stats

from bayesbench.verdict.quantiles import coupled_error

COUNT = 40_000
# sqrt(p (1 - p) / n) over the density at the quantile.
STANDARD_ERROR = np.sqrt(0.05 * 0.95 / COUNT) / stats.norm.pdf(stats.norm.ppf(0.05))


def test_draws_that_rise_with_their_companions_have_no_noise():
    companions = np.random.default_rng(0).standard_normal((3, COUNT))
    assert (coupled_error(np.exp(companions), companions) == 0).all()


def test_unrelated_companions_leave_two_standard_errors_of_a_sample_quantile():
    draws, companions = np.random.default_rng(0).standard_normal((2, 3, COUNT))
    assert coupled_error(3 * draws, companions) == pytest.approx(6 * STANDARD_ERROR, rel=0.15)
