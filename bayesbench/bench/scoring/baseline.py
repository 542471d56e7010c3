"""A run reduced to what the check needs: small enough to commit, and a row to a line."""

import json
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from bayesbench.bench.files import replacing
from bayesbench.bench.records import FORMAT_VERSION
from bayesbench.bench.scoring import truth
from bayesbench.bench.scoring.columns import KEYS, typed
from bayesbench.bench.scoring.spreadsheet import read_csv, write_csv
from bayesbench.bench.scoring.tables import Tables, read_tables
from bayesbench.core.errors import BayesBenchError

ERRORS = ("mean_error", "sd_error", "quantile_error", "answered_error")
COLUMNS = {
    "scores": {
        **typed("str", *KEYS, "status"),
        **typed("bool", "trusted", "wrongly_trusted"),
        **typed("float", *ERRORS, "log_evidence", "seconds"),
        **typed("Int64", "evaluations"),
    },
    "cases": {
        **typed("str", "case", "truth", "model_digest", "model_probe"),
        **typed("float", "log_evidence", "log_evidence_se", "yardstick_seconds"),
    },
    "truths": typed("str", "case", "parameter") | typed("float", *truth.COLUMNS),
}


class Baseline(NamedTuple):
    """Each case's truth, and each row's errors against it."""

    scores: pd.DataFrame
    cases: pd.DataFrame
    truths: pd.DataFrame

    @classmethod
    def of(cls, tables: Tables) -> "Baseline":
        cases = tables.cases.merge(tables.references, on="case")
        truths = [
            truth.truth_of(tables.estimates[tables.estimates["case"] == case], certified)
            .table.rename_axis("parameter")
            .reset_index()
            .assign(case=case)
            for case, certified in zip(cases["case"], cases["certified"], strict=True)
        ]
        parts = (tables.scores, cases, pd.concat(truths) if truths else pd.DataFrame())
        return cls(
            *(
                part.reindex(columns=list(columns))
                for part, columns in zip(parts, COLUMNS.values(), strict=True)
            )
        )


def require_known_format(folder: Path) -> None:
    path = folder / "manifest.json"
    try:
        version = int(json.loads(path.read_bytes())["format_version"])
    except (FileNotFoundError, NotADirectoryError):
        raise BayesBenchError(
            f"{folder} has no manifest.json, so it is neither a finished run nor a baseline."
        ) from None
    except (ValueError, KeyError, TypeError):
        raise BayesBenchError(f"{path} is damaged: it gives no format_version.") from None
    if version > FORMAT_VERSION:
        raise BayesBenchError(
            f"{folder} has format version {version}, and this bayesbench reads up to version "
            f"{FORMAT_VERSION}. Upgrade bayesbench."
        )


def read_run(folder: Path) -> Tables:
    require_known_format(folder)
    if (folder / "truths.csv").exists():
        raise BayesBenchError(
            f"{folder} is a baseline, and a run's results are needed here. "
            "Are the two folders the wrong way round?"
        )
    return read_tables(folder)


def read_baseline(folder: Path) -> Baseline:
    """From a recorded baseline, or from a whole results folder."""
    require_known_format(folder)
    if (folder / "tables").is_dir():
        return Baseline.of(read_tables(folder))
    try:
        return Baseline(*(read_csv(folder / f"{name}.csv", COLUMNS[name]) for name in COLUMNS))
    except (OSError, ValueError, TypeError) as error:
        raise BayesBenchError(f"The baseline in {folder} cannot be read: {error}") from None


def record_baseline(results: Path, baseline: Path) -> None:
    """Write or replace the baseline. A folder that holds anything else is refused."""
    recorded = Baseline.of(read_run(results))
    if baseline.is_file() or (
        any(baseline.glob("[!.]*")) and not (baseline / "truths.csv").exists()
    ):
        raise BayesBenchError(f"{baseline} is neither empty nor a baseline. Choose another folder.")
    for name, table in reversed(recorded._asdict().items()):
        # By case, so that a reordered config changes no line.
        order = KEYS if name == "scores" else ["case"]
        write_csv(_rounded(table).sort_values(order, kind="stable"), baseline / f"{name}.csv")
    with replacing(baseline / "manifest.json") as scratch:
        scratch.write_text(json.dumps({"format_version": FORMAT_VERSION}) + "\n", encoding="utf-8")


def _rounded(table: pd.DataFrame) -> pd.DataFrame:
    """Without the digits that differ from one machine to the next."""
    table = table.round(dict.fromkeys([*ERRORS, "log_evidence"], 6))
    for name in table.columns:
        if name.startswith("mcse_") or name.endswith(("seconds", "_se")):
            table[name] = table[name].map(lambda value: float(f"{value:.3g}"))
    return table
