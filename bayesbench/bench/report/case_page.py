"""One case's page. It depends on no other case, so that it is redone only when its own changes."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd

from bayesbench.bench.files import CaseFolder
from bayesbench.bench.records import ReferenceRecord
from bayesbench.bench.reference.storage import read_draws, read_stats
from bayesbench.bench.report import judging, palette, parameters
from bayesbench.bench.report.advice import advice
from bayesbench.bench.report.costs import costs_to_reach
from bayesbench.bench.report.figures import canvas
from bayesbench.bench.report.figures.cost import cost_figure
from bayesbench.bench.report.figures.marginals import marginals_figure, pairs_figure
from bayesbench.bench.report.files import case_folder, drafting
from bayesbench.bench.report.judging import Judged
from bayesbench.bench.report.marginals import GOLD, Marginal
from bayesbench.bench.report.palette import Styles
from bayesbench.bench.report.privacy import shareable
from bayesbench.bench.report.rendering import render
from bayesbench.bench.report.tables import of_case, of_run
from bayesbench.bench.report.tables.table import Table
from bayesbench.bench.scoring.scores import CaseResults
from bayesbench.bench.scoring.tables import read_tables
from bayesbench.bench.scoring.truth import truth_of

LISTED, PLOTTED = 8, 3


@dataclass
class _Page:
    """Each section adds to it. `facts` are for the template."""

    facts: dict[str, Any]
    figures: dict[str, canvas.Plot] = field(default_factory=dict)
    tables: list[Table] = field(default_factory=list)


def write_case_page(out: Path, case: str) -> None:
    stored = read_tables(out, case)
    judged = judging.judge(stored)
    [row] = judged.cases.itertuples()
    styles = palette.styles(judged.answers["method"], judged.families)
    page = _Page({"case": row, "advice": advice(judged), "styles": styles})
    page.facts["replicated"] = bool(judged.answers["seeds"].gt(1).any())
    with drafting(case_folder(out, case)) as draft, canvas.look():
        # The records of a case that did not run are left from an earlier run, and stale.
        if row.status == "ok":
            _fill(page, CaseFolder(out, case), judged, stored.estimates, styles)
        manifest = out / "manifest.json"
        render(draft, ["case.html"], page.figures, page.tables, manifest, ".", **page.facts)


def _fill(
    page: _Page, folder: CaseFolder, judged: Judged, estimates: pd.DataFrame, styles: Styles
) -> None:
    answers, methods = judged.answers, list(judged.answers["method"].unique())
    results = CaseResults.read(folder, [])
    reference = results.reference
    reference.reason = shareable(reference.status, reference.reason)
    reference.note = shareable("ok", reference.note)
    page.tables += of_case.answer_tables(judged, reference)
    page.tables.append(of_run.reach_table(costs_to_reach(judged), judged, methods))
    page.tables.append(of_run.methods_table(answers, methods))
    page.facts |= {
        "description": results.case,
        "reference": reference,
        "noise": answers["noise"].median(),
        "wrong": list(answers[answers["wrongly_trusted"]].itertuples()),
    }
    if sampled := reference.status == "ok":
        _add_gold_standard(page, folder, reference)
    if answers["scored"].any():
        _add_marginals(page, results, answers, estimates, styles)
    for plot in page.figures.values():
        canvas.mark_uncertified(plot.figure, sampled and not reference.certified)
    page.figures["cost"] = cost_figure(answers, judged.baselines, styles)


def _add_marginals(
    page: _Page,
    results: CaseResults,
    answers: pd.DataFrame,
    estimates: pd.DataFrame,
    styles: Styles,
) -> None:
    folder, reference = results.folder, results.reference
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
    page.figures["marginals"] = marginals_figure(marginals[:PLOTTED], listed, featured, styles)
    paired = [one for one in featured if set(labels[:2]) <= set(draws[one.key])]
    if len(labels) > 1 and GOLD in draws and paired:
        page.figures["pairs"] = pairs_figure(marginals[:2], draws, paired, styles)
    drawn = {key for key, frame in draws.items() if len(frame)}
    page.facts |= {"marginals": marginals, "shown": shown, "first_shown": ordered[0]}
    page.facts |= {"drawn": drawn, "gold": GOLD, "parameters": len(truth.table)}
    page.facts["lacks_draws"] = any(len(draws[key].columns) < len(labels) for key in drawn)
    page.tables.append(of_case.estimates_table(parameters.beside_the_truth(truth, shown, labels)))


def _add_gold_standard(page: _Page, folder: CaseFolder, reference: ReferenceRecord) -> None:
    # Constant entries have no diagnostics.
    summary = reference.summary().dropna(subset="ess_bulk").sort_values("ess_bulk")
    page.tables += [of_case.certificate_table(reference), of_case.summary_table(summary[:LISTED])]
    page.facts["diagnosed"] = len(summary)
    if labels := list(summary.index[:PLOTTED]):
        # Imported here: ArviZ takes seconds to load, and a case without draws does not need it.
        from bayesbench.bench.report.figures import diagnostics

        draws = read_draws(folder.reference_draws, labels)
        page.figures["rank"] = diagnostics.rank_figure(draws, labels)
        # Particles have no order, so an ESS from autocorrelation would be meaningless.
        if reference.sampler != "smc":
            page.figures["ess"] = diagnostics.ess_figure(draws, labels)
        if (energy := read_stats(folder.reference_draws).get("energy")) is not None:
            page.figures["energy"] = diagnostics.energy_figure(energy)
