"""The model and the posterior of a fit that was read from a file."""

from typing import NamedTuple, NoReturn

import numpy as np

from bayesbench.core.density import Density
from bayesbench.core.errors import NotApplicable
from bayesbench.core.layout import Layout
from bayesbench.core.posteriors import Posterior
from bayesbench.fit.result import PROBABILITIES
from bayesbench.numerics import Array, weighted
from bayesbench.numerics.weighted import Moments, Sample


class LoadedTarget(NamedTuple):
    layout: Layout
    covered: Array
    cost: int = 1


def no_log_likelihood(_: object) -> NoReturn:
    raise NotApplicable(
        "A loaded fit has no model, so it cannot compute a log likelihood. Pass its DataTree "
        "to `pm.compute_log_likelihood` with the model, or fit the model again."
    )


class LoadedPosterior(Posterior):
    """The summary's `table`, and distinct `rows` whose weights are in proportion to `counts`."""

    def __init__(self, table: Array, rows: Array, counts: Array) -> None:
        self.table, self.rows, self.counts = table, rows, counts

    def sample(self, target: Density) -> Sample | None:
        return Sample(self.rows, self.counts / self.counts.sum()) if len(self.rows) else None

    def moments(self, target: Density) -> Moments:
        return Moments(self.table[:, 0], self.table[:, 1])

    def exact_tails(self, target: Density) -> Array:
        """Without rows there is nothing to refine, and an unsaved quantile is NaN."""
        return np.full(len(self.table), not len(self.rows))

    def quantiles(self, target: Density, probabilities: Array) -> Array:
        result = super().quantiles(target, probabilities)
        if (sample := self.sample(target)) and (whole := target.layout.is_whole).any():
            whole = whole & np.isfinite(self.rows).all(axis=0)
            counted = Sample(self.rows[:, whole], sample.weights)
            result[:, whole] = weighted.steps(counted, probabilities)
        asked, kept = np.nonzero(probabilities[:, None] == PROBABILITIES)
        result[asked] = self.table[:, 2 + kept].T
        return result
