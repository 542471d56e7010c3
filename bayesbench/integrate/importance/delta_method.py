"""Standard errors of self-normalised importance sampling, by the delta method."""

from typing import NamedTuple

import numpy as np

from bayesbench.core.density import Density
from bayesbench.core.posteriors import Posterior
from bayesbench.numerics import Array


class StandardErrors(NamedTuple):
    """Of each scalar's mean and sd, both as shares of its sd. Zero for a constant."""

    mean: Array
    sd: Array


def standard_errors(density: Density, posterior: Posterior) -> StandardErrors:
    moments = posterior.moments(density)
    of_mean, of_variance = np.zeros((2, len(moments.mean)))
    with np.errstate(all="ignore"):
        for batch in posterior.rule(density):
            squares = np.square((batch.values - moments.mean) / moments.sd)
            of_mean += batch.weights**2 @ squares
            of_variance += batch.weights**2 @ np.square(squares - 1)
    errors = np.nan_to_num(np.sqrt([of_mean, of_variance / 4]), nan=np.inf, posinf=np.inf)
    return StandardErrors(*np.where(moments.varying, errors, 0))
