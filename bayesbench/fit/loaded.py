"""The model and the posterior of a fit that was read from a file."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NoReturn

import numpy as np

from bayesbench.core.density import Density
from bayesbench.core.errors import NotApplicable
from bayesbench.core.layout import Layout
from bayesbench.core.posteriors import Posterior
from bayesbench.fit.result import PROBABILITIES
from bayesbench.numerics import Array
from bayesbench.numerics.weighted import Moments, Sample


@dataclass
class LoadedModel:
    layout: Layout
    covered: Array
    coords: Mapping[str, Sequence[Any]]
    dims: Mapping[str, Sequence[str | None]]
    groups: dict[str, dict[str, Array]]
    whole: dict[str, str]
    continuous: list[str]
    cost: int = 1

    def data(self) -> dict[str, dict[str, Array]]:
        return {
            group: {name: array.copy() for name, array in arrays.items()}
            for group, arrays in self.groups.items()
        }

    def dtypes(self) -> dict[str, str]:
        return self.whole

    def log_likelihood(self, draws: Mapping[str, Array]) -> NoReturn:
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
        asked, kept = np.nonzero(probabilities[:, None] == PROBABILITIES)
        result[asked] = self.table[:, 2 + kept].T
        return result
