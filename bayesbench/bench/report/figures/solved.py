"""The share of cases solved within a given time."""

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from bayesbench.bench.report import palette, wording
from bayesbench.bench.report.figures import canvas
from bayesbench.bench.report.judging import Judged, judged_cases
from bayesbench.bench.report.palette import Styles

# More lines than this cannot be followed by eye, so further methods get further panels.
_LINES_IN_A_PANEL = 6
_NUTS_EDGES = {
    "baseline_tolerance_seconds": "to the tolerance",
    "baseline_full_seconds": "to ESS 10,000",
}


def solved_figure(judged: Judged, board: pd.DataFrame, styles: Styles) -> canvas.Plot:
    """Each method is at the setting that the leaderboard shows."""
    methods, cases = list(board["method"]), judged_cases(judged.answers)
    solved = judged.answers.merge(board[["method", "setting"]])
    solved = solved[solved["solved"] & (solved["seconds"] > 0)]
    if solved.empty:
        return canvas.notice("No method solved a case.")
    nuts = judged.baselines[judged.baselines["certified_nuts"]].reset_index()
    edges = [
        nuts.assign(method="NUTS", setting=setting, seconds=nuts[field])
        for field, setting in _NUTS_EDGES.items()
    ]
    fields = ["method", "setting", "case", "seconds"]
    data = pd.concat([part[fields].sort_values(["method", "seconds"]) for part in (solved, *edges)])
    start, end = data["seconds"].min() / 2, data["seconds"].max() * 2

    def steps(seconds: pd.Series) -> tuple[list[float], np.ndarray]:
        counts = np.minimum(np.arange(len(seconds) + 2), len(seconds))
        return [start, *sorted(seconds), end], counts / len(cases)

    curves = {name: steps(solved.loc[solved["method"].eq(name), "seconds"]) for name in methods}
    drawn = [method for method in methods if len(curves[method][0]) > 2]
    groups = np.array_split(drawn, -(-len(drawn) // _LINES_IN_A_PANEL))
    columns = min(len(groups), 2)
    rows = -(-len(groups) // columns)
    figure = Figure(figsize=(canvas.WIDTH, 3.2 * rows))
    for place, group in enumerate(groups):
        axes = figure.add_subplot(rows, columns, place + 1)
        lines: list[Artist] = []
        for order, method in enumerate(group):
            x, y = curves[method]
            lines += axes.step(
                x,
                y,
                where="post",
                linewidth=1.6,
                zorder=9 - order,
                markevery=slice(1, -1, max(1, len(x) // 7)),
                label=wording.clipped(method, 24),
                **canvas.marks(styles[method], size=6),
            )
        if len(nuts):
            label = f"NUTS, on {wording.plural(len(nuts), 'case')}"
            (early, share), (late, _) = (steps(edge["seconds"]) for edge in edges)
            band = axes.fill_betweenx(
                share[:-1], [*early[1:-1], end], [*late[1:-1], end], step="post", label=label
            )
            band.set(color=palette.INK, alpha=0.12, linewidth=0, zorder=0)
            lines.append(band)
        axes.set(xlim=(start, end), ylim=(-0.03, 1.04))
        axes.set(xlabel="Seconds, after compilation", ylabel=f"Solved, of {len(cases)}")
        canvas.logarithmic(axes, "x")
        axes.yaxis.set_major_formatter(PercentFormatter(1))
        axes.legend(
            handles=lines, loc="lower left", bbox_to_anchor=(0, 1), ncols=2, columnspacing=1
        )
    if count := len(judged.uncertified):
        note = f"{wording.plural(count, 'case')} judged against an uncertified gold standard"
        figure.supxlabel(f"{wording.UNCERTIFIED} {note}", fontsize=8.5, color=palette.VERMILION)
    return canvas.Plot(figure, data)
