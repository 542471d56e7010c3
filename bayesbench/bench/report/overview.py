"""The report's first page, and its Markdown summary."""

from pathlib import Path
from typing import Any

import pandas as pd

from bayesbench.bench.report import costs, error_map, judging, palette
from bayesbench.bench.report.advice import finding, overall_advice
from bayesbench.bench.report.figures import canvas
from bayesbench.bench.report.figures.cost import cost_figure
from bayesbench.bench.report.figures.growth import find_growths, growth_figure
from bayesbench.bench.report.figures.map import map_figure
from bayesbench.bench.report.figures.profile import profile_figure
from bayesbench.bench.report.figures.verdicts import verdicts_figure
from bayesbench.bench.report.files import case_folder, drafting, withdraw
from bayesbench.bench.report.judging import Judged
from bayesbench.bench.report.leaderboard import leaderboard, settings_board
from bayesbench.bench.report.privacy import shareable
from bayesbench.bench.report.rendering import render
from bayesbench.bench.report.tables import of_run
from bayesbench.bench.scoring.spreadsheet import write_csv
from bayesbench.bench.scoring.tables import read_tables

# The columns from which every number of the first page follows.
_FITS = [
    *("case", "method", "setting", "seed", "family", "status", "truth", "error", "noise"),
    *("missing", "withheld", "trusted", "wrongly_trusted", "seconds", "evaluations"),
    *("compile_seconds", "baseline", "baseline_certified", "baseline_compile_seconds"),
    *("yardstick_adaptation", "yardstick_seconds", "yardstick_evaluations", "yardstick_error"),
]


def write_overview(out: Path) -> None:
    """Also withdraws the pages of the cases that have left the run."""
    stored = read_tables(out)
    judged = judging.judge(stored)
    answers = judged.answers
    settings = settings_board(answers)
    board = leaderboard(settings)
    methods = list(board["method"])
    styles = palette.styles(methods, judged.families)
    cells = error_map.error_map(answers, methods)
    growths = list(find_growths(out, judged))
    reached = costs.costs_to_reach(judged)
    disputed = stored.references[stored.references["agrees_with_stan"].eq(False)]
    tables = [
        of_run.cases_table(judged),
        of_run.leaderboard_table(board),
        *[of_run.leaderboard_table(settings, "settings")] * (len(settings) > len(board)),
        error_map.map_table(judged, cells, methods),
        of_run.reach_table(reached, judged, methods),
        of_run.methods_table(answers, methods),
        of_run.wrong_table(judged),
        of_run.faults_table(judged),
    ]
    context: dict[str, Any] = {
        "finding": finding(judged) * (len(judged.cases) > 1),
        "advice": overall_advice(judged, board),
        "counts": (counts := _counts(judged)),
        "cases": list(judged.cases["case"]),
        "outcomes": _outcomes(judged),
        "methods": methods,
        "replicated": bool(answers["seeds"].gt(1).any()),
        "uncertified": judged.uncertified,
        "disputed": {row.case: shareable("ok", row.note) for row in disputed.itertuples()},
        "cells": cells,
        "keys": palette.MAP_KEYS,
        "growths": growths,
        "styles": styles,
    }
    with drafting(out / "report") as draft, canvas.look():
        nuts = judged.baselines[judged.baselines["certified_nuts"]]
        figures = {
            "map": map_figure(cells, methods, judged, styles),
            "error-curves": cost_figure(costs.medians(answers), nuts, styles, "Median"),
            "solved": profile_figure(reached, judged, styles),
            "verdicts": verdicts_figure(judging.verdict_counts(judged.fits), methods, styles),
        }
        figures |= {growth.name: growth_figure(growth, styles) for growth in growths}
        write_csv(judged.fits[_FITS], draft / "fits.csv")
        write_csv(pd.DataFrame([counts]), draft / "counts.csv")
        templates = ["summary.md", "overview.html"]
        render(draft, templates, figures, tables, out / "manifest.json", **context)
    current = {case_folder(out, case) for case in judged.cases["case"]}
    for folder in set(out.glob("report/cases/*/")) - current:
        withdraw(folder)


def _outcomes(judged: Judged) -> dict[str, dict[str, float | None]]:
    """The cases by what became of them, with the speedup where MCMC was replaced."""
    answers, cases = judged.answers, judged.cases
    best = judging.replacing(answers).set_index("case")
    right = answers.loc[answers["solved"] & answers["deterministic"], "case"]
    speedups = best["speedup"].where(best["certified_nuts"]).sort_values(ascending=False)
    return {
        "MCMC is replaced on": speedups.to_dict(),
        "One is right, but doubts itself, on": dict.fromkeys(right[~right.isin(best.index)]),
        "No deterministic method is right on": dict.fromkeys(judging.unsolved_cases(answers)),
        "Could not be run": dict.fromkeys(cases.loc[cases["status"].ne("ok"), "case"]),
    }


def _counts(judged: Judged) -> dict[str, int]:
    answers, fits = judged.answers, judged.fits[judged.fits["scored"]]
    peers, ours = fits[fits["family"].eq("peer")], fits[fits["family"].ne("peer")]
    return {
        "cases": len(judged.cases),
        "cases_judged": len(judging.judged_cases(answers)),
        "cases_replaced": len(judging.replacing(answers)),
        "cases_solved": answers.loc[answers["solved"] & answers["deterministic"], "case"].nunique(),
        "cases_unsolved": len(judging.unsolved_cases(answers)),
        "cases_uncertified": len(judged.uncertified),
        "cases_not_run": judged.cases["status"].ne("ok").sum(),
        "fits_trusted": ours["trusted"].sum(),
        "fits_wrongly_trusted": ours["wrongly_trusted"].sum(),
        "peer_fits_trusted": peers["trusted"].sum(),
        "peer_fits_wrongly_trusted": peers["wrongly_trusted"].sum(),
        "fits_withholding": fits["withheld"].gt(0).sum(),
        "scalars_withheld": int(fits["withheld"].sum()),
    }
