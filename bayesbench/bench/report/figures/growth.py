"""How cost and error grow with a family's size knob."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from bayesbench.bench.files import CaseFolder, slug
from bayesbench.bench.records import CaseRecord, load
from bayesbench.bench.report import judging, wording
from bayesbench.bench.report.costs import COSTS
from bayesbench.bench.report.figures import canvas
from bayesbench.bench.report.judging import TOLERANCE
from bayesbench.bench.report.palette import Styles


@dataclass(frozen=True, eq=False)
class Growth:
    """Cases that differ in `knob` alone.

    `rows` has a scored answer for each method and `size`. `winners` pairs each size with the
    answer that is advised there, or with None. `nuts_seconds` is indexed by size.
    """

    title: str
    knob: str
    rows: pd.DataFrame
    winners: list[tuple[int, Any]]
    nuts_seconds: pd.Series

    @property
    def name(self) -> str:
        return f"growth-{slug(self.title)}"


def find_growths(out: Path, judged: judging.Judged) -> Iterator[Growth]:
    # The setting that a user would be advised, or else that of the map.
    choices = pd.concat(
        [judging.solving(judged.answers, ("case", "method")), judging.on_the_map(judged.answers)]
    )
    choices = choices[np.isfinite(choices["floored_error"])].drop_duplicates(["case", "method"])
    winners = {row.case: row for row in judging.advised(judged.answers).itertuples()}
    baselines = judged.baselines
    nuts_seconds = baselines["yardstick_seconds"].where(baselines["certified_nuts"])
    for (title, knob), members in _series(out, judged.cases).items():
        sizes = pd.Series(members, name="size").sort_values().drop_duplicates()
        rows = choices.join(sizes, on="case", how="inner")
        if len(sizes) > 1 and len(rows):
            fastest = [(size, winners.get(case)) for case, size in sizes.items()]
            nuts = nuts_seconds[sizes.index].set_axis(sizes).dropna()
            yield Growth(title, knob, rows, fastest, nuts)


def _series(out: Path, cases: pd.DataFrame) -> dict[tuple[str, str], dict[str, int]]:
    """Each member's size, by title and knob. One with two knobs belongs to two series."""
    series: dict[tuple[str, str], dict[str, int]] = defaultdict(dict)
    for case in cases.loc[cases["status"].eq("ok") & cases["family"].ne(""), "case"]:
        record = load(CaseRecord, CaseFolder(out, case).description)
        knobs = sorted(record.parameters.items())
        for knob, size in knobs:
            if isinstance(size, int):
                held = "".join(f", {name}={value}" for name, value in knobs if name != knob)
                series[f"{record.family} by {knob}{held}", knob][case] = size
    return series


def growth_figure(growth: Growth, styles: Styles) -> canvas.Plot:
    rows, nuts_seconds = growth.rows, growth.nuts_seconds
    figure = Figure(figsize=(canvas.WIDTH, 3.7))
    cost, error = figure.subplots(1, 2)
    rows = rows.assign(drawn_error=rows["floored_error"].clip(*canvas.ERROR_RANGE))
    cost.plot(nuts_seconds.sort_index(), **canvas.NUTS_LINE)
    error.axhline(TOLERANCE, **canvas.TARGET_LINE)
    for axes, column in ((cost, "seconds"), (error, "drawn_error")):
        for method, own in rows.groupby("method"):
            canvas.curve(axes, own, "size", column, "solved", styles[method])
        if rows["size"].min() > 0:
            canvas.logarithmic(axes, "x")
        axes.set_xlabel(wording.clipped(growth.knob))
    cost.set_ylabel(COSTS["seconds"])
    error.set_ylabel("Worst error or noise, in sds")
    canvas.logarithmic(cost, "y")
    canvas.error_axis(error, rows["floored_error"])
    keys = canvas.method_keys(sorted(rows["method"].unique()), styles)
    keys += [*canvas.point_keys(rows, "not solved"), canvas.key("tolerance", **canvas.TARGET_LINE)]
    keys += [canvas.key("NUTS, to ESS 10,000", **canvas.NUTS_LINE)] * bool(len(nuts_seconds))
    canvas.legend_below(figure, keys)
    canvas.mark_uncertified(figure, rows["uncertified"].any())
    fields = ["size", "case", "method", "setting", "seconds", "error", "noise", "solved", "trusted"]
    nuts = nuts_seconds.rename("seconds").reset_index().assign(method="NUTS", case="", setting="")
    return canvas.Plot(figure, pd.concat([rows[fields], nuts]))
