"""Dolan and Moré's performance profile: the share of cases solved near the lowest cost."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from bayesbench.bench.report import palette
from bayesbench.bench.report.costs import COSTS, TARGETS, YARDSTICK
from bayesbench.bench.report.figures import canvas
from bayesbench.bench.report.judging import Judged, judged_cases
from bayesbench.bench.report.palette import Styles

# More lines than this, of ours and of peers each, cannot be followed by eye.
_MOST_IN_COLOUR = 5
_REST = {"color": palette.GOLD, "linewidth": 0.7}


def profile_figure(reached: pd.DataFrame, judged: Judged, styles: Styles) -> canvas.Plot:
    """`reached` is from `costs.costs_to_reach`."""
    if reached["method"].eq(YARDSTICK).all():
        return canvas.notice("No method solved a case.")
    cases = len(judged_cases(judged.answers))
    for cost in COSTS:
        spent = reached[cost].clip(lower=canvas.LEAST_COSTS[cost])
        lowest = spent.groupby([reached["target"], reached["case"]]).transform("min")
        reached = reached.assign(**{f"{cost}_factor": spent / lowest})
    own = reached[reached["method"].ne(YARDSTICK)]
    merit = own.groupby("method")["seconds_factor"].agg(["size", "median"])
    merit = merit.sort_values(["size", "median"], ascending=[False, True])
    is_peer = [styles[method].family == "peer" for method in merit.index]
    featured = list(merit.groupby(np.array(is_peer)).head(_MOST_IN_COLOUR).index)
    looks = {name: canvas.marks(styles[name], size=5) | {"zorder": 3} for name in featured}
    looks[YARDSTICK] = canvas.NUTS_LINE | {"zorder": 4}

    figure = Figure(figsize=(canvas.WIDTH, 5.2))
    grid = figure.subplots(len(TARGETS), len(COSTS), sharex="col", sharey=True)
    for column, (cost, label) in zip(grid.T, COSTS.items(), strict=True):
        end = 2 * np.fmax(reached[f"{cost}_factor"].max(), 2)
        for axes, target in zip(column, TARGETS, strict=True):
            for method, rows in reached[reached["target"].eq(target)].groupby("method"):
                if factors := sorted(rows[f"{cost}_factor"].dropna()):
                    shares = np.minimum(np.arange(len(factors) + 2), len(factors)) / cases
                    look = looks.get(method, _REST)
                    marked = slice(1, -1, 1 + len(factors) // 6)
                    axes.step([1, *factors, end], shares, where="post", markevery=marked, **look)
            axes.set(xlim=(0.8, end), ylim=(-0.03, 1.04), title=f"To an error of {target}")
            canvas.logarithmic(axes, "x")
        column[-1].set_xlabel(f"{label}, over the lowest on the case")
    for axes in grid[:, 0]:
        axes.set_ylabel(f"Share of the {cases} cases")
        axes.yaxis.set_major_formatter(PercentFormatter(1))
    keys = canvas.method_keys(featured, styles)
    keys += [canvas.key("the other methods", **_REST)] * (len(merit) > len(featured))
    if timed := judged.baselines["certified_nuts"].sum():
        keys.append(canvas.key(f"{YARDSTICK}; timed on {timed}", **canvas.NUTS_LINE))
    canvas.legend_below(figure, keys, columns=3)
    canvas.mark_uncertified(figure, bool(judged.uncertified))
    return canvas.Plot(figure, reached)
