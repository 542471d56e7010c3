"""A run reduced to what the check needs: small enough to commit, and a row to a line."""

import json
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from bayesbench.bench.files import write_text
from bayesbench.bench.records import FORMAT_VERSION
from bayesbench.bench.run.results_folder import require_finished, require_readable
from bayesbench.bench.scoring import truth
from bayesbench.bench.scoring.columns import KEYS, typed, with_columns
from bayesbench.bench.scoring.families import with_families
from bayesbench.bench.scoring.spreadsheet import read_csv, write_csv
from bayesbench.bench.scoring.tables import Tables, read_tables
from bayesbench.core.errors import BayesBenchError

ERRORS = ("mean_error", "sd_error", "quantile_error", "answered_error", "correlation_error")
COLUMNS = {
    "scores": {
        **typed("str", *KEYS, "status", "family"),
        **typed("bool", "trusted", "wrongly_trusted"),
        **typed("float", *ERRORS, "log_evidence", "seconds"),
        **typed("Int64", "evaluations", "seed", "withheld"),
    },
    "cases": {
        **typed("str", "case", "truth", "model_digest", "model_probe"),
        **typed("float", "log_evidence", "log_evidence_se", "yardstick_seconds", "ess"),
    },
    "truths": typed("str", "case", "parameter") | typed("float", *truth.COLUMNS),
}
# Baselines of version 0.1.0 lack these columns.
ADDED = {"correlation_error", "seed", "ess", "family", "withheld"}


class Baseline(NamedTuple):
    """Each case's truth, and each row's errors against it."""

    scores: pd.DataFrame
    cases: pd.DataFrame
    truths: pd.DataFrame

    @classmethod
    def of(cls, tables: Tables) -> "Baseline":
        cases = tables.cases.merge(tables.references, on="case")
        cases["ess"] = cases[["ess_bulk", "ess_tail"]].min(axis=1).where(cases["certified"])
        truths = [
            truth.truth_of(tables.estimates[tables.estimates["case"] == case], certified)
            .table.rename_axis("parameter")
            .reset_index()
            .assign(case=case)
            for case, certified in zip(cases["case"], cases["certified"], strict=True)
        ]
        parts = (tables.scores, cases, pd.concat(truths) if truths else pd.DataFrame())
        pairs = zip(parts, COLUMNS.values(), strict=True)
        return cls(*(part.reindex(columns=list(columns)) for part, columns in pairs))

    def truth_of(self, case: Any) -> truth.Truth:
        """`case` is a row of `cases`."""
        table = self.truths[self.truths["case"] == case.case].set_index("parameter")
        return truth.Truth(case.truth, table.drop(columns="case"))


def read_manifest(folder: Path) -> dict[str, Any]:
    """Refuses a format that is newer than ours."""
    path = folder / "manifest.json"
    try:
        manifest = json.loads(path.read_bytes())
        version = int(manifest["format_version"])
    except (FileNotFoundError, NotADirectoryError):
        raise BayesBenchError(
            f"{folder} has no manifest.json, so it is neither a finished run nor a baseline."
        ) from None
    except (ValueError, KeyError, TypeError):
        raise BayesBenchError(f"{path} is damaged: it gives no format_version.") from None
    require_readable(folder, version)
    return manifest


def _is_baseline(manifest: dict[str, Any]) -> bool:
    return manifest.keys() <= {"format_version", "rows"}


def read_run(folder: Path) -> Tables:
    require_finished(folder)
    if _is_baseline(read_manifest(folder)) and not (folder / "tables").is_dir():
        raise BayesBenchError(
            f"{folder} is a baseline, and a run's results are needed here. "
            "Are the two folders the wrong way round?"
        )
    return read_tables(folder)


def read_baseline(folder: Path) -> Baseline:
    """From a recorded baseline, or from a whole results folder."""
    if (folder / "tables").is_dir() or (folder / "state").is_dir():
        return Baseline.of(read_run(folder))
    counts = read_manifest(folder).get("rows", {})
    baseline = Baseline(*(_read(folder, name, counts.get(name, 0)) for name in COLUMNS))
    cases = baseline.cases
    for name, expected in (("scores", cases), ("truths", cases[cases["truth"] != ""])):
        if odd := set(expected["case"]) ^ set(getattr(baseline, name)["case"]):
            raise BayesBenchError(
                f"{folder / name}.csv or {folder / 'cases.csv'} is damaged: only one of them has "
                f"the case {min(odd)}."
            )
    return baseline._replace(scores=with_families(baseline.scores))


def _read(folder: Path, name: str, count: int) -> pd.DataFrame:
    """A file that was cut short would let the rows that it lost pass as new."""
    path = folder / f"{name}.csv"
    try:
        lacking = ADDED - set(pd.read_csv(path, nrows=0))
        table = read_csv(
            path, {key: kind for key, kind in COLUMNS[name].items() if key not in lacking}
        )
        if len(table) < count or not path.read_bytes().endswith(b"\n"):
            raise ValueError("It ends early. Restore it, or record the baseline again.")
    except (OSError, ValueError, TypeError) as error:
        raise BayesBenchError(f"The baseline's {path} cannot be read. {error}") from None
    return with_columns(table, COLUMNS[name])


def record_baseline(results: Path, baseline: Path) -> None:
    """Write or replace the baseline. A folder that holds anything else is refused."""
    recorded = Baseline.of(read_run(results))
    if baseline.is_file() or (any(baseline.glob("[!.]*")) and not _holds_baseline(baseline)):
        raise BayesBenchError(f"{baseline} is neither empty nor a baseline. Choose another folder.")
    # The manifest is first, so that a folder that was left half written is still known as ours.
    rows = {name: len(table) for name, table in recorded._asdict().items()}
    manifest = json.dumps({"format_version": FORMAT_VERSION, "rows": rows})
    write_text(baseline / "manifest.json", manifest + "\n")
    for name, table in recorded._asdict().items():
        # By case, so that a reordered config changes no line.
        order = KEYS if name == "scores" else ["case"]
        write_csv(_rounded(table).sort_values(order, kind="stable"), baseline / f"{name}.csv")


def _holds_baseline(folder: Path) -> bool:
    try:
        return _is_baseline(read_manifest(folder)) and not (folder / "tables").exists()
    except BayesBenchError:
        return False


def _rounded(table: pd.DataFrame) -> pd.DataFrame:
    """Without the digits that differ from one machine to the next."""
    table = table.round(dict.fromkeys([*ERRORS, "log_evidence"], 6))
    for name in table.columns:
        if name.startswith("mcse_") or name.endswith(("seconds", "_se", "ess")):
            table[name] = table[name].map(lambda value: float(f"{value:.3g}"))
    return table
