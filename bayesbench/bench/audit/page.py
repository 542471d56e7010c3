"""Writes an audit's tables, its page and its result."""

import json
import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from bayesbench.bench.audit import figures
from bayesbench.bench.audit.advice import advise, described, percent
from bayesbench.bench.audit.evidence import Evidence
from bayesbench.bench.audit.plan import PAGE, RESULT, AuditPlan, AuditSettings
from bayesbench.bench.audit.records import GoldCheck, Result, read_trials
from bayesbench.bench.files import replacing
from bayesbench.bench.records import load, save
from bayesbench.bench.report import wording
from bayesbench.bench.report.figures import canvas
from bayesbench.bench.report.files import drafting
from bayesbench.bench.report.provenance import read_provenance
from bayesbench.bench.report.rendering import render
from bayesbench.bench.report.tables import columns, export
from bayesbench.bench.report.tables.table import Cell, Column, Table
from bayesbench.bench.run.manifest import surroundings
from bayesbench.bench.scoring.spreadsheet import write_csv

WORDS = {
    "Trusted": "The method's own checks passed. That promises means within 0.1 posterior sd, and "
    "sds within 10%.",
    "Calibrated": "Over data sets drawn from the prior, a 90% interval holds the true value 90% of "
    "the time, and likewise for every other interval.",
    "Gold standard": "Long runs of PyMC's NUTS on the same data. It counts only if its "
    "diagnostics certify it.",
}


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
    with replacing(out / "manifest.json") as scratch:
        asked = settings.model_dump(mode="json", exclude={"model", "method", "out"})
        scratch.write_text(json.dumps(surroundings() | {"config": asked}, indent=2) + "\n")
    with drafting(out / PAGE.parent) as folder:
        for number, path in arrays.items():
            with replacing(folder / _link(number)) as scratch:
                shutil.copyfile(path, scratch)
        tables = {table.name: table for table in _tables(evidence) if len(table.rows)}
        export.save_all(tables.values(), folder / "tables")
        with canvas.look():
            canvas.save_all(plots := figures.plots_of(evidence), folder / "figures")
        call = "".join(f", {name}={value!r}" for name, value in settings.options.items())
        source = Path(settings.method).name
        call = f"bb.approximate_many(model, datasets, {source!r}{call})" * outcome.startswith(
            "holds"
        )
        render(
            "audit.html",
            folder / PAGE.name,
            model=settings.model.stem,
            evidence=evidence,
            advice={"choice": sentence, "call": call, "saving": ""},
            words=WORDS,
            percent=percent,
            regions=_regions(evidence),
            tables=tables,
            figures=plots,
            provenance=read_provenance(out),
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


def _regions(evidence: Evidence) -> list[str]:
    found = {"Doubts": evidence.doubted_regions, "Missed intervals": evidence.missed_regions}
    return [
        f"{kind} gather at {described(region)}: {percent(region.inside)} of the data sets there, "
        f"against {percent(region.outside)} elsewhere."
        for kind, regions in found.items()
        for region in regions[:1]
        if region.is_clear
    ]


def _tables(evidence: Evidence) -> list[Table]:
    def passed(row: Any) -> Cell:
        return Cell("no", tone="miss") if row.miscalibrated else Cell("yes", tone="good")

    of_calibration = [
        columns.text("Parameter", "parameter"),
        columns.number("Data sets", "datasets", wording.fixed),
        columns.number("In the 50% interval", "coverage50", percent),
        columns.number("In the 90% interval", "coverage90", percent),
        columns.number("Largest gap in a probability", "largest_gap", wording.number),
        columns.number("p-value", "p_value", wording.number),
        Column("Calibrated", ["miscalibrated"], passed),
    ]
    corrected = (
        "Each parameter has three tests. Its p-value is their least, times the count of all."
    )
    doubted = evidence.fits[~evidence.fits["trusted"]].groupby("cause")
    causes = doubted[["dataset", "reason"]].first().assign(datasets=doubted.size()).reset_index()
    tables = [
        Table("calibration", evidence.calibration, of_calibration, corrected),
        Table(
            "gold",
            evidence.golds,
            [
                Column("Data set", ["dataset"], lambda r: Cell(r.dataset, href=_link(r.number))),
                columns.text("Chosen", "chosen"),
                Column("Verdict", ["trusted", "breaks_promise", "certified"], _verdict),
                columns.number("Error, in sds", "error", wording.number),
                columns.number("Noise", "noise", wording.number),
                columns.text("Worst parameter", "worst_parameter"),
                columns.prose("Fault of the gold standard", "reason"),
            ],
            "An error is the worst of any mean or sd. Noise is what an exact answer would score.",
        ),
        Table(
            "doubts",
            causes.sort_values("datasets", ascending=False),
            [
                columns.text("Cause", "cause"),
                columns.number("Data sets", "datasets", wording.fixed),
                columns.text("The first", "dataset"),
                columns.prose("Its reason", "reason"),
            ],
        ),
    ]
    if evidence.calibration_where_trusted is not evidence.calibration:
        tables.append(
            Table("trusted", evidence.calibration_where_trusted, of_calibration, corrected)
        )
    return tables


def _verdict(row: Any) -> Cell:
    said = "trusted" if row.trusted else "doubted"
    if not row.certified:
        return Cell(said, "gold standard not certified", "plain")
    if row.wrongly_trusted:
        return Cell("wrongly trusted", tone="wrong")
    return (
        Cell(f"{said} and off", tone="miss")
        if row.breaks_promise
        else Cell(f"{said} and right", tone="good")
    )
