"""What a fit holds, and what its verdict covers. `Approximation` adds the questions to it."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from bayesbench.core.errors import warn
from bayesbench.core.findings import Doubt
from bayesbench.core.posteriors import Posterior
from bayesbench.fit.draws import Stream
from bayesbench.model.target import Target
from bayesbench.numerics import Array

COLUMNS = ("mean", "sd", "q05", "q50", "q95")
PROBABILITIES = np.array([0.05, 0.5, 0.95])


@dataclass(frozen=True)
class Origin:
    """What a fit knows of its model beside the scalars, which a saved fit knows too."""

    coords: Mapping[str, Sequence[Any]]
    dims: Mapping[str, Sequence[str | None]]
    # The free variables that have a density, and so repeat no value by chance.
    continuous: list[str]
    # Of the variables that take whole values.
    dtypes: dict[str, str]
    # ArviZ's groups of data.
    data: Callable[[], dict[str, dict[str, Array]]]
    log_likelihood: Callable[[Mapping[str, Array]], dict[str, Array]]


@dataclass(frozen=True, eq=False, repr=False)
class Result:
    method: str
    trusted: bool
    reason: str
    doubts: tuple[Doubt, ...]
    withheld: tuple[str, ...]
    diagnostics: dict[str, Any]
    evaluations: int
    seconds: float
    compile_seconds: float
    _wall_seconds: float
    _seed: int
    _table: Array
    _posterior: Posterior
    _target: Target
    _origin: Origin
    # The method's log evidence with a bound on its error, if the fit itself gave one.
    _own_evidence: tuple[float, float] | None
    _check_evidence: Callable[[float, float], bool]
    # The variables that exported draws leave out.
    _hidden: tuple[str, ...] = ()

    @cached_property
    def _evidence(self) -> tuple[float, float] | None:
        return self._own_evidence or self._posterior.log_evidence(self._target)

    @property
    def log_evidence(self) -> float | None:
        """The log of the integral of the density as written, or None if the method gives none.

        After chains it is computed when it is first asked for.
        """
        return None if self._evidence is None else float(self._evidence[0])

    @cached_property
    def evidence_trusted(self) -> bool:
        """Promises that `log_evidence` is within 0.1 of the log marginal likelihood.

        It needs a trusted fit, a normalised prior and a check of the evidence itself, which may
        take a moment the first time that it is asked for.
        """
        return self.trusted and self._evidence is not None and self._check_evidence(*self._evidence)

    @cached_property
    def trusted_variables(self) -> tuple[str, ...]:
        """The variables whose every scalar keeps the promise of `trusted`, even if others do not.

        It is empty after a doubt about the whole fit. A withheld scalar keeps the promise by its
        quantiles.
        """
        if not all(doubt.confined_to for doubt in self.doubts):
            return ()
        doubted = self._among(label for doubt in self.doubts for label in doubt.confined_to)
        answered = ~np.isnan(self._table[:, :2]).any(axis=1) | self._is_withheld
        kept = self._target.covered & answered & ~doubted
        return tuple(name for name, part in self._target.layout.slices.items() if kept[part].all())

    @cached_property
    def _is_withheld(self) -> Array:
        return self._among(self.withheld)

    def _among(self, labels: Iterable[str]) -> Array:
        found = np.zeros(self._target.layout.size, bool)
        found[self._columns(list(labels))] = True
        return found

    def _columns(self, names: str | Sequence[str] | None) -> Array:
        if names is None:
            return np.flatnonzero(self._target.covered)
        listed = [names] if isinstance(names, str) else names
        parts = [self._target.layout.columns(str(name)).ravel() for name in listed]
        return np.concatenate([np.empty(0, int), *parts])

    def _labels(self, columns: Array) -> list[str]:
        labels = self._target.layout.labels
        return [labels[column] for column in columns.tolist()]

    def _rows(self, columns: Array) -> Array:
        """Of the summary, without the moments that are withheld."""
        rows = self._table[columns]
        rows[self._is_withheld[columns], :2] = np.nan
        return rows

    def _uncovered(self, columns: Array) -> list[str]:
        return self._labels(columns[~self._target.covered[columns]])

    def _stream(self, number: int = 0) -> Stream:
        return Stream(self._posterior, self._target, self._seed << 64 | number)

    def _is_doubted(self, labels: Iterable[str]) -> bool:
        confined = {label for doubt in self.doubts for label in doubt.confined_to}
        return not all(doubt.confined_to for doubt in self.doubts) or bool(confined & set(labels))

    def _warn_if_doubted(self, labels: Iterable[str]) -> None:
        if self.doubts and "_warned" not in vars(self) and self._is_doubted(labels):
            warn(f"This fit is not trusted, nor is what is computed from it. {self.reason}")
            vars(self)["_warned"] = True

    def _warn_about(self, columns: Array) -> None:
        self._warn_if_doubted(self._labels(columns))
        if uncovered := self._uncovered(columns):
            warn(not_covered(uncovered))


def listing(names: Sequence[str], most: int = 5) -> str:
    rest = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(names[:most]) + rest


def not_covered(labels: Sequence[str]) -> str:
    return f"The verdict does not cover {listing(labels)}, since `variables=` leaves that out."
