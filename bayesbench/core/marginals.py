"""A posterior that is known scalar by scalar, and not through points."""

import numpy as np

from bayesbench.core.density import Density
from bayesbench.core.posteriors import Posterior
from bayesbench.numerics import Array
from bayesbench.numerics.weighted import Moments


class Marginals(Posterior):
    """Means and sds, NaN where the method has none. A subclass may add quantiles."""

    has_discrete = True

    def __init__(self, moments: Moments) -> None:
        self.known = moments

    def moments(self, target: Density) -> Moments:
        return self.known

    def quantiles(self, target: Density, probabilities: Array) -> Array:
        return self.quantiles_of(np.arange(target.layout.size), probabilities)

    def quantiles_at(self, target: Density, columns: Array, probabilities: Array) -> Array:
        return self.quantiles_of(columns, probabilities)

    def exact_tails(self, target: Density) -> Array:
        return np.ones(target.layout.size, bool)

    def quantiles_of(self, columns: Array, probabilities: Array) -> Array:
        return np.full((len(probabilities), len(columns)), np.nan)
