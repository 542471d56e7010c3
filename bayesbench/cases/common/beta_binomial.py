"""Binomial counts whose rates share a Beta(a, b) distribution."""

import numpy as np
from scipy.special import comb

from bayesbench.numerics import Array


def log_likelihood(successes: Array, trials: Array, a: Array, b: Array) -> Array:
    """With the rates integrated out. Products of factors, as log-gammas cancel at large a + b."""

    def log_rising(start: Array, lengths: Array) -> Array | int:
        return sum(np.sum(lengths > k) * np.log(start + k) for k in range(lengths.max()))

    return (
        np.log(comb(trials, successes)).sum()
        + log_rising(a, successes)
        + log_rising(b, trials - successes)
        - log_rising(a + b, trials)
    )
