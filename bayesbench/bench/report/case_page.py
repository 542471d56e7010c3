"""One case's page. It depends on no other case, so that it is redone only when its own changes."""

from collections import ChainMap
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from bayesbench.bench.files import CaseFolder
from bayesbench.bench.records import CaseRecord, ReferenceRecord, load
from bayesbench.bench.reference.storage import read_draws, read_stats
from bayesbench.bench.report import judging, palette, parameters
from bayesbench.bench.report.advice import advice
from bayesbench.bench.report.costs import costs_to_reach
from bayesbench.bench.report.figures import canvas
from bayesbench.bench.report.figures.cost import cost_figure
from bayesbench.bench.report.figures.marginals import marginals_figure, pairs_figure
from bayesbench.bench.report.files import ReportFolder, drafting
from bayesbench.bench.report.judging import Judged
from bayesbench.bench.report.marginals import GOLD, Marginal
from bayesbench.bench.report.privacy import shareable
from bayesbench.bench.report.provenance import read_provenance
from bayesbench.bench.report.rendering import render
from bayesbench.bench.report.tables import export, of_case, of_run
from bayesbench.bench.report.tables.table import Table
from bayesbench.bench.scoring.tables import read_tables
from bayesbench.bench.scoring.truth import truth_of

LISTED, PLOTTED = 8, 3


def write(out: Path, case: str) -> None:
    stored, page = read_tables(out, case), ReportFolder(out).case_page(case)
    judged = judging.judge(stored)
    [row] = judged.cases.itertuples()
    styles = palette.styles(judged.answers["method"], judged.families)
    with drafting(page.parent) as draft, canvas.look():
        # The records of a case that did not run are left from an earlier run, and stale.
        ran = row.status == "ok"
        parts = list(_parts(CaseFolder(out, case), judged, stored.estimates, styles)) if ran else []
        figures = {name: plot for part in parts for name, plot in part.figures.items()}
        tables = {table.name: table for part in parts for table in part.tables if len(table.rows)}
        canvas.save_all(figures, draft)
        export.save_all(tables.values(), draft / "tables")
        render(
            "case.html",
            draft / page.name,
            case=row,
            advice=advice(judged),
            replicated=bool(judged.answers["seeds"].gt(1).any()),
            styles=styles,
            figures=figures,
            tables=tables,
            provenance=read_provenance(out),
            **ChainMap(*(part.facts for part in parts)),
        )


class _Part(NamedTuple):
    figures: dict[str, canvas.Plot]
    tables: list[Table]
    facts: dict[str, Any]


def _parts(
    folder: CaseFolder, judged: Judged, estimates: pd.DataFrame, styles: palette.Styles
) -> Iterator[_Part]:
    answers, methods = judged.answers, list(judged.answers["method"].unique())
    reference = ReferenceRecord(case=folder.case, status="failed", reason="Its job left no record.")
    if folder.reference.exists():
        reference = load(ReferenceRecord, folder.reference)
    reference.reason = shareable(reference.status, reference.reason)
    reference.note = shareable("ok", reference.note)
    tables = of_case.answer_tables(judged, reference)
    tables.append(of_run.reach_table(costs_to_reach(judged), judged, methods))
    tables.append(of_run.methods_table(answers, methods))
    facts = {
        "description": load(CaseRecord, folder.description),
        "reference": reference,
        "noise": answers["noise"].median(),
        "wrong": list(answers[answers["wrongly_trusted"]].itertuples()),
    }
    yield _Part({"cost": cost_figure(answers, judged.baselines, styles)}, tables, facts)
    sampled = reference.status == "ok"
    parts = [_gold_standard(folder, reference)] if sampled else []
    if answers["scored"].any():
        parts.append(_marginals(folder, answers, estimates, reference, styles))
    for part in parts:
        for plot in part.figures.values():
            canvas.mark_uncertified(plot.figure, sampled and not reference.certified)
        yield part


def _marginals(
    folder: CaseFolder,
    answers: pd.DataFrame,
    estimates: pd.DataFrame,
    reference: ReferenceRecord,
    styles: palette.Styles,
) -> _Part:
    truth = truth_of(estimates, reference.certified)
    shown = parameters.shown_answers(answers, estimates, truth)
    hardest = parameters.hardest_parameters(truth, shown, LISTED)
    labels = list(hardest.index)
    draws = {one.key: one.draws(folder, labels) for one in shown}
    if reference.status == "ok":
        gold = read_draws(folder.reference_draws, labels)
        draws[GOLD] = pd.DataFrame(gold.reshape(-1, len(labels)), columns=labels)
    marginals = [Marginal.of(row, shown, draws) for _, row in hardest.iterrows()]

    ordered = parameters.by_interest(answers, shown)
    featured = [one for one in ordered if not draws[one.key].empty][: parameters.MOST_FEATURED]
    listed = [one for one in shown if one in ordered]
    figures = {"marginals": marginals_figure(marginals[:PLOTTED], listed, featured, styles)}
    paired = [one for one in featured if set(labels[:2]) <= set(draws[one.key])]
    if len(labels) > 1 and GOLD in draws and paired:
        figures["pairs"] = pairs_figure(marginals[:2], draws, paired, styles)
    drawn = {key for key, frame in draws.items() if len(frame)}
    facts = {"marginals": marginals, "shown": shown, "first_shown": ordered[0], "drawn": drawn}
    facts |= {"gold": GOLD, "parameters": len(truth.table)}
    facts["lacks_draws"] = any(len(draws[key].columns) < len(labels) for key in drawn)
    table = of_case.estimates_table(parameters.beside_the_truth(truth, shown, labels))
    return _Part(figures, [table], facts)


def _gold_standard(folder: CaseFolder, reference: ReferenceRecord) -> _Part:
    # Constant entries have no diagnostics.
    summary = reference.summary().dropna(subset="ess_bulk").sort_values("ess_bulk")
    tables = [of_case.certificate_table(reference), of_case.summary_table(summary.head(LISTED))]
    figures = {}
    if labels := list(summary.index[:PLOTTED]):
        # Imported here: ArviZ takes seconds to load, and a case without draws does not need it.
        from bayesbench.bench.report.figures import diagnostics

        draws = read_draws(folder.reference_draws, labels)
        figures["rank"] = diagnostics.rank_figure(draws, labels)
        # Particles have no order, so an ESS from autocorrelation would be meaningless.
        if reference.sampler != "smc":
            figures["ess"] = diagnostics.ess_figure(draws, labels)
        if (energy := read_stats(folder.reference_draws).get("energy")) is not None:
            figures["energy"] = diagnostics.energy_figure(energy)
    return _Part(figures, tables, {"diagnosed": len(summary)})
