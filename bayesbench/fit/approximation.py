"""The result of `approximate`."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from os import PathLike
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from bayesbench.core.errors import NotApplicable, warn
from bayesbench.core.findings import Doubt
from bayesbench.core.posteriors import Posterior
from bayesbench.fit import display, estimators, export
from bayesbench.fit.draws import Stream
from bayesbench.fit.quantiles import column_name, quantiles_of, read_probabilities
from bayesbench.numerics import Array
from bayesbench.numerics.weighted import Sample

if TYPE_CHECKING:
    import xarray as xr

    from bayesbench.model.target import Target

COLUMNS = ("mean", "sd", "q05", "q50", "q95")
PROBABILITIES = np.array([0.05, 0.5, 0.95])


@dataclass(frozen=True, eq=False, repr=False)
class Approximation:
    """One method's posterior for one model, with its verdict and its cost.

    Attributes:
        method: The method's name.
        log_evidence: The log of the integral of the density as written, or None.
        trusted: Promises means within 0.1 posterior sd, and sds within 10%.
        reason: The text of the doubts, which is empty if the fit is trusted.
        doubts: Each has a `code`, a scalar's `label` or None, a `size`, a `message` and `advice`.
        diagnostics: The figures behind the verdict, and what `auto` chose.
        evaluations: Of the density, or of the density with its derivatives.
        seconds: CPU time, without compilation.
        compile_seconds: What the compiled code that the method used cost to make, in this call or
            in an earlier one.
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
    _wall_seconds: float
    _seed: int
    _table: Array
    _posterior: Posterior
    _target: "Target"
    _origin: export.Origin
    _check_evidence: Callable[[], bool]
    # The variables that exported draws leave out.
    _hidden: tuple[str, ...] = ()

    @cached_property
    def evidence_trusted(self) -> bool:
        """Promises that `log_evidence` is within 0.1 of the log marginal likelihood.

        It needs a trusted fit, a normalised prior and a check of the evidence itself, which may
        take a moment the first time that it is asked for.
        """
        return self.trusted and self._check_evidence()

    def summary(
        self,
        var_names: str | Sequence[str] | None = None,
        quantiles: Sequence[float] = (0.05, 0.5, 0.95),
    ) -> pd.DataFrame:
        """A row for each scalar of each free variable and Deterministic, on its own scale.

        Args:
            var_names: Variables or labels. By default, all that the fit covers.
            quantiles: Probabilities. Each gives a column after `mean` and `sd`, such as `q99.5`.

        Example:
            >>> fit.summary(["p"], quantiles=[0.025, 0.975])  # doctest: +SKIP
        """
        columns, probabilities = self._columns(var_names), read_probabilities(quantiles)
        if not self._target.covered[columns].all():
            warn("The verdict does not cover some of these rows. Name them in `variables=`.")
        known = probabilities[:, None] == PROBABILITIES
        table = self._table[np.ix_(columns, [0, 1, *2 + known.argmax(axis=1)])]
        if (new := ~known.any(axis=1)).any():
            with self._origin.restored():
                found = quantiles_of(self._stream(), columns, probabilities[new])
            table[:, 2 + np.flatnonzero(new)] = found.T
        names = ["mean", "sd", *map(column_name, probabilities)]
        return display.frame(table, self._labels(columns), names)

    def correlation(self, names: Sequence[str] | None = None) -> pd.DataFrame:
        """The matrix of posterior correlations. The promise of `trusted` does not cover it.

        Args:
            names: Variables or labels. By default, all that the fit covers.

        Example:
            >>> fit.correlation(["alpha", "beta"])  # doctest: +SKIP
        """
        columns = self._columns(names)
        with self._origin.restored():
            matrix = self._posterior.correlation(self._target, columns)
        return pd.DataFrame(matrix, index=self._labels(columns), columns=self._labels(columns))

    def expect(self, function: Callable[[Mapping[str, Any]], Any]) -> float | Array:
        """The posterior mean of `function`, refined until it settles. It warns if it does not.

        Args:
            function: Takes the variables at one point, by name, and gives a number, a truth
                value or an array.

        Example:
            >>> fit.expect(lambda v: v["p"][1] > v["p"][0])  # doctest: +SKIP
        """
        from bayesbench.fit.expectation import expectation

        self._warn_if_untrusted()
        with self._origin.restored():
            return expectation(self._stream(), function, self._origin.dtypes())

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
        with self._origin.restored():
            found = estimators.estimate(self._stream(), name, loss, options)
        self._warn_if_untrusted()
        return found

    def to_datatree(
        self, draws: int = 1000, chains: int = 4, seed: int = 0, log_likelihood: bool = False
    ) -> "xr.DataTree":
        """Fresh, equally weighted draws with the model's data, for ArviZ, PyMC and Bambi.

        The posterior's attributes hold `method`, `trusted`, `reason`, `log_evidence`,
        `evidence_trusted` and `effective_draws`. The draws are no Markov chain, so their R-hat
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
        self._warn_if_untrusted()
        attrs = {
            "method": self.method,
            "trusted": int(self.trusted),
            "reason": self.reason,
            "log_evidence": math.nan if self.log_evidence is None else self.log_evidence,
            "evidence_trusted": int(self.evidence_trusted),
        }
        stream = self._stream(int(seed) + 1)
        return export.datatree(
            stream, self._origin, (chains, draws), self._hidden, log_likelihood, attrs
        )

    def save(self, path: str | PathLike[str]) -> None:
        """Writes the verdict, the summary, the data and some draws to a file, for `bb.load`.

        Example:
            >>> fit.save("ab_test.bbfit")  # doctest: +SKIP
        """
        from bayesbench.fit.saving import save

        save(self, path)

    def __reduce__(self) -> tuple[Any, ...]:
        from bayesbench.fit.saving import from_bytes, to_bytes

        return from_bytes, (to_bytes(self),)

    def __copy__(self) -> "Approximation":
        """A fit never changes, and a copy made through pickle would lose the model."""
        return self

    def __deepcopy__(self, memo: Any) -> "Approximation":
        return self

    def __repr__(self) -> str:
        return display.as_text(self)

    def _repr_html_(self) -> str:
        return display.as_html(self)

    def _columns(self, names: str | Sequence[str] | None) -> Array:
        if names is None:
            return np.flatnonzero(self._target.covered)
        listed = [names] if isinstance(names, str) else names
        parts = [self._target.layout.columns(str(name)).ravel() for name in listed]
        return np.concatenate([np.empty(0, int), *parts])

    def _labels(self, columns: Array) -> list[str]:
        labels = self._target.layout.labels
        return [labels[column] for column in columns.tolist()]

    def _stream(self, number: int = 0) -> Stream:
        return Stream(self._posterior, self._target, self._seed << 64 | number)

    def _warn_if_untrusted(self) -> None:
        if not self.trusted and "_warned" not in vars(self):
            vars(self)["_warned"] = True
            warn(f"This fit is not trusted, nor is what is computed from it. {self.reason}")

    def _sample(self) -> Sample:
        if (sample := self._posterior.sample(self._target)) is None:
            raise NotApplicable(f"`{self.method}` gives no draws.")
        return sample
