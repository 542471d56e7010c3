"""One case's records, as its rows of the four tables."""

import json
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from bayesbench.bench.files import CaseFolder
from bayesbench.bench.records import (
    ApproximationRecord,
    CaseRecord,
    Estimates,
    ReferenceRecord,
    load,
)
from bayesbench.bench.scoring.distances import MOST_SCALARS, GoldDraws
from bayesbench.bench.scoring.errors import correlation_error, worst_errors
from bayesbench.bench.scoring.stored_draws import load_draws, spread_of
from bayesbench.bench.scoring.truth import Truth, truth_from
from bayesbench.bench.scoring.yardstick import Yardstick

type Row = dict[str, Any]
# A method, a setting and, for a replicate, a seed.
type Fit = tuple[str, str, int | None]

UNFINISHED: Row = {"status": "failed", "reason": "Its job left no record."}
# What our own run adds to Stan's draws, which come with no costs.
FROM_OWN_RUN = {"evaluations", "seconds", "compile_seconds"}


@dataclass(frozen=True)
class CaseResults:
    case: CaseRecord
    reference: ReferenceRecord
    approximations: list[ApproximationRecord]
    folder: CaseFolder

    @classmethod
    def read(cls, folder: CaseFolder, fits: list[Fit]) -> "CaseResults":
        """Of a case that is not ok nothing more is read: what lies there is from an older file."""
        case = CaseRecord(case=folder.case, **UNFINISHED)
        if folder.description.exists():
            case = load(CaseRecord, folder.description)
        ok = case.status == "ok"
        absent: Row = UNFINISHED if ok else {"status": case.status, "reason": case.reason}
        reference = ReferenceRecord(case=folder.case, **absent)
        if ok and folder.reference.exists():
            reference = load(ReferenceRecord, folder.reference)
        approximations = [
            load(ApproximationRecord, path)
            if (path := folder.approximation(method, setting, seed)).exists() and ok
            else ApproximationRecord(
                case=folder.case, method=method, setting=setting, seed=seed, **absent
            )
            for method, setting, seed in fits
        ]
        return cls(case, reference, approximations, folder)

    @cached_property
    def truth(self) -> Truth:
        exact = (self.case.exact or Estimates()).table()
        return truth_from(exact, self.reference.summary(), self.reference.certified)

    @cached_property
    def noises(self) -> Row:
        return {"noise": self.truth.noise(), "error_noise": self.truth.error_noise()}

    @cached_property
    def yardstick(self) -> Yardstick:
        return Yardstick.of(self.reference)

    @cached_property
    def log_evidence(self) -> float | None:
        if self.case.exact_log_evidence is not None:
            return self.case.exact_log_evidence
        return self.reference.log_evidence

    @cached_property
    def gold_draws(self) -> GoldDraws | None:
        """Of a few scalars that vary: those whose correlations are scored, and others if any."""
        sampled = self.reference.estimates
        stored = pd.Index([*sampled.correlation_labels, *spread_of(self.case.scored)])
        known = stored[stored.isin(sampled.labels)].unique()
        scale = self.truth.units["q50"].reindex(known).dropna().head(MOST_SCALARS)
        if scale.empty or not self.folder.reference_draws.exists():
            return None
        # Imported here: the terminal reads the tables, and has no use for xarray.
        from bayesbench.bench.reference.storage import read_draws

        return GoldDraws(read_draws(self.folder.reference_draws, list(scale.index)), scale)

    def score_rows(self) -> list[Row]:
        return [self._score(record) for record in self.approximations]

    def _score(self, record: ApproximationRecord) -> Row:
        row = dict(record) | {"truth": self.truth.kind} | self.noises
        if record.status != "ok":
            return row
        errors = worst_errors(self.truth, record.estimates.table())
        row |= errors._asdict() | {"withheld": len(record.estimates.withheld)}
        if record.estimates.withheld:
            own = self.truth.withholding(record.estimates.withheld)
            row |= {"truth": own.kind, "error_noise": own.error_noise()}
        if (chosen := str(record.diagnostics.get("chosen", ""))) != record.method:
            row["chosen"] = chosen
        row["wrongly_trusted"] = record.trusted and errors.breaks_promise
        row["speedup"] = self.yardstick.speedup(errors.error, record.seconds)
        if self.reference.certified or self.truth.kind == "uncertified":
            row["correlation_error"] = correlation_error(self.reference.estimates, record.estimates)
            row |= self._distances(record)
        if record.log_evidence is not None and self.log_evidence is not None:
            difference = abs(record.log_evidence - self.log_evidence)
            row["log_evidence_error"] = np.inf if np.isnan(difference) else difference
        return row

    def _distances(self, record: ApproximationRecord) -> Row:
        path = self.folder.approximation_draws(record.method, record.setting, record.seed)
        if not path.exists() or self.gold_draws is None:
            return {}
        draws = load_draws(path, self.gold_draws.labels)
        return self.gold_draws.distances(draws.to_numpy())._asdict()

    def estimate_tables(self) -> list[pd.DataFrame]:
        tables: dict[Fit, pd.DataFrame] = {
            ("exact", "default", None): (self.case.exact or Estimates()).table(),
            ("reference", "default", None): self.reference.summary(),
        }
        for record in self.approximations:
            tables[record.method, record.setting, record.seed] = record.estimates.table()
        return [
            table.assign(
                case=self.case.case,
                method=method,
                setting=setting,
                seed=seed,
                parameter=table.index,
                withheld=table.get("withheld", False),
            )
            for (method, setting, seed), table in tables.items()
            if len(table)
        ]

    def reference_row(self) -> Row:
        row = dict(self.reference)
        if own := self.reference.own:
            row |= own.model_dump(include=FROM_OWN_RUN) | {"own_certified": own.certified}
        if self.case.exact_log_evidence is not None:
            row |= {"log_evidence": self.log_evidence, "log_evidence_se": 0.0}
        return row | {f"yardstick_{key}": value for key, value in self.yardstick._asdict().items()}

    def case_row(self) -> Row:
        return dict(self.case) | {
            "scalars": len(self.case.scored) or None,
            "truth": self.truth.kind,
            "noise": self.noises["noise"],
            "model_probe": json.dumps(self.case.model_probe),
        }
