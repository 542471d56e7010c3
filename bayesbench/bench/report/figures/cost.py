"""Error against gradient evaluations and against seconds, as each method's effort is raised."""

import re

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from bayesbench.bench.report import palette
from bayesbench.bench.report.costs import COSTS, TARGETS
from bayesbench.bench.report.figures import canvas
from bayesbench.bench.report.palette import Styles
from bayesbench.bench.scoring.yardstick import cost_for

_ERRORS = ["error", "error_low", "answered_high"]
_EFFORT = re.compile(r"\w+=[-+.\de]+(?:,|$)|^default$")
_LOST_SEED = {"linestyle": "none", "marker": "x", "markersize": 12, "color": palette.INK}


def cost_figure(
    answers: pd.DataFrame, baselines: pd.DataFrame, styles: Styles, kind: str = "Worst"
) -> canvas.Plot:
    """A curve joins the settings of a method that differ in nothing but numbers."""
    rows = answers[np.isfinite(answers["error"])]
    if rows.empty:
        return canvas.notice("No complete answer could be scored.")
    # The sampler's median error and costs at an ESS of 100 and of 10,000, if it was timed.
    errors = [factor * baselines["yardstick_error"] for factor in (10, 1)]
    nuts = pd.DataFrame([cost_for(baselines, e).assign(error=e).median() for e in errors])
    nuts = nuts.dropna(subset="error")
    sampler = "".join(baselines["baseline"].head(1))
    sampler += " (uncertified)" * (not baselines["baseline_certified"].all())
    fields = ["method", "setting", *COSTS, *_ERRORS, "noise", "trusted", "wrongly_trusted"]
    data = pd.concat([rows[fields], nuts.assign(method=sampler, setting="")])
    drawn = rows.assign(
        variant=rows["setting"].str.replace(_EFFORT, "", regex=True).str.strip(","),
        **{name: rows[name].clip(*canvas.ERROR_RANGE) for name in _ERRORS},
        **{cost: rows[cost].clip(lower=canvas.LEAST_COSTS[cost]) for cost in COSTS},
    )
    noise = rows["noise"].median()
    heights = [*drawn[_ERRORS].to_numpy().ravel(), *nuts["error"], *TARGETS, noise or TARGETS[0]]
    figure = Figure(figsize=(canvas.WIDTH, 4.2))
    panels = figure.subplots(1, 2, sharey=True)
    panels[0].set_yscale("log")
    panels[0].set(ylim=(min(heights) / 2, max(heights) * 2), ylabel=f"{kind} error, in sds")
    for axes, (cost, label) in zip(panels, COSTS.items(), strict=True):
        axes.plot(nuts[cost], nuts["error"], **canvas.NUTS_LINE)
        colours = [styles[method].colour for method in drawn["method"]]
        ends = drawn["error_low"], drawn["answered_high"]
        axes.vlines(drawn[cost], *ends, colors=colours, linewidth=2.5, alpha=0.45)
        axes.plot(cost, "error", data=drawn[drawn["failed"]], **_LOST_SEED)
        for (method, _), own in drawn.groupby(["method", "variant"]):
            canvas.curve(axes, own, cost, "error", "trusted", styles[method])
        for target in TARGETS:
            axes.axhline(target, **canvas.TARGET_LINE)
        if noise:
            axes.axhspan(min(heights) / 2, noise, color=palette.PALE, alpha=0.7, zorder=0)
        spent = pd.concat([drawn[cost], nuts[cost]]).dropna()
        axes.set_xlim((spent.min() / 2.2, spent.max() * 2.2) if len(spent) else (1, 10))
        axes.set_xlabel(label)
        canvas.logarithmic(axes, "x")
        canvas.error_axis(axes, rows["error"])

    keys = canvas.method_keys(rows["method"].unique(), styles)
    keys += canvas.point_keys(rows, "not trusted")
    keys.append(canvas.key("errors of {} and {}".format(*TARGETS), **canvas.TARGET_LINE))
    if rows["error_low"].lt(rows["answered_high"]).any():
        bar = {"marker": "|", "markersize": 11, "markeredgewidth": 2.5, "color": palette.GOLD}
        keys.append(canvas.key("interval over seeds", linestyle="none", **bar))
    keys += [canvas.key("a seed gave no answer", **_LOST_SEED)] * bool(rows["failed"].any())
    keys += [canvas.key(f"{sampler}, to ESS 10,000", **canvas.NUTS_LINE)] * bool(len(nuts))
    keys += [Patch(color=palette.PALE, label="noise: all tied")] * bool(noise)
    canvas.legend_below(figure, keys)
    canvas.mark_uncertified(figure, rows["uncertified"].any())
    return canvas.Plot(figure, data)
