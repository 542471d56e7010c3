"""One case's errors against seconds and against evaluations."""

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from bayesbench.bench.report import palette, yardstick
from bayesbench.bench.report.figures import canvas
from bayesbench.bench.report.judging import TOLERANCE
from bayesbench.bench.report.palette import Styles

_COSTS = {"seconds": "Seconds, after compilation", "evaluations": "Evaluations of the density"}
_ERRORS = ("error", "error_low", "error_high")


def cost_figure(answers: pd.DataFrame, baseline: pd.Series, styles: Styles) -> canvas.Plot:
    nuts = yardstick.error_curve(baseline)
    sampler = baseline["baseline"] + " (uncertified)" * (not baseline["baseline_certified"])
    rows = answers[answers["scored"] & np.isfinite(answers["error"])]
    if rows.empty:
        return canvas.notice("No complete answer could be scored.")
    fields = ["method", "setting", *_COSTS, *_ERRORS, "noise", "trusted", "wrongly_trusted"]
    data = pd.concat([rows[fields], nuts.assign(method=sampler, setting="")])
    rows = rows.assign(**{f"drawn_{e}": rows[e].clip(*canvas.ERROR_RANGE) for e in _ERRORS})
    noise = rows["noise"].max()
    heights = [*rows["drawn_error_low"], *rows["drawn_error_high"], *nuts["error"]]
    heights += [TOLERANCE, noise or TOLERANCE]
    figure = Figure(figsize=(canvas.WIDTH, 3.9))
    panels = figure.subplots(1, 2, sharey=True)
    for axes, (cost, label) in zip(panels, _COSTS.items(), strict=True):
        # A closed form may evaluate nothing, which a logarithmic axis cannot show.
        least = 1 if cost == "evaluations" else 1e-6
        points = rows.assign(cost=rows[cost].clip(lower=least)).sort_values("cost")
        wrong = points[points["wrongly_trusted"]]
        axes.plot(wrong["cost"], wrong["drawn_error"], **canvas.ALARM_RING)
        axes.plot(nuts[cost], nuts["error"], **canvas.NUTS_LINE)
        spread = points[points["seeds"] > 1]
        colours = [styles[method].colour for method in spread["method"]]
        ends = spread["drawn_error_low"], spread["drawn_error_high"]
        axes.vlines(spread["cost"], *ends, colors=colours, linewidth=2.5, alpha=0.45)
        for method, own in points.groupby("method"):
            x, y, trusted = (own[name].to_numpy() for name in ("cost", "drawn_error", "trusted"))
            style = styles[method]
            axes.plot(x, y, color=style.colour, linewidth=0.9, alpha=0.55)
            axes.plot(x, y, linestyle="none", zorder=3, **canvas.marks(style, filled=False))
            axes.plot(x[trusted], y[trusted], linestyle="none", zorder=3, **canvas.marks(style))
        tolerance = canvas.tolerance_line(axes)
        if noise:
            axes.axhspan(min(heights) / 2, noise, color=palette.PALE, alpha=0.7, zorder=0)
        costs = pd.concat([points["cost"], nuts[cost]]).dropna()
        axes.set_xlim((costs.min() / 2.2, costs.max() * 2.2) if len(costs) else (1, 10))
        axes.set_xlabel(label)
        canvas.logarithmic(axes, "x", ticks=6)
    panels[0].set(ylim=(min(heights) / 2, max(heights) * 2), ylabel="Worst error, in posterior sds")
    for axes in panels:
        canvas.error_axis(axes, rows["error"])
    keys = canvas.method_keys(rows["method"].unique(), styles)
    guides = _guides(rows, sampler if len(nuts) else "", noise > 0)
    canvas.legend_below(figure, [*keys, tolerance, *guides])
    canvas.mark_uncertified(figure, rows["uncertified"].any())
    return canvas.Plot(figure, data)


def _guides(rows: pd.DataFrame, sampler: str, noise: bool) -> list[Artist]:
    hollow = canvas.marks(palette.Style(palette.GREY, "o"), filled=False)
    keys: list[Artist] = [canvas.key("hollow: not trusted", linestyle="none", **hollow)]
    if rows["seeds"].gt(1).any():
        bar = {"marker": "|", "markersize": 11, "markeredgewidth": 2.5, "color": palette.GOLD}
        keys.append(canvas.key("interval over seeds", linestyle="none", **bar))
    if rows["wrongly_trusted"].any():
        keys.append(canvas.key("wrongly trusted", **canvas.ALARM_RING | {"markersize": 11}))
    if sampler:
        keys.append(canvas.key(f"{sampler}, to ESS 10,000", **canvas.NUTS_LINE))
    if noise:
        keys.append(Patch(color=palette.PALE, label="noise: all tied"))
    return keys
