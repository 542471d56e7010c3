"""The report's first page, and its Markdown summary."""

import json
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pandas as pd

from bayesbench.bench.files import slug
from bayesbench.bench.report import judging, palette, yardstick
from bayesbench.bench.report.advice import advice, overall_advice
from bayesbench.bench.report.error_map import error_map
from bayesbench.bench.report.figures import canvas
from bayesbench.bench.report.figures.growth import growth_figure
from bayesbench.bench.report.figures.map import map_figure
from bayesbench.bench.report.figures.solved import solved_figure
from bayesbench.bench.report.figures.verdicts import verdicts_figure
from bayesbench.bench.report.files import ReportFolder
from bayesbench.bench.report.growth import find_growths
from bayesbench.bench.report.leaderboard import leaderboard, leaderboard_text
from bayesbench.bench.report.rendering import render
from bayesbench.bench.scoring.tables import Tables, read_tables


def write(out: Path) -> None:
    tables, folder = read_tables(out), ReportFolder(out)
    judged = judging.judge(tables.scores)
    board = leaderboard(tables.scores)
    methods = list(board["method"])
    styles = palette.styles(methods)
    cells = error_map(judged, methods)
    uncertified = list(judged.loc[judged["uncertified"], "case"].unique())
    verdicts = judging.verdict_counts(judged)
    verdicts = verdicts.loc[[method for method in methods if method in verdicts.index]]
    nuts_seconds = yardstick.time_range(tables.references)
    growths = list(find_growths(out, tables, judged))

    with canvas.look():
        figures = {
            "map.svg": map_figure(cells, methods, uncertified),
            "solved.svg": solved_figure(judged, methods, nuts_seconds, styles),
            "verdicts.svg": verdicts_figure(verdicts),
        }
        figures |= {growth.file: growth_figure(growth, styles) for growth in growths}
        canvas.save_all(figures, folder.figures)

    context = {
        "advice": overall_advice(tables),
        "board": list(board.itertuples()),
        "cases": list(_cases(tables, judged)),
        "methods": methods,
        "wrong": list(judged[judged["wrongly_trusted"]].itertuples()),
        "faults": list(_faults(tables, judged).itertuples()),
        "unsolved": judging.unsolved_cases(judged),
        "uncertified": uncertified,
        "judged_cases": len(judging.judged_cases(judged)),
    }
    render("summary.md", folder.summary, table=leaderboard_text(tables.scores), **context)
    manifest = out / "manifest.json"
    render(
        "overview.html",
        folder.index,
        cells=cells,
        bands=palette.BANDS,
        styles=styles,
        growths=growths,
        manifest=json.loads(manifest.read_bytes()) if manifest.exists() else {},
        **context,
    )
    current = {slug(case) for case in tables.cases["case"]}
    for page in folder.cases.glob("*/index.html"):
        if page.parent.name not in current:
            shutil.rmtree(page.parent)


def _cases(tables: Tables, judged: pd.DataFrame) -> Iterator[dict[str, Any]]:
    winners = judging.winners(judged)
    truths = judged.groupby("case")["truth"].first()
    for case in tables.cases.to_dict("records"):
        name = case["case"]
        yield case | {
            "advice": advice(tables, name),
            "truth": truths.get(name, ""),
            "winner": winners.loc[name] if name in winners.index else None,
        }


def _faults(tables: Tables, judged: pd.DataFrame) -> pd.DataFrame:
    """The rows that failed of themselves, and not because their whole case did."""
    sound = tables.cases.loc[tables.cases["status"].eq("ok"), "case"]
    return judged[judged["status"].isin(["failed", "timeout"]) & judged["case"].isin(sound)]
