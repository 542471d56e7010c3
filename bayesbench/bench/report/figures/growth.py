"""How cost and error grow with a family's size knob."""

from typing import Any

import pandas as pd
from matplotlib.figure import Figure

from bayesbench.bench.report import palette, wording
from bayesbench.bench.report.figures import canvas
from bayesbench.bench.report.growth import Growth
from bayesbench.bench.report.palette import Styles

_WINNER: dict[str, Any] = {"linewidth": 2.4, "zorder": 2}
_OTHER: dict[str, Any] = {"linewidth": 0.9, "alpha": 0.45, "zorder": 1}


def growth_figure(growth: Growth, styles: Styles) -> canvas.Plot:
    rows, nuts_seconds = growth.rows, growth.nuts_seconds
    figure = Figure(figsize=(canvas.WIDTH, 3.7))
    cost, error = figure.subplots(1, 2)
    rows = rows.assign(drawn_error=rows["floored_error"].clip(*canvas.ERROR_RANGE))
    sizes = [size for size, _ in growth.winners]
    winners = {row.method for _, row in growth.winners if row}
    doubtful = set(rows.loc[rows["uncertified"], "size"])
    cost.plot(nuts_seconds.sort_index(), **canvas.NUTS_LINE)
    tolerance = canvas.tolerance_line(error)
    wrong = rows[rows["wrongly_trusted"]]
    for axes, column in ((cost, "seconds"), (error, "drawn_error")):
        axes.plot(wrong["size"], wrong[column], **canvas.ALARM_RING)
        for method, own in rows.sort_values("size").groupby("method"):
            x, y, solved = (own[name].to_numpy() for name in ("size", column, "solved"))
            style = styles[method]
            axes.plot(x, y, color=style.colour, **(_WINNER if method in winners else _OTHER))
            axes.plot(x, y, linestyle="none", **canvas.marks(style, False, 6))
            axes.plot(x[solved], y[solved], linestyle="none", **canvas.marks(style, size=6))
        if sizes[0] > 0:
            canvas.logarithmic(axes, "x")
        axes.set_xticks(
            sizes, [wording.number(s, 6) + wording.UNCERTIFIED * (s in doubtful) for s in sizes]
        )
        axes.set_xlabel(wording.clipped(growth.knob))
    cost.set_ylabel("Seconds, after compilation")
    error.set_ylabel("Worst error or noise, in posterior sds")
    canvas.logarithmic(cost, "y")
    canvas.error_axis(error, rows["floored_error"])
    keys = canvas.method_keys(sorted(rows["method"].unique()), styles)
    hollow = canvas.marks(palette.Style(palette.GREY, "o"), filled=False)
    keys.append(canvas.key("hollow: not solved", linestyle="none", **hollow))
    keys += [canvas.key("thick: advised at some size", color=palette.GREY, **_WINNER), tolerance]
    if len(nuts_seconds):
        keys.append(canvas.key("NUTS, to ESS 10,000", **canvas.NUTS_LINE))
    if len(wrong):
        keys.append(canvas.key("wrongly trusted", **canvas.ALARM_RING | {"markersize": 11}))
    canvas.legend_below(figure, keys)
    canvas.mark_uncertified(figure, bool(doubtful))
    fields = ["size", "case", "method", "setting", "seconds", "error", "noise", "solved", "trusted"]
    nuts = nuts_seconds.rename("seconds").reset_index().assign(method="NUTS", case="", setting="")
    return canvas.Plot(figure, pd.concat([rows[fields], nuts]))
