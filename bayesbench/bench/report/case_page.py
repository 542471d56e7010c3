"""One case's page. It depends on no other case, so that it is redone only when its own changes."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from bayesbench.bench.files import CaseFolder
from bayesbench.bench.records import CaseRecord, ReferenceRecord, load
from bayesbench.bench.reference.storage import read_draws, read_stats
from bayesbench.bench.report import judging, palette, parameters, yardstick
from bayesbench.bench.report.advice import advice
from bayesbench.bench.report.certificate import checks
from bayesbench.bench.report.figures import canvas
from bayesbench.bench.report.figures.cost import cost_figure
from bayesbench.bench.report.figures.marginals import Shown, marginals_figure, pairs_figure
from bayesbench.bench.report.files import ReportFolder
from bayesbench.bench.report.rendering import render
from bayesbench.bench.scoring.tables import Tables, read_tables
from bayesbench.bench.scoring.truth import truth_of

LISTED, PLOTTED = 8, 3


def write(out: Path, case: str) -> None:
    tables, folder = read_tables(out), CaseFolder(out, case)
    page = ReportFolder(out).case_page(case)
    [row] = tables.cases[tables.cases["case"].eq(case)].to_dict("records")
    context = {"case": row, "advice": advice(tables, case)}
    with canvas.look():
        # The records of a case that did not run are left from an earlier run, and stale.
        if row["status"] == "ok":
            details, figures = _contents(tables, folder)
        else:
            details, figures = {}, {"cost.svg": canvas.notice("The case did not run.")}
        canvas.save_all(figures, page.parent)
    render("case.html", page, figures=set(figures), **context, **details)


def _contents(tables: Tables, folder: CaseFolder) -> tuple[dict[str, Any], dict[str, Figure]]:
    scores, estimates, references = (
        table[table["case"].eq(folder.case)]
        for table in (tables.scores, tables.estimates, tables.references)
    )
    judged = judging.judge(scores)
    styles = palette.styles(judged["method"])
    description = load(CaseRecord, folder.description)
    reference = (
        load(ReferenceRecord, folder.reference)
        if folder.reference.exists()
        else ReferenceRecord(case=folder.case, status="failed", reason="It was not made.")
    )
    sampled = reference.status == "ok"
    figures: dict[str, Figure] = {}

    hardest = pd.DataFrame()
    if judging.judged_cases(judged):
        rows = parameters.shown_rows(judged)
        hardest = parameters.hardest_parameters(
            truth_of(estimates, reference.certified), estimates, rows
        )
        if len(hardest):
            truth = hardest.head(PLOTTED)
            shown = _shown(folder, judged, rows, estimates, list(truth.index))
            gold = _gold_draws(folder, list(truth.index)) if sampled else pd.DataFrame()
            figures |= _overlays(truth, gold, shown, styles)

    # Constant entries have no diagnostics.
    summary = reference.summary().dropna(subset="ess_bulk").sort_values("ess_bulk")
    if sampled and len(summary):
        figures |= _diagnostics(folder, reference, list(summary.index[:PLOTTED]))
    for figure in figures.values():
        canvas.mark_uncertified(figure, sampled and not reference.certified)
    figures["cost.svg"] = cost_figure(judged, references.iloc[0], styles)
    judged = judged.sort_values(["floored_error", "seconds"])
    details = {
        "description": description,
        "reference": reference,
        "sampler": yardstick.sampler_name(references.iloc[0]),
        "checks": checks(reference),
        "truth": next(iter(judged["truth"]), ""),
        "noise": judged["noise"].max(),
        "styles": styles,
        "answers": list(judged[judged["status"].eq("ok")].itertuples()),
        "absent": list(judged[judged["status"].ne("ok")].sort_values("status").itertuples()),
        "hardest": hardest.head(LISTED),
        "parameters": len(hardest),
        "summary": summary.head(LISTED),
        "diagnosed": len(summary),
    }
    return details, figures


def _shown(
    folder: CaseFolder,
    judged: pd.DataFrame,
    rows: pd.DataFrame,
    estimates: pd.DataFrame,
    labels: list[str],
) -> list[Shown]:
    """Each row's estimates of `labels`, and the draws of the few that are featured."""
    settings = dict(zip(rows["method"], rows["setting"], strict=True))
    draws: dict[str, pd.DataFrame] = {}
    for method in parameters.featured_methods(judged, rows):
        path = folder.approximation_draws(method, settings[method])
        if len(draws) < parameters.MOST_FEATURED and path.exists():
            with np.load(path) as stored:
                frame = pd.DataFrame(stored["draws"], columns=stored["labels"])
            if not (frame := frame.filter(labels).dropna(axis=1, how="all")).empty:
                draws[method] = frame
    wanted = estimates[estimates["parameter"].isin(labels)]
    return [
        Shown(
            method,
            setting,
            parameters.estimates_of(wanted, method, setting).reindex(labels),
            draws.get(method, pd.DataFrame()),
        )
        for method, setting in settings.items()
    ]


def _gold_draws(folder: CaseFolder, labels: list[str]) -> pd.DataFrame:
    draws = read_draws(folder.reference_draws, labels)
    return pd.DataFrame(draws.reshape(-1, len(labels)), columns=labels)


def _overlays(
    truth: pd.DataFrame, gold: pd.DataFrame, shown: list[Shown], styles: palette.Styles
) -> dict[str, Figure]:
    figures = {"marginals.svg": marginals_figure(truth, gold, shown, styles)}
    paired = [one for one in shown if set(truth.index[:2]) <= set(one.draws)]
    if len(gold.columns) > 1 and paired:
        figures["pairs.svg"] = pairs_figure(truth, gold, paired, styles)
    return figures


def _diagnostics(
    folder: CaseFolder, reference: ReferenceRecord, labels: list[str]
) -> dict[str, Figure]:
    # Imported here: ArviZ takes seconds to load, and a case without draws does not need it.
    from bayesbench.bench.report.figures import diagnostics

    draws = read_draws(folder.reference_draws, labels)
    figures = {"rank.svg": diagnostics.rank_figure(draws, labels)}
    # Particles have no order, so an ESS from autocorrelation would be meaningless.
    if reference.sampler != "smc":
        figures["ess.svg"] = diagnostics.ess_figure(draws, labels)
    if (energy := read_stats(folder.reference_draws).get("energy")) is not None:
        figures["energy.svg"] = diagnostics.energy_figure(energy)
    return figures
