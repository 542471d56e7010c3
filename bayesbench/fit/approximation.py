"""The result of `approximate`."""

import io
from collections.abc import Callable, Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from bayesbench.core.errors import NotApplicable, warn
from bayesbench.fit import archive, display, estimators, export
from bayesbench.fit.quantiles import column_name, quantiles_of, read_probabilities
from bayesbench.fit.result import COLUMNS, PROBABILITIES, Result, listing
from bayesbench.numerics import Array
from bayesbench.numerics.weighted import Sample

if TYPE_CHECKING:
    import xarray as xr


class Approximation(Result):
    """One method's posterior for one model, with its verdict and its cost.

    Attributes:
        method: The method's name.
        trusted: Promises means within 0.1 posterior sd, and sds within 10%.
        reason: The text of the doubts, which is empty if the fit is trusted.
        doubts: Each has a `code`, a scalar's `label` or None, a `size`, a `message` and `advice`.
        withheld: The labels whose mean or sd does not exist, or rests on a tail that no practical
            sample reaches. Both are NaN in the summary, and their quantiles are still promised.
        diagnostics: The figures behind the verdict, and what `auto` chose.
        evaluations: Of the density, or of the density with its derivatives.
        seconds: CPU time, without compilation.
        compile_seconds: What the compiled code that the method used cost to make, in this call or
            in an earlier one.
    """

    def summary(
        self,
        var_names: str | Sequence[str] | None = None,
        quantiles: Sequence[float] = (0.05, 0.5, 0.95),
    ) -> pd.DataFrame:
        """A row for each scalar of each free variable and Deterministic, on its own scale.

        A table with rows that are not trusted comes with a warning, and says so when it is shown.

        Args:
            var_names: Variables or labels. By default, all that the fit covers.
            quantiles: Probabilities. Each gives a column after `mean` and `sd`, such as `q99.5`.

        Example:
            >>> fit.summary(["p"], quantiles=[0.025, 0.975])  # doctest: +SKIP
        """
        columns, probabilities = self._columns(var_names), read_probabilities(quantiles)
        self._warn_about(columns)
        known = probabilities[:, None] == PROBABILITIES
        table = self._rows(columns)[:, [0, 1, *2 + known.argmax(axis=1)]]
        if (new := ~known.any(axis=1)).any():
            found = quantiles_of(self._stream(), columns, probabilities[new])
            table[:, 2 + np.flatnonzero(new)] = found.T
        names = ["mean", "sd", *map(column_name, probabilities)]
        return self._frame(table, columns, names)

    def correlation(self, names: Sequence[str] | None = None) -> pd.DataFrame:
        """The matrix of posterior correlations. The promise of `trusted` does not cover it.

        It is NaN for a constant, and for a scalar whose moments are withheld.

        Args:
            names: Variables or labels. By default, all that the fit covers.

        Example:
            >>> fit.correlation(["alpha", "beta"])  # doctest: +SKIP
        """
        columns = self._columns(names)
        self._warn_about(columns)
        withheld = self._is_withheld[columns]
        matrix = self._posterior.correlation(self._target, columns)
        matrix = np.where(withheld[:, None] | withheld, np.nan, matrix)
        return self._frame(matrix, columns, self._labels(columns))

    def expect(self, function: Callable[[Mapping[str, Any]], Any]) -> float | Array:
        """The posterior mean of `function`, refined until it settles. It warns if it does not.

        Args:
            function: Takes the variables at one point, by name, and gives a number, a truth
                value or an array.

        Example:
            >>> fit.expect(lambda v: v["p"][1] > v["p"][0])  # doctest: +SKIP
        """
        from bayesbench.fit.expectation import expectation

        found = expectation(self._stream(), function, self._origin.dtypes)
        columns = self._columns(found.reads)
        self._warn_about(columns)
        if not found.is_probability and (heavy := columns[self._is_withheld[columns]]).size:
            warn(
                f"The mean of {listing(self._labels(heavy))} is withheld, for heavy tails. Unless "
                "the function is bounded, this expectation may not exist either."
            )
        return found.mean if found.mean.ndim else float(found.mean)

    def estimate(
        self,
        name: str,
        loss: estimators.Loss = "quadratic",
        *,
        probability: float | None = None,
        asymmetry: float | None = None,
    ) -> estimators.Estimate | estimators.EstimateArray:
        """The Bayes estimator under a loss: a number or an array, with an `expected_cost`.

        Args:
            name: A variable or a label. The loss applies to each entry alone.
            loss: "quadratic", "absolute", "zero_one", "quantile", "linex", or a function of
                (value, estimate).
            probability: The level of the "quantile" loss.
            asymmetry: That of the "linex" loss. A positive one makes overestimates dearer.

        Example:
            >>> fit.estimate("sigma", "quantile", probability=0.9)  # doctest: +SKIP
        """
        options = {"probability": probability, "asymmetry": asymmetry}
        found = estimators.estimate(self._stream(), name, loss, options, self._is_withheld)
        self._warn_about(self._columns(name))
        return found

    def to_datatree(
        self, draws: int = 1000, chains: int = 4, seed: int = 0, log_likelihood: bool = False
    ) -> "xr.DataTree":
        """Fresh, equally weighted draws with the model's data, for ArviZ, PyMC and Bambi.

        The posterior's attributes hold `method`, `trusted`, `reason`, `trusted_variables`,
        `withheld`, `log_evidence`, `evidence_trusted` and `effective_draws`. `trusted` is 1 only
        if the verdict covers every variable there. The draws are no Markov chain, so their R-hat
        and ESS say nothing.

        Args:
            draws: In each chain.
            chains: The draws are only dealt into chains, since ArviZ expects them.
            seed: Another seed gives other draws.
            log_likelihood: Whether to add the group that `az.loo` needs.

        Example:
            >>> az.loo(fit.to_datatree(log_likelihood=True))  # doctest: +SKIP
        """
        export.require_whole(1, draws=draws, chains=chains)
        export.require_whole(0, seed=seed)
        names = [name for name in self._target.layout.shapes if name not in self._hidden]
        return export.datatree(self, names, (chains, draws), int(seed), log_likelihood)

    def save(self, path: str | PathLike[str]) -> None:
        """Writes the verdict, the summary, the data and some draws to a file, for `bb.load`.

        Example:
            >>> fit.save("ab_test.bbfit")  # doctest: +SKIP
        """
        archive.write(self, Path(path).expanduser())

    def __reduce__(self) -> tuple[Any, ...]:
        return from_bytes, (archive.to_bytes(self),)

    def __copy__(self) -> "Approximation":
        """A fit never changes, and a copy made through pickle would lose the model."""
        return self

    def __deepcopy__(self, memo: Any) -> "Approximation":
        return self

    def __repr__(self) -> str:
        return display.as_text(self, self._quiet_summary())

    def _repr_html_(self) -> str:
        return display.as_html(self, self._quiet_summary())

    def _quiet_summary(self) -> pd.DataFrame:
        """The default summary, for callers that report the verdict themselves."""
        columns = self._columns(None)
        return display.frame(self._rows(columns), self._labels(columns), COLUMNS, ())

    def _frame(self, table: Array, columns: Array, names: Sequence[str]) -> pd.DataFrame:
        labels = self._labels(columns)
        status = display.status(self, labels, self._uncovered(columns))
        return display.frame(table, labels, names, status)

    def _sample(self) -> Sample:
        if (sample := self._posterior.sample(self._target)) is None:
            raise NotApplicable(f"`{self.method}` gives no draws.")
        return sample


def from_bytes(content: bytes) -> Approximation:
    return archive.read(Approximation, io.BytesIO(content), "The pickle")


# Stored pickles name this function, so it keeps one address wherever it is defined.
from_bytes.__module__ = "bayesbench.fit.saving"
