"""The four tables of a results folder, each as CSV with a Parquet twin."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from bayesbench.bench.files import CaseFolder
from bayesbench.bench.records import CaseRecord
from bayesbench.bench.scoring import columns
from bayesbench.bench.scoring.columns import table_of
from bayesbench.bench.scoring.families import with_families
from bayesbench.bench.scoring.scores import CaseResults, Fit
from bayesbench.bench.scoring.seeds import with_named_seeds
from bayesbench.bench.scoring.spreadsheet import write_csv
from bayesbench.bench.scoring.yardstick import with_adaptations
from bayesbench.core.errors import BayesBenchError
from bayesbench.core.files import replacing


class Tables(NamedTuple):
    scores: pd.DataFrame
    estimates: pd.DataFrame
    references: pd.DataFrame
    cases: pd.DataFrame


def write_tables(out: Path, rows: Sequence[tuple[str, str, str, int | None]]) -> Tables:
    """Score the records of these (case, method, setting, seed) rows, in this order."""
    fits: dict[str, list[Fit]] = {}
    for case, method, setting, seed in rows:
        fits.setdefault(case, []).append((method, setting, seed))
    tables = tabulate([CaseResults.read(CaseFolder(out, case), fits[case]) for case in fits])
    for name, table in tables._asdict().items():
        with replacing(out / "tables" / f"{name}.parquet") as scratch:
            table.to_parquet(scratch, index=False)
        write_csv(table, out / "tables" / f"{name}.csv")
    return tables


def read_tables(out: Path, case: str | None = None) -> Tables:
    """All rows, or one case's. Columns that were added since they were written are filled in."""
    return _completed(*(_read(out / "tables" / f"{name}.parquet", case) for name in Tables._fields))


def _read(path: Path, case: str | None) -> pd.DataFrame:
    if not path.is_file():
        raise BayesBenchError(f"{path} is missing, so {path.parents[1]} holds no finished run.")
    try:
        return pd.read_parquet(path, filters=None if case is None else [("case", "==", case)])
    except (OSError, ValueError) as error:
        raise BayesBenchError(f"{path} is damaged. {error}") from None


def tabulate(results: Sequence[CaseResults]) -> Tables:
    parts = [table for result in results for table in result.estimate_tables()]
    estimates = pd.concat(parts, ignore_index=True) if parts else pd.DataFrame()
    cases = [result.case for result in results]
    return _completed(
        table_of((row for result in results for row in result.score_rows()), columns.SCORES),
        estimates.reindex(columns=list(columns.ESTIMATES)).astype(columns.ESTIMATES),
        table_of((result.reference_row() for result in results), columns.REFERENCES),
        table_of((r.case_row() | _knob(r.case, cases) for r in results), columns.CASES),
    )


def _completed(*tables: pd.DataFrame) -> Tables:
    kinds = (columns.SCORES, columns.ESTIMATES, columns.REFERENCES, columns.CASES)
    scores, estimates, references, cases = map(columns.with_columns, tables, kinds)
    # Version 0.1.0 withheld nothing.
    scores["withheld"] = scores["withheld"].fillna(0).where(scores["status"].eq("ok"))
    scores = with_families(with_named_seeds(scores))
    return Tables(scores, with_named_seeds(estimates), with_adaptations(references), cases)


def _knob(case: CaseRecord, cases: Iterable[CaseRecord]) -> dict[str, Any]:
    """A family member's knob: of those it sets, the one along which it has most neighbours."""
    sizes = {name: value for name, value in case.parameters.items() if isinstance(value, int)}
    if not case.family or not sizes:
        return {}
    family = [other.parameters for other in cases if other.family == case.family]

    def neighbours(knob: str) -> int:
        return sum({**other, knob: sizes[knob]} == case.parameters for other in family)

    knob = max(sizes, key=neighbours)
    return {"knob": knob, "size": sizes[knob]}
