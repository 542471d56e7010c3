"""One case's page. It depends on no other case, so that it is redone only when its own changes."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd

from bayesbench.bench.files import CaseFolder
from bayesbench.bench.records import CaseRecord, ReferenceRecord, load
from bayesbench.bench.reference.storage import read_draws, read_stats
from bayesbench.bench.report import judging, palette, parameters
from bayesbench.bench.report.advice import advice
from bayesbench.bench.report.figures import canvas
from bayesbench.bench.report.figures.cost import cost_figure
from bayesbench.bench.report.figures.marginals import marginals_figure, pairs_figure
from bayesbench.bench.report.files import ReportFolder, drafting
from bayesbench.bench.report.judging import Judged
from bayesbench.bench.report.marginals import GOLD, Marginal
from bayesbench.bench.report.provenance import read_provenance
from bayesbench.bench.report.rendering import render
from bayesbench.bench.report.tables import export, of_case, of_run
from bayesbench.bench.report.tables.table import Table
from bayesbench.bench.scoring.tables import read_tables
from bayesbench.bench.scoring.truth import truth_of

LISTED, PLOTTED = 8, 3


def write(out: Path, case: str) -> None:
    with drafting(ReportFolder(out).case_page(case).parent) as draft:
        _draw(out, case, draft / "index.html")


def _draw(out: Path, case: str, path: Path) -> None:
    tables = read_tables(out, case)
    judged = judging.judge(tables)
    [row] = judged.cases.itertuples()
    page = _Page(CaseFolder(out, case), judged, palette.styles(judged.answers["method"]))
    with canvas.look():
        # The records of a case that did not run are left from an earlier run, and stale.
        if row.status == "ok":
            page.fill(tables.estimates)
        else:
            page.figures["cost"] = canvas.notice("The case did not run.")
        canvas.save_all(page.figures, path.parent)
    filled = {table.name: table for table in page.tables if len(table.rows)}
    export.save_all(filled.values(), path.parent / "tables")
    render(
        "case.html",
        path,
        case=row,
        advice=advice(judged),
        replicated=bool(judged.answers["seeds"].gt(1).any()),
        styles=page.styles,
        figures=page.figures,
        tables=filled,
        provenance=read_provenance(out),
        **page.facts,
    )


@dataclass
class _Page:
    folder: CaseFolder
    judged: Judged
    styles: palette.Styles
    figures: dict[str, canvas.Plot] = field(default_factory=dict)
    tables: list[Table] = field(default_factory=list)
    facts: dict[str, Any] = field(default_factory=dict)

    def fill(self, estimates: pd.DataFrame) -> None:
        folder, answers = self.folder, self.judged.answers
        reference = ReferenceRecord(case=folder.case, status="failed", reason="It was not made.")
        if folder.reference.exists():
            reference = load(ReferenceRecord, folder.reference)
        sampled = reference.status == "ok"
        if answers["scored"].any():
            self._add_parameters(estimates, reference)
        if sampled:
            self._add_gold_standard(reference)
        for plot in self.figures.values():
            canvas.mark_uncertified(plot.figure, sampled and not reference.certified)
        self.figures["cost"] = cost_figure(answers, self.judged.baselines.iloc[0], self.styles)
        self.tables += of_case.answer_tables(self.judged, reference)
        self.tables.append(of_run.methods_table(answers, list(answers["method"].unique())))
        self.facts |= {
            "description": load(CaseRecord, folder.description),
            "reference": reference,
            "noise": answers["noise"].max(),
            "wrong": list(answers[answers["wrongly_trusted"]].itertuples()),
        }

    def _add_parameters(self, estimates: pd.DataFrame, reference: ReferenceRecord) -> None:
        answers, truth = self.judged.answers, truth_of(estimates, reference.certified)
        shown = parameters.shown_answers(answers, estimates, truth)
        hardest = parameters.hardest_parameters(truth, shown, LISTED)
        labels = list(hardest.index)
        draws = {one.key: one.draws(self.folder, labels) for one in shown}
        if reference.status == "ok":
            gold = read_draws(self.folder.reference_draws, labels)
            draws[GOLD] = pd.DataFrame(gold.reshape(-1, len(labels)), columns=labels)
        marginals = [Marginal.of(row, shown, draws) for _, row in hardest.iterrows()]

        ordered = parameters.by_interest(answers, shown)
        featured = [one for one in ordered if not draws[one.key].empty][: parameters.MOST_FEATURED]
        listed = [one for one in shown if one in ordered]
        self.figures["marginals"] = marginals_figure(
            marginals[:PLOTTED], listed, featured, self.styles
        )
        paired = [one for one in featured if set(labels[:2]) <= set(draws[one.key])]
        if len(labels) > 1 and GOLD in draws and paired:
            self.figures["pairs"] = pairs_figure(marginals[:2], draws, paired, self.styles)
        self.tables += [
            of_case.hardest_table(hardest, answers["noise"].max()),
            of_case.estimates_table(parameters.beside_the_truth(truth, shown, labels)),
        ]
        self.facts |= {"marginals": marginals, "shown": shown, "first_shown": ordered[0]}
        self.facts |= {"gold": GOLD, "parameters": len(truth.table)}
        drawn = {key for key, frame in draws.items() if len(frame)}
        lacks_draws = any(len(draws[key].columns) < len(labels) for key in drawn)
        self.facts |= {"drawn": drawn, "lacks_draws": lacks_draws}

    def _add_gold_standard(self, reference: ReferenceRecord) -> None:
        # Constant entries have no diagnostics.
        summary = reference.summary().dropna(subset="ess_bulk").sort_values("ess_bulk")
        self.tables += [
            of_case.certificate_table(reference),
            of_case.summary_table(summary.head(LISTED)),
        ]
        self.facts["diagnosed"] = len(summary)
        if summary.empty:
            return
        # Imported here: ArviZ takes seconds to load, and a case without draws does not need it.
        from bayesbench.bench.report.figures import diagnostics

        labels = list(summary.index[:PLOTTED])
        draws = read_draws(self.folder.reference_draws, labels)
        self.figures["rank"] = diagnostics.rank_figure(draws, labels)
        # Particles have no order, so an ESS from autocorrelation would be meaningless.
        if reference.sampler != "smc":
            self.figures["ess"] = diagnostics.ess_figure(draws, labels)
        if (energy := read_stats(self.folder.reference_draws).get("energy")) is not None:
            self.figures["energy"] = diagnostics.energy_figure(energy)
