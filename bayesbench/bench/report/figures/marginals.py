"""The methods' marginals and pairs, laid over the gold standard's."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from bayesbench.bench.report import palette, wording
from bayesbench.bench.report.figures import canvas
from bayesbench.bench.report.marginals import GOLD, Interval, Marginal, marginals_data
from bayesbench.bench.report.palette import Style, Styles
from bayesbench.bench.report.parameters import Shown

_POINTS = 1500


def marginals_figure(
    marginals: Sequence[Marginal], listed: Sequence[Shown], drawn: Sequence[Shown], styles: Styles
) -> canvas.Plot:
    """For each parameter: the densities of `drawn`, above the intervals of `listed`."""
    has_gold = GOLD in marginals[0].densities
    heights = [1.9] * (has_gold or bool(drawn)) + [0.3 + 0.2 * (len(listed) + 1)]
    width = min(canvas.WIDTH, 4.5 + 3 * len(marginals))
    figure = Figure(figsize=(width, sum(heights) + 0.5))
    grid = figure.subplots(
        len(heights), len(marginals), squeeze=False, sharex="col", height_ratios=heights
    )
    for panels, marginal in zip(grid.T, marginals, strict=True):
        if len(panels) == 2:
            _densities(panels[0], marginal, drawn, styles)
        _intervals(panels[-1], marginal, listed, styles)
        panels[0].set_title(wording.clipped(marginal.label, 22))
    names = [wording.clipped(one.name, 34) for one in listed]
    grid[-1, 0].set_yticks(range(len(listed) + 1), [GOLD, *names])
    keys: list[Artist] = [Patch(color=palette.GOLD, label=GOLD)] * has_gold
    keys += [
        canvas.key(wording.clipped(one.name, 34), **canvas.marks(styles[one.row.method]))
        for one in drawn
    ]
    keys.append(Patch(color=palette.PALE, label="gold standard, 5% to 95%"))
    keys.append(canvas.key("gold standard's median", color=palette.GREY, linewidth=0.7))
    if any(one.from_moments for marginal in marginals for one in marginal.intervals.values()):
        keys.append(canvas.key("mean ± 1.64 sd", color=palette.INK, linestyle=":"))
    if len(heights) == 2:
        grid[0, 0].set_ylabel("Density")
    canvas.legend_below(figure, keys, columns=3 if len(marginals) > 1 else 2)
    return canvas.Plot(figure, marginals_data(marginals, listed))


def pairs_figure(
    pair: Sequence[Marginal],
    draws: Mapping[str, pd.DataFrame],
    drawn: Sequence[Shown],
    styles: Styles,
) -> canvas.Plot:
    """Two parameters against each other, in a panel for each answer."""
    x, y = pair
    figure = Figure(figsize=(min(canvas.WIDTH, 1.5 + 3 * len(drawn)), 2.9))
    panels = figure.subplots(1, len(drawn), squeeze=False, sharex=True, sharey=True)[0]
    dots = {"linestyle": "none", "marker": "o", "markeredgewidth": 0, "rasterized": True}
    # Equally many of each, because more points would make a cloud look wider.
    names = {GOLD: GOLD} | {one.key: one.name for one in drawn}
    count = min(_POINTS, *(len(draws[key]) for key in names))
    # At random, because every nth draw of a product rule or a Sobol sequence forms a pattern.
    points = {
        key: draws[key][[x.label, y.label]].sample(count, random_state=0).to_numpy().T
        for key in names
    }
    for axes, one in zip(panels, drawn, strict=True):
        axes.plot(*points[GOLD], color=palette.GOLD, markersize=3.5, **dots)
        axes.plot(*points[one.key], color=styles[one.row.method].colour, markersize=1.9, **dots)
        axes.set_title("\n".join(wording.clipped(part, 24) for part in one.name.split(" ", 1)))
        axes.set_xlabel(wording.clipped(x.label, 24))
    panels[0].set(xlim=x.window, ylim=y.window, ylabel=wording.clipped(y.label, 24))
    panels[0].locator_params(nbins=3)
    canvas.legend_below(figure, [Patch(color=palette.GOLD, label=GOLD)])
    data = pd.concat(
        pd.DataFrame({"series": name, "x": points[key][0], "y": points[key][1]})
        for key, name in names.items()
    )
    return canvas.Plot(figure, data.assign(x_parameter=x.label, y_parameter=y.label))


def _densities(axes: Axes, marginal: Marginal, drawn: Sequence[Shown], styles: Styles) -> None:
    densities = marginal.densities
    if GOLD in densities:
        axes.fill_between(marginal.grid, densities[GOLD], color=palette.GOLD, linewidth=0)
    for order, one in enumerate(one for one in drawn if one.key in densities):
        look, marked = canvas.marks(styles[one.row.method], size=5), (8 + 6 * order, 28)
        axes.plot(marginal.grid, densities[one.key], linewidth=1.3, markevery=marked, **look)
    axes.set(yticks=[], ylim=(0, None))


def _intervals(axes: Axes, marginal: Marginal, listed: Sequence[Shown], styles: Styles) -> None:
    window, gold = marginal.window, marginal.intervals[GOLD]
    _interval(axes, 0, gold, Style(palette.INK, "|"), window)
    if np.isfinite(gold).all():
        axes.axvspan(gold.low, gold.high, color=palette.PALE, linewidth=0, zorder=0)
        axes.axvline(gold.middle, color=palette.GREY, linewidth=0.7, zorder=1)
    for y, one in enumerate(listed, start=1):
        _interval(axes, y, marginal.intervals[one.key], styles[one.row.method], window)
    axes.set(xlim=window, ylim=(len(listed) + 0.7, -0.7), yticks=[])
    axes.xaxis.set_major_locator(MaxNLocator(3))


def _interval(
    axes: Axes, y: int, interval: Interval, style: Style, window: tuple[float, float]
) -> None:
    if np.isnan(interval.middle):
        axes.text(sum(window) / 2, y, "not given", ha="center", va="center", fontsize=8)
    elif not window[0] <= interval.middle <= window[1]:
        left = interval.middle < window[0]
        value = wording.number(interval.middle, 3)
        text, side = (f"← {value}", "left") if left else (f"{value} →", "right")
        axes.text(window[not left], y, text, ha=side, va="bottom", fontsize=8)
    axes.plot(
        interval[:3],
        [y] * 3,
        markevery=[1],
        linewidth=1.5,
        linestyle=":" if interval.from_moments else "-",
        **canvas.marks(style, size=5.5),
    )
