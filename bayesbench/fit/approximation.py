"""The result of `approximate`."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from bayesbench.core.errors import NotApplicable
from bayesbench.core.findings import Doubt
from bayesbench.core.posteriors import Posterior
from bayesbench.fit import estimators
from bayesbench.model.target import Target
from bayesbench.numerics import Array, weighted
from bayesbench.numerics.weighted import Sample

if TYPE_CHECKING:
    import xarray as xr

COLUMNS = ("mean", "sd", "q05", "q50", "q95")
PROBABILITIES = np.array([0.05, 0.5, 0.95])


@dataclass(frozen=True, eq=False)
class Approximation:
    """One method's posterior for one model, with its verdict and its cost.

    `seconds` is CPU time without compilation. `compile_seconds` is what the compiled code that
    the method used cost to make, in this call or in an earlier one.
    """

    method: str
    log_evidence: float | None
    trusted: bool
    reason: str
    doubts: tuple[Doubt, ...]
    diagnostics: dict[str, Any]
    evaluations: int
    seconds: float
    compile_seconds: float
    _wall_seconds: float = field(repr=False)
    _table: Array = field(repr=False)
    _posterior: Posterior = field(repr=False)
    _target: Target = field(repr=False)

    def summary(self) -> pd.DataFrame:
        """A row for each scalar of each free variable and Deterministic, on its own scale."""
        table = pd.DataFrame(self._table, index=self._target.labels, columns=COLUMNS)
        return table[self._target.covered]

    def correlation(self, names: Sequence[str] | None = None) -> pd.DataFrame:
        """Correlations between the given variables or labels; by default between all scalars."""
        layout = self._target.layout
        columns = np.flatnonzero(self._target.covered)
        if names is not None:
            names = [names] if isinstance(names, str) else names
            columns = np.concatenate([layout.columns(name).ravel() for name in names])
        labels = [layout.labels[column] for column in columns]
        matrix = self._posterior.correlation(self._target, columns)
        return pd.DataFrame(matrix, index=labels, columns=labels)

    def expect(self, function: Callable[[Mapping[str, Any]], Any]) -> float | Array:
        """The posterior mean of `function`, which takes the variables at one point, by name."""
        from bayesbench.fit.expectation import expectation

        return expectation(self._posterior, self._target, function)

    def estimate(
        self,
        name: str,
        loss: estimators.Loss = "quadratic",
        *,
        probability: float | None = None,
        asymmetry: float | None = None,
    ) -> estimators.Estimate | estimators.EstimateArray:
        """The Bayes estimator of a variable or a label: a number or array, with `.expected_cost`.

        `loss` is "quadratic", "absolute", "zero_one", "quantile" (with `probability`), "linex"
        (with `asymmetry`), or a function of (value, estimate). It applies to each entry alone.
        """
        options = {"probability": probability, "asymmetry": asymmetry}
        return estimators.estimate(self._posterior, self._target, name, loss, options)

    def to_datatree(self, draws: int = 1000, chains: int = 4, seed: int = 0) -> "xr.DataTree":
        """Equally weighted draws, which ArviZ and `pm.sample_posterior_predictive` accept."""
        from arviz_base import from_dict

        layout, sample = self._target.layout, self._sample()
        rows = sample.values[weighted.resample(sample.weights, chains * draws, seed)]
        dims = {
            name: [dim or f"{name}_dim_{axis}" for axis, dim in enumerate(names)]
            for name, names in layout.dims.items()
        }
        return from_dict(
            {"posterior": layout.split(rows.reshape(chains, draws, -1))},
            dims=dims,
            coords={
                dim: pd.Index(list(values), tupleize_cols=False)
                for dim, values in layout.coords.items()
            },
        )

    def _sample(self) -> Sample:
        if (sample := self._posterior.sample(self._target)) is None:
            raise NotApplicable(f"`{self.method}` gives no draws.")
        return sample
