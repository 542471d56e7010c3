"""The share of cases solved within a given time."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from bayesbench.bench.report import palette, wording
from bayesbench.bench.report.figures import canvas
from bayesbench.bench.report.judging import fastest_solving, judged_cases
from bayesbench.bench.report.palette import Styles

# More lines than this cannot be followed by eye, so further methods get further panels.
_LINES_IN_A_PANEL = 5


def solved_figure(
    judged: pd.DataFrame, methods: Sequence[str], nuts_seconds: pd.DataFrame, styles: Styles
) -> Figure:
    """`nuts_seconds` is from `yardstick.time_range`."""
    fastest, cases = fastest_solving(judged), judged_cases(judged)
    fastest = fastest[fastest["seconds"] > 0]
    if fastest.empty:
        return canvas.notice("No method solved a case.")
    nuts = nuts_seconds.reindex(cases).dropna()
    times = pd.concat([fastest["seconds"], nuts["tolerance"], nuts["full"]])
    start, end = times.min() / 2, times.max() * 2

    def steps(seconds: pd.Series) -> tuple[list[float], np.ndarray]:
        counts = np.minimum(np.arange(len(seconds) + 2), len(seconds))
        return [start, *sorted(seconds), end], counts / len(cases)

    curves = {name: steps(fastest.loc[fastest["method"].eq(name), "seconds"]) for name in methods}
    groups = _panels([method for method in methods if len(curves[method][0]) > 2], styles)
    columns = min(len(groups), 2)
    rows = -(-len(groups) // columns)
    figure = Figure(figsize=(canvas.WIDTH, 3.3 * rows))
    for place, group in enumerate(groups):
        axes = figure.add_subplot(rows, columns, place + 1)
        for method in (method for method in methods if method not in group):
            axes.step(*curves[method], where="post", color=palette.PALE, linewidth=0.9, zorder=1)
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
            label = "NUTS" + f" ({len(nuts)} timed)" * (len(nuts) < len(cases))
            (early, share), (late, _) = steps(nuts["tolerance"]), steps(nuts["full"])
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
            handles=lines, loc="lower left", bbox_to_anchor=(0, 1), ncols=3, columnspacing=1
        )
    if count := judged.loc[judged["uncertified"], "case"].nunique():
        note = f"{wording.plural(count, 'case')} judged against an uncertified gold standard"
        figure.supxlabel(f"{wording.UNCERTIFIED} {note}", fontsize=8.5, color=palette.VERMILION)
    return figure


def _panels(methods: Sequence[str], styles: Styles) -> list[list[str]]:
    """The methods in order, each in the first panel with room, and without its colour if any is."""
    panels: list[list[str]] = [[] for _ in range(0, len(methods), _LINES_IN_A_PANEL)]
    for method in methods:
        colour = styles[method].colour
        roomy = [panel for panel in panels if len(panel) < _LINES_IN_A_PANEL]
        min(roomy, key=lambda panel: sum(styles[m].colour == colour for m in panel)).append(method)
    return panels
