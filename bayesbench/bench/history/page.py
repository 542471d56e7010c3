"""Writes history.csv, and the page of error, trust and cost over the commits."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from bayesbench.bench.files import slug
from bayesbench.bench.history.commits import Commit
from bayesbench.bench.history.steps import history_of
from bayesbench.bench.report import palette, wording
from bayesbench.bench.report.figures import canvas
from bayesbench.bench.report.files import drafting
from bayesbench.bench.report.rendering import render
from bayesbench.bench.report.tables import columns
from bayesbench.bench.report.tables.table import Cell, Column, Table
from bayesbench.bench.scoring.spreadsheet import write_csv

WORDS = {
    "Error": "The worst error of a mean, in posterior sds, or the worst relative error of an sd.",
    "Trusted": "The method's own checks passed.",
    "Step": "A change from the commit before that is larger than bayesbench check allows.",
}
# Each column's title, and the findings that are marked on its plot.
PANELS = {
    "error": ("Error, in posterior sds", "error|evidence|withheld"),
    "trusted": ("Share of the fits that are trusted", "trust|status|row|seeds"),
    "evaluations": ("Evaluations of the density", "evaluations"),
    "seconds": ("Seconds, on each commit's own machine", "seconds"),
}
MARKS: dict[str, dict[str, Any]] = {
    "worse": {"color": palette.VERMILION, "linewidth": 7, "alpha": 0.25},
    "better": {"color": palette.BLUE, "linewidth": 1, "linestyle": "--"},
    "not comparable": {"color": palette.GREY, "linewidth": 1, "linestyle": ":"},
}
MOST_CASES, MOST_TICKS, MOST_STEPS = 9, 14, 500


def write_history(name: str, commits: Sequence[Commit], gaps: Sequence[str], out: Path) -> str:
    """Returns the page's headline."""
    rows, steps = history_of(commits)
    worse = steps[steps["step"] == "worse"]
    headline = f"Nothing became worse over {wording.plural(len(commits), 'commit')}."
    if len(worse):
        latest = commits[worse["number"].max()]
        headline = (
            f"Results became worse in {worse['number'].nunique()} of {len(commits)} commits, "
            f"most recently in {latest.hash[:7]}: {wording.printable(latest.subject)}"
        )
    elif len(commits) == 1:
        headline = "Only one commit has this baseline, so there is nothing to compare."
    latest_first = steps.sort_values("number", ascending=False, kind="stable")
    marked = latest_first[latest_first["step"].isin(MARKS)]
    cases = list(dict.fromkeys([*worse["case"][::-1], *marked["case"]]))[:MOST_CASES]
    files = {case: f"case-{slug(case)}" for case in cases}
    styles = palette.styles(rows["method"])
    with drafting(out) as folder, canvas.look():
        write_csv(rows, folder / "history.csv")
        figures = {"all": _figure(commits, rows, marked, styles)}
        for case in cases:
            own_rows, own_steps = (table[table["case"] == case] for table in (rows, marked))
            figures[files[case]] = _figure(commits, own_rows, own_steps, styles)
        facts: dict[str, Any] = {"name": name, "headline": headline, "gaps": gaps, "cases": files}
        tables = _tables(commits, latest_first)
        render(folder, ["history.html"], figures, tables, None, words=WORDS, **facts)
    return headline


def _figure(
    commits: Sequence[Commit], rows: pd.DataFrame, steps: pd.DataFrame, styles: palette.Styles
) -> canvas.Plot:
    """Geometric means, which a change in any one row moves."""
    rows = rows[rows["status"] != "skipped"]
    sizes = rows[["error", "evaluations", "seconds"]].astype(float)
    sizes["error"] = sizes["error"].clip(*canvas.ERROR_RANGE)
    by = [rows["method"], rows["number"]]
    means = np.exp(np.log(sizes.where(sizes > 0)).groupby(by).mean())
    means["trusted"] = rows["trusted"].groupby(by).mean()

    figure = Figure(figsize=(canvas.WIDTH, 5))
    ticks = range(len(commits) - 1, -1, -1 - (len(commits) - 1) // MOST_TICKS)
    panels = figure.subplots(2, 2, sharex=True).flat
    for axes, (column, (title, shown)) in zip(panels, PANELS.items(), strict=True):
        own_steps = steps[steps["what"].str.contains(f"{shown}|model")]
        for step, number in own_steps[["step", "number"]].drop_duplicates().to_numpy():
            axes.axvline(number, zorder=0, **MARKS[step])
        for method, own in means[column].groupby("method"):
            line = own.droplevel("method").reindex(range(len(commits)))
            axes.plot(line, linewidth=1, **canvas.marks(styles[method], size=4))
        axes.set_title(title)
        axes.set_xticks(ticks, [commits[tick].hash[:7] for tick in ticks], rotation=45, ha="right")
        if column == "trusted":
            axes.set_ylim(-0.05, 1.05)
            axes.yaxis.set_major_formatter(PercentFormatter(1))
        elif means[column].notna().any():
            canvas.logarithmic(axes, "y")
    keys = canvas.method_keys(sorted(rows["method"].unique()), styles)
    keys += [canvas.key(step, **MARKS[step]) for step in MARKS if step in set(steps["step"])]
    canvas.legend_below(figure, keys, columns=5)
    data = means.reset_index()
    return canvas.Plot(figure, data.assign(commit=[commits[n].hash for n in data["number"]]))


def _tables(commits: Sequence[Commit], steps: pd.DataFrame) -> list[Table]:
    def commit(row: Any) -> Cell:
        return Cell(row.commit[:7], commits[row.number].date[:10])

    def kind(row: Any) -> Cell:
        tones: dict[str, Any] = {"worse": "miss", "better": "good"}
        return Cell(row.step, tone=tones.get(row.step, "plain"))

    def change(row: Any) -> str:
        return f"{row.what}: from {row.before} to {row.after}"

    name = Column("Commit", ["commit"], commit, order=lambda row: row.number)
    log = pd.DataFrame([commit[:3] for commit in commits], columns=["commit", "date", "subject"])
    counts = pd.crosstab(steps["number"], steps["step"]).reindex(log.index, columns=[*MARKS])
    log[["worse", "better", "changed"]] = counts.fillna(0).astype(int)
    of_log = [
        name,
        columns.number("Worse", "worse", largest_first=True),
        columns.number("Better", "better", largest_first=True),
        columns.number("Models changed", "changed", largest_first=True),
        Column("Subject", ["subject"], lambda row: wording.printable(row.subject), "prose"),
    ]
    of_steps = [
        name,
        Column("Step", ["step"], kind),
        columns.text("Case", "case"),
        Column("Method", ["method", "setting"], lambda row: Cell(row.method, row.setting)),
        Column("Change", ["what", "before", "after"], change, "prose"),
    ]
    tables = [Table("commits", log.assign(number=log.index)[::-1], of_log)]
    for title, kinds in {
        "worse": ["worse"],
        "better": ["better", "not comparable"],
        "advisory": ["advisory"],
    }.items():
        own = steps[steps["step"].isin(kinds)]
        note = f"The latest {MOST_STEPS} are shown, and the CSV has all." * (len(own) > MOST_STEPS)
        tables.append(Table(title, own.head(MOST_STEPS), of_steps, note, own))
    return tables
