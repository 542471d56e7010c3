"""How cost and error grow with a family's size knob."""

import pandas as pd
from matplotlib.figure import Figure

from bayesbench.bench.report import wording
from bayesbench.bench.report.costs import COSTS
from bayesbench.bench.report.figures import canvas
from bayesbench.bench.report.growth import Growth
from bayesbench.bench.report.judging import TOLERANCE
from bayesbench.bench.report.palette import Styles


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
