"""Writes an audit's tables, its page and its result."""

import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from bayesbench.bench.audit import figures
from bayesbench.bench.audit.advice import advise, percent, where_doubted, where_wrong
from bayesbench.bench.audit.evidence import Evidence
from bayesbench.bench.audit.plan import PAGE, RESULT, AuditPlan, AuditSettings
from bayesbench.bench.audit.records import GoldCheck, Result, read_trials
from bayesbench.bench.records import load, save
from bayesbench.bench.report import wording
from bayesbench.bench.report.advice import Advice
from bayesbench.bench.report.figures import canvas
from bayesbench.bench.report.files import drafting
from bayesbench.bench.report.privacy import shareable, without_folders
from bayesbench.bench.report.rendering import render
from bayesbench.bench.report.tables import columns
from bayesbench.bench.report.tables.table import Cell, Column, Table
from bayesbench.bench.run.manifest import write_manifest
from bayesbench.bench.scoring.spreadsheet import write_csv
from bayesbench.core.files import replacing


def report(plan: AuditPlan, out: Path) -> None:
    checks = [load(GoldCheck, out / plan.gold_file(pick)) for pick in plan.picks]
    evidence = Evidence(plan.method, plan.simulated, read_trials(plan, out), checks)
    arrays = {n: out / plan.data_file(n) for n in evidence.golds["number"]}
    publish(evidence, plan.settings, out, arrays)


def _link(number: int) -> str:
    return f"datasets/{number}.npz"


def publish(
    evidence: Evidence, settings: AuditSettings, out: Path, arrays: Mapping[int, Path]
) -> Result:
    outcome, sentence = advise(evidence)
    for name in ("fits", "estimates"):
        write_csv(getattr(evidence, name), out / "tables" / f"{name}.csv")
    asked = settings.model_dump(mode="json", exclude={"model", "method", "out"})
    manifest = write_manifest(out, config=asked)
    options = "".join(f", {name}={value!r}" for name, value in settings.options.items())
    call = f"bb.approximate_many(model, datasets, {Path(settings.method).name!r}{options})"
    code = f"import bayesbench as bb\nfits = {without_folders(call)}" * outcome.startswith("holds")
    with drafting(out / PAGE.parent) as draft, canvas.look():
        keys = []
        # A user's own data must not travel with the page.
        for number, path in arrays.items() if evidence.simulated else ():
            with replacing(draft / _link(number)) as scratch, np.load(path) as stored:
                shutil.copyfile(path, scratch)
                keys = stored.files
        render(
            draft,
            ["audit.html"],
            figures.plots_of(evidence),
            _tables(evidence),
            manifest,
            model=settings.model.stem,
            evidence=evidence,
            advice=Advice(sentence, code=code),
            percent=percent,
            wrong=where_wrong(evidence),
            doubts=where_doubted(evidence),
            keys=keys,
        )
    result = Result(
        model=settings.model.stem,
        method=evidence.method,
        datasets=len(evidence.fits),
        simulated=evidence.simulated,
        trusted_share=evidence.trusted_share,
        outcome=outcome,
        advice=wording.plain(sentence),
    )
    save(result, out / RESULT)
    return result


def _tables(evidence: Evidence) -> list[Table]:
    def passed(row: Any) -> Cell:
        return Cell("no", tone="miss") if row.miscalibrated else Cell("yes", tone="good")

    of_calibration = [
        columns.text("Parameter", "parameter"),
        columns.number("Data sets", "datasets"),
        columns.number("In the 50% interval", "coverage50", percent),
        columns.number("In the 90% interval", "coverage90", percent),
        columns.number("Largest gap in a probability", "largest_gap", wording.number),
        columns.number("p-value", "p_value", wording.number),
        Column("Calibrated", ["miscalibrated"], passed),
    ]
    corrected = (
        "The largest gap is between a probability that the method gives and how often that came "
        "true. Each parameter has three tests, and its p-value is their least, times the count of "
        "all. It is not calibrated if that is below 0.01 and the gap is above 0.02."
    )

    def name(row: Any) -> Cell:
        return Cell(row.dataset, href=_link(row.number) * evidence.simulated)

    # A gold standard that raised an error has no figure for the noise.
    golds = _shareable(evidence.golds, evidence.golds["noise"].isna())
    fits = _shareable(evidence.fits, ~evidence.fits["answered"])
    doubted = fits[~fits["trusted"]].groupby("cause")
    causes = doubted[["dataset", "reason"]].first().assign(datasets=doubted.size()).reset_index()
    of_golds = [
        Column("Data set", ["dataset"], name),
        columns.text("How it was chosen", "chosen"),
        Column("Verdict", ["trusted", "breaks_promise", "certified"], _verdict),
        columns.error("Error", "error"),
        columns.number("Noise", "noise", wording.number),
        columns.text("Worst parameter", "worst_parameter"),
        columns.prose("Fault of the gold standard", "reason"),
    ]
    of_causes = [
        columns.text("Check that did not pass", "cause"),
        columns.number("Data sets", "datasets"),
        columns.text("The first of them", "dataset"),
        columns.prose("Its reason", "reason"),
    ]
    tables = [
        Table("calibration", evidence.calibration, of_calibration, corrected),
        Table("gold", golds, of_golds),
        Table("doubts", causes.sort_values("datasets", ascending=False), of_causes),
    ]
    if (where_trusted := evidence.calibration_where_trusted) is not evidence.calibration:
        tables.append(Table("trusted", where_trusted, of_calibration, corrected))
    return tables


def _shareable(rows: pd.DataFrame, failed: pd.Series) -> pd.DataFrame:
    statuses = np.where(failed, "failed", "ok")
    return rows.assign(reason=list(map(shareable, statuses, rows["reason"])))


def _verdict(row: Any) -> Cell:
    said = "trusted" if row.trusted else "doubted"
    if not row.certified:
        return Cell(said, "gold standard not certified", "plain")
    if row.wrongly_trusted:
        return Cell("wrongly trusted", tone="wrong")
    if row.breaks_promise:
        return Cell(f"{said} and off", tone="miss")
    return Cell(f"{said} and right", tone="good")
