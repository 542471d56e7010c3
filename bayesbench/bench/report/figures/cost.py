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


def cost_figure(judged: pd.DataFrame, reference: pd.Series, styles: Styles) -> Figure:
    """`reference` is the case's row of the references table."""
    nuts = yardstick.error_curve(reference)
    rows = judged[judged["scored"] & np.isfinite(judged["error"])]
    if rows.empty:
        return canvas.notice("No complete answer could be scored.")
    rows = rows.assign(shown_error=rows["error"].clip(*canvas.ERROR_RANGE))
    noise = rows["noise"].max()
    heights = [*rows["shown_error"], *nuts["error"], TOLERANCE, noise or TOLERANCE]
    figure = Figure(figsize=(canvas.WIDTH, 3.9))
    panels = figure.subplots(1, 2, sharey=True)
    for axes, (cost, label) in zip(panels, _COSTS.items(), strict=True):
        # A closed form may evaluate nothing, which a logarithmic axis cannot show.
        least = 1 if cost == "evaluations" else 1e-6
        points = rows.assign(cost=rows[cost].clip(lower=least)).sort_values("cost")
        wrong = points[points["wrongly_trusted"]]
        axes.plot(wrong["cost"], wrong["shown_error"], **canvas.ALARM_RING)
        axes.plot(nuts[cost], nuts["error"], **canvas.NUTS_LINE)
        for method, own in points.groupby("method"):
            x, y, trusted = (own[name].to_numpy() for name in ("cost", "shown_error", "trusted"))
            style = styles[method]
            axes.plot(x, y, color=style.colour, linewidth=0.9, alpha=0.55)
            axes.plot(x, y, linestyle="none", zorder=3, **canvas.marks(style, filled=False))
            axes.plot(x[trusted], y[trusted], linestyle="none", zorder=3, **canvas.marks(style))
        axes.axhline(TOLERANCE, color=palette.GREY, linestyle=":")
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
    sampler = yardstick.sampler_name(reference) if len(nuts) else ""
    canvas.legend_below(figure, keys + _guides(rows, sampler, noise > 0))
    canvas.mark_uncertified(figure, rows["uncertified"].any())
    return figure


def _guides(rows: pd.DataFrame, sampler: str, noise: bool) -> list[Artist]:
    hollow = canvas.marks(palette.Style(palette.GREY, "o"), filled=False)
    keys: list[Artist] = [
        canvas.key("hollow: not trusted", linestyle="none", **hollow),
        canvas.key("tolerance", color=palette.GREY, linestyle=":"),
    ]
    if rows["wrongly_trusted"].any():
        keys.append(canvas.key("wrongly trusted", **canvas.ALARM_RING | {"markersize": 11}))
    if sampler:
        keys.append(canvas.key(f"{sampler}, ESS 100 to 10,000", **canvas.NUTS_LINE))
    if noise:
        keys.append(Patch(color=palette.PALE, label="noise floor: all tied"))
    return keys
