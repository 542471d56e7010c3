"""The report's first page, and its Markdown summary."""

from pathlib import Path

import pandas as pd

from bayesbench.bench.report import judging, palette
from bayesbench.bench.report.advice import advice, overall_advice
from bayesbench.bench.report.error_map import error_map, map_data
from bayesbench.bench.report.figures import canvas
from bayesbench.bench.report.figures.growth import growth_figure
from bayesbench.bench.report.figures.map import map_figure
from bayesbench.bench.report.figures.solved import solved_figure
from bayesbench.bench.report.figures.verdicts import verdicts_figure
from bayesbench.bench.report.files import ReportFolder, drafting, withdraw
from bayesbench.bench.report.growth import find_growths
from bayesbench.bench.report.judging import Judged
from bayesbench.bench.report.leaderboard import leaderboard, settings_board
from bayesbench.bench.report.provenance import read_provenance
from bayesbench.bench.report.rendering import render
from bayesbench.bench.report.tables import export, of_run
from bayesbench.bench.scoring.spreadsheet import write_csv
from bayesbench.bench.scoring.tables import read_tables


def write(out: Path) -> None:
    judged, report = judging.judge(read_tables(out)), ReportFolder(out)
    with drafting(report.path) as draft:
        _draw(out, judged, draft)
    for folder in set(report.cases.glob("*/")) - {
        report.case_page(case).parent for case in judged.cases["case"]
    }:
        withdraw(folder)


def _draw(out: Path, judged: Judged, folder: Path) -> None:
    answers = judged.answers
    settings = settings_board(answers)
    board = leaderboard(settings)
    overall = overall_advice(judged, board)
    methods = list(board["method"])
    styles = palette.styles(methods)
    cells = error_map(answers, methods)
    growths = list(find_growths(out, judged))
    counts = _counts(judged)

    with canvas.look():
        figures = {
            "map": canvas.Plot(map_figure(cells, methods, judged.uncertified), map_data(answers)),
            "solved": solved_figure(judged, board, styles),
            "verdicts": verdicts_figure(judging.verdict_counts(judged.fits), methods),
        }
        figures |= {growth.name: growth_figure(growth, styles) for growth in growths}
        canvas.save_all(figures, folder / "figures")

    tables = [
        of_run.leaderboard_table(board),
        of_run.leaderboard_table(settings, "settings"),
        of_run.map_table(judged, cells, methods),
        of_run.cases_table(judged),
        of_run.methods_table(answers, methods),
        of_run.wrong_table(judged),
        of_run.faults_table(judged),
        *([of_run.savings_table(overall)] if overall.is_timed else []),
    ]
    tables = [table for table in tables if len(table.rows)]
    export.save_all(tables, folder / "tables")
    write_csv(of_run.fits_data(judged), folder / "fits.csv")
    write_csv(pd.DataFrame([counts]), folder / "counts.csv")

    context = {
        "advice": overall,
        "tables": {table.name: table for table in tables},
        "counts": counts,
        "cases": list(judged.cases["case"]),
        "methods": methods,
        "replicated": bool(answers["seeds"].gt(1).any()),
        "unsolved": judging.unsolved_cases(answers),
        "uncertified": judged.uncertified,
        "lost": list(judged.cases.loc[judged.cases["status"].ne("ok"), "case"]),
        "provenance": read_provenance(out),
    }
    by_case = {case: advice(judged.only(case)) for case in judged.cases["case"]}
    render("summary.md", folder / "summary.md", by_case=by_case, **context)
    render(
        "overview.html",
        folder / "index.html",
        cells=cells,
        keys=palette.MAP_KEYS,
        styles=styles,
        figures=figures,
        growths=growths,
        **context,
    )


def _counts(judged: Judged) -> dict[str, int]:
    return {
        "cases": len(judged.cases),
        "cases_judged": len(judging.judged_cases(judged.answers)),
        "cases_solved": len(judging.advised(judged.answers)),
        "cases_unsolved": len(judging.unsolved_cases(judged.answers)),
        "cases_uncertified": len(judged.uncertified),
        "cases_not_run": judged.cases["status"].ne("ok").sum(),
        "fits_trusted": (judged.fits["trusted"] & judged.fits["scored"]).sum(),
        "fits_wrongly_trusted": judged.fits["wrongly_trusted"].sum(),
    }
