"""The result of `approximate_many`: small records, behind which a whole fit is made on request."""

import sys
from collections.abc import Callable, Hashable, Iterator, Mapping
from dataclasses import dataclass, fields
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd

from bayesbench.core.errors import BayesBenchError, unknown, warn
from bayesbench.core.findings import Check, Doubt
from bayesbench.fit import display
from bayesbench.fit.approximation import Approximation
from bayesbench.fit.result import COLUMNS
from bayesbench.numerics import Array

VERDICT = ("trusted", "reason", "log_evidence")


@dataclass(frozen=True, slots=True)
class Record:
    """A fit's public fields and its summary. `error` is why there was no fit."""

    public: dict[str, Any]
    labels: tuple[str, ...]
    table: Array
    error: BayesBenchError | None = None

    @classmethod
    def of(cls, fit: Approximation) -> "Record":
        names = [field.name for field in fields(fit) if not field.name.startswith("_")]
        summary = fit._quiet_summary()
        labels = tuple(map(sys.intern, summary.index))
        public = {name: getattr(fit, name) for name in [*names, "trusted_variables"]}
        public["log_evidence"] = fit._own_evidence and fit._own_evidence[0]
        return cls(public, labels, summary.to_numpy())

    @classmethod
    def failed(cls, method: str, error: Exception) -> "Record":
        ours = isinstance(error, BayesBenchError)
        reason = str(error) if ours else f"{type(error).__name__}: {error}"
        public: dict[str, Any] = {
            "method": method,
            "log_evidence": None,
            "trusted": False,
            "reason": reason,
            "doubts": (Doubt(Check.NO_ESTIMATE, None, np.inf, reason, ""),),
            "withheld": (),
            "trusted_variables": (),
            "diagnostics": {},
            "evaluations": 0,
            "seconds": 0.0,
            "compile_seconds": 0.0,
        }
        # A new error, since the traceback of the old one holds on to the arrays of the fit.
        kept = (
            type(error)(reason) if isinstance(error, BayesBenchError) else BayesBenchError(reason)
        )
        return cls(public, (), np.empty((0, len(COLUMNS))), kept)

    def agrees_with(self, other: "Record") -> bool:
        """Whether the verdict is the same, and the summary is but for rounding."""
        verdicts = ("trusted", "trusted_variables", "withheld")
        if self.labels != other.labels or any(self.public[k] != other.public[k] for k in verdicts):
            return False
        scale = np.nan_to_num(np.fmax(self.table[:, 1], self.table[:, 4] - self.table[:, 2]))
        return np.allclose(self.table, other.table, 1e-12, 1e-6 * scale[:, None], equal_nan=True)


class RecordedFit(Approximation):
    """Answers from its record where it can, and else makes the fit again, with the same seed.

    If that fit comes out otherwise, its verdict and summary take the record's place, here and
    through `replace` in the batch. So an answer never goes with the verdict on another.
    """

    def __init__(
        self, record: Record, refit: Callable[[], Approximation], replace: Callable[[Record], None]
    ) -> None:
        vars(self).update(record.public, _record=record, _refit=refit, _replace=replace)

    @cached_property
    def _whole(self) -> Approximation:
        if error := self._record.error:
            raise type(error)(f"This data set has no fit. {error}")
        whole = self._refit()
        if not (record := Record.of(whole)).agrees_with(self._record):
            vars(self).update(record.public, _record=record)
            vars(self).pop("_warned", None)
            self._replace(record)
            verdict = "trusted." if whole.trusted else f"not trusted. {whole.reason}"
            warn(
                "This data set was fitted again to answer the question, and the fit came out "
                f"otherwise. It replaces the batch's, and is {verdict}"
            )
        return whole

    def __getattr__(self, name: str) -> Any:
        if name not in self.__dataclass_fields__:
            raise AttributeError(f"'Approximation' object has no attribute {name!r}")
        return getattr(self._whole, name)

    @property
    def log_evidence(self) -> float | None:
        known = self._record.public["log_evidence"]
        return known if known is not None or self._record.error else self._whole.log_evidence

    @property
    def evidence_trusted(self) -> bool:
        return self.trusted and self._whole.evidence_trusted

    def summary(self, *arguments: Any, **keywords: Any) -> pd.DataFrame:
        if arguments or keywords:
            return self._whole.summary(*arguments, **keywords)
        labels = self._record.labels
        self._warn_if_doubted(labels)
        status = display.status(self, labels)
        return display.frame(self._record.table.copy(), labels, COLUMNS, status)

    def _quiet_summary(self) -> pd.DataFrame:
        return display.frame(self._record.table.copy(), self._record.labels, COLUMNS, ())


class Fits(Mapping[Hashable, Approximation]):
    """The fit of each data set, by its name and in the order given."""

    def __init__(
        self, records: dict[Hashable, Record], refit: Callable[[Hashable], Approximation]
    ) -> None:
        self._records, self._refit = records, refit

    def __getitem__(self, name: Hashable) -> Approximation:
        if name not in self._records:
            raise KeyError(str(unknown("data set", str(name), map(str, self._records))))
        replace = partial(self._records.__setitem__, name)
        return RecordedFit(self._records[name], partial(self._refit, name), replace)

    def __contains__(self, name: object) -> bool:
        return name in self._records

    def __iter__(self) -> Iterator[Hashable]:
        return iter(self._records)

    def __len__(self) -> int:
        return len(self._records)

    def __repr__(self) -> str:
        trusted = sum(record.public["trusted"] for record in self._records.values())
        failed = sum(record.error is not None for record in self._records.values())
        doubted = len(self) - trusted - failed
        return f"<Fits: {trusted:,} trusted, {doubted:,} doubted, {failed:,} without an answer>"

    def summary(self) -> pd.DataFrame:
        """One tidy table, with a row for each scalar of each data set.

        The columns are `dataset`, `parameter`, those of a fit's summary, and the data set's
        `trusted`, `reason` and `log_evidence`. A data set that has no fit has one row, without
        a parameter or estimates, which gives the reason.

        Example:
            >>> fits.summary().query("parameter == 'slope' and trusted")  # doctest: +SKIP
        """
        records = list(self._records.values())
        blank = np.full((1, len(COLUMNS)), np.nan)
        tables = [record.table if record.labels else blank for record in records]
        each = pd.DataFrame(
            [[r.public[name] for name in VERDICT] for r in records], columns=VERDICT
        )
        each = each.astype({"trusted": bool, "reason": str, "log_evidence": float})
        each.insert(0, "dataset", pd.Series(list(self._records)))
        table = each.loc[each.index.repeat([len(t) for t in tables])].reset_index(drop=True)
        table["parameter"] = [label for record in records for label in record.labels or [None]]
        table[list(COLUMNS)] = np.concatenate([blank[:0], *tables])
        return table[["dataset", "parameter", *COLUMNS, *VERDICT]]
