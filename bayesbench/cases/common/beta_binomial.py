"""Binomial counts whose rates share a Beta(a, b) distribution."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.special import comb

from bayesbench.numerics import Array


def log_likelihood(
    successes: Array, trials: Array, a: Any, b: Any, log: Callable[[Any], Any] = np.log
) -> Any:
    """With the rates integrated out. Pass PyMC's `log` where a and b are tensors.

    It is a product of factors, because the differences of log-gammas in pm.BetaBinomial are
    rounding noise once a + b passes 1e15, and that noise stands higher than the true mode.
    """

    def log_rising(start: Any, lengths: Array) -> Any:
        offsets = np.arange(lengths.max())
        repeats = np.sum(lengths[:, None] > offsets, axis=0, dtype=float)
        return log(start[..., None] + offsets) @ repeats

    return (
        np.log(comb(trials, successes)).sum()
        + log_rising(a, successes)
        + log_rising(b, trials - successes)
        - log_rising(a + b, trials)
    )
