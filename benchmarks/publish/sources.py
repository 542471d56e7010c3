"""Reads what the measurements left, other than the rows of `auto`."""

import json
import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from bayesbench.bench.check.baseline import read_run
from bayesbench.bench.files import CaseFolder
from bayesbench.bench.records import ReferenceRecord, load
from bayesbench.bench.report.privacy import shareable, without_folders
from bayesbench.core.errors import BayesBenchError
from benchmarks.calibration.fits import OUTCOMES, PROMISES


def read_rows(path: Path, keys: Sequence[str], columns: Sequence[str]) -> pd.DataFrame:
    """The benchmarks append to their files, so the last row with the same keys counts."""
    if not path.exists():
        return pd.DataFrame(columns=[*keys, *columns])
    try:
        rows = pd.read_csv(path, usecols=[*keys, *columns])
    except ValueError as error:
        raise BayesBenchError(f"{path} cannot be read. {error}") from None
    return rows.drop_duplicates(list(keys), keep="last")


def calibration(folder: Path) -> pd.DataFrame:
    """Counts for each family and method, since the fits themselves would take megabytes."""
    keys = ["size", "family", "method"]
    fits = read_rows(folder / "calibration.csv", [*keys, "dataset", "seed"], ["outcome", *PROMISES])
    counts = {"fits": 1} | {outcome: fits["outcome"].eq(outcome) for outcome in OUTCOMES}
    for error, limit in PROMISES.items():
        promise = error.removesuffix("_error")
        counts |= {f"{promise} made": fits[error].notna(), f"{promise} broken": fits[error] > limit}
    return fits[keys].assign(**counts).groupby(keys, as_index=False).sum()


def gold_standards(run: Path) -> tuple[pd.DataFrame, dict[str, pd.DataFrame]]:
    """Their diagnostics, and the means and sds of our own chains. Stan's draws are not ours."""
    table, truths = read_run(run).references, {}
    for case in table.loc[table["status"].eq("ok"), "case"]:
        record = load(ReferenceRecord, CaseFolder(run, case).reference)
        own = record.own or record
        if own.sampler != "stan" and own.status == "ok":
            truths[case] = own.summary()[["mean", "sd"]].rename_axis("parameter").reset_index()
    reasons = [*map(shareable, table["status"], table["reason"])]
    return table.assign(reason=reasons, note=table["note"].map(without_folders)), truths


def copy_report(run: Path, destination: Path) -> bool:
    """The report's first page, with what a git host needs to show it. False if there is none."""
    report = run / "report"
    if not (report / "summary.md").exists():
        return False
    read_run(run)  # which refuses a report that is older than the last run
    patterns = ("summary.md", "fits.csv", "figures/*.svg", "tables/*.csv")
    for path in (path for pattern in patterns for path in report.glob(pattern)):
        (copy := destination / path.relative_to(report)).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(path, copy)
    return True


def manifest_of(run: Path) -> dict[str, Any]:
    return json.loads(without_folders((run / "manifest.json").read_text(encoding="utf-8")))
