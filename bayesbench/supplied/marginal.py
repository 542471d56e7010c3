"""Supplied conditional results, as a density over their outer variables."""

from typing import Any

import numpy as np

from bayesbench.numerics import Array
from bayesbench.numerics.weighted import Sample
from bayesbench.supplied.posterior import MixedPosterior


class SuppliedMarginal:
    """The outer target, with the model's own scalars in place of its own.

    Scalars that only draws give have no conditional moments, and are not covered.
    """

    def __init__(self, posterior: MixedPosterior) -> None:
        self.posterior, self.outer = posterior, posterior.parts.outer
        self.layout = posterior.layout
        self.covered = posterior.parts.target.covered & ~posterior.sampled

    def __getattr__(self, name: str) -> Any:
        return getattr(self.outer, name)

    def sample_at(self, points: Array, weights: Array) -> Sample:
        _, given = self.posterior.given_outer(points[weights != 0])
        return Sample(given.mean, weights[weights != 0], np.square(given.sd))
