"""The methods' marginals and pairs, laid over the gold standard's."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator
from scipy.ndimage import gaussian_filter1d

from bayesbench.bench.report import palette, wording
from bayesbench.bench.report.figures import canvas
from bayesbench.bench.report.palette import Style, Styles

_GOLD = "#c3c9d1"
_NORMAL_Q95 = 1.6448536
_POINTS, _BINS = 1500, 128


@dataclass(frozen=True)
class Shown:
    """One approximation. `estimates` has a row, and `draws` a column, for each parameter."""

    method: str
    setting: str
    estimates: pd.DataFrame
    draws: pd.DataFrame

    @property
    def label(self) -> str:
        return wording.clipped(wording.with_setting(self.method, self.setting), 38)


def marginals_figure(
    truth: pd.DataFrame, gold: pd.DataFrame, shown: Sequence[Shown], styles: Styles
) -> Figure:
    """For each row of `truth`: densities where there are draws, above every method's interval."""
    drawn = [one for one in shown if not one.draws.empty]
    heights = [1.9] * bool(drawn or not gold.empty) + [0.3 + 0.2 * (len(shown) + 1)]
    width = min(canvas.WIDTH, 4.5 + 3 * len(truth))
    figure = Figure(figsize=(width, sum(heights) + 0.5))
    grid = figure.subplots(
        len(heights), len(truth), squeeze=False, sharex="col", height_ratios=heights
    )
    for panels, (label, row) in zip(grid.T, truth.iterrows(), strict=True):
        window = _window(row, gold.get(label))
        blur = _blur(gold.get(label), window)
        if len(panels) == 2:
            if label in gold:
                panels[0].fill_between(
                    *_density(gold[label], window, blur), color=_GOLD, linewidth=0
                )
            for order, one in enumerate(one for one in drawn if label in one.draws):
                marks = canvas.marks(styles[one.method], size=5)
                curve = _density(one.draws[label], window, blur)
                panels[0].plot(*curve, linewidth=1.3, markevery=(8 + 6 * order, 28), **marks)
            panels[0].set(yticks=[], ylim=(0, None))
        _interval(panels[-1], 0, row, Style(palette.INK, "|"), window)
        if np.isfinite(ends := _ends(row)).all():
            panels[-1].axvspan(ends[0], ends[2], color=palette.PALE, linewidth=0, zorder=0)
            panels[-1].axvline(ends[1], color=palette.GREY, linewidth=0.7, zorder=1)
        for y, one in enumerate(shown, start=1):
            _interval(panels[-1], y, one.estimates.loc[label], styles[one.method], window)
        panels[-1].set(xlim=window, ylim=(len(shown) + 0.7, -0.7), yticks=[])
        panels[-1].set_xlabel(wording.clipped(str(label), 28))
        panels[-1].xaxis.set_major_locator(MaxNLocator(3))
        panels[0].set_title(wording.clipped(str(label), 26))
    grid[-1, 0].set_yticks(range(len(shown) + 1), ["truth", *(one.label for one in shown)])
    if len(heights) == 2:
        grid[0, 0].set_ylabel("Density")
        keys: list[Artist] = [] if gold.empty else [Patch(color=_GOLD, label="gold standard")]
        keys += [canvas.key(one.label, **canvas.marks(styles[one.method])) for one in drawn]
        canvas.legend_below(figure, keys, columns=3 if len(truth) > 1 else 2)
    return figure


def pairs_figure(
    truth: pd.DataFrame, gold: pd.DataFrame, drawn: Sequence[Shown], styles: Styles
) -> Figure:
    """The first two rows of `truth` against each other, in a panel for each approximation."""
    x, y = truth.index[:2]
    figure = Figure(figsize=(min(canvas.WIDTH, 1.5 + 3.3 * len(drawn)), 3.1))
    panels = figure.subplots(1, len(drawn), squeeze=False, sharex=True, sharey=True)[0]
    dots = {"linestyle": "none", "marker": "o", "markeredgewidth": 0, "rasterized": True}
    for axes, one in zip(panels, drawn, strict=True):
        # Equally many of each, because more points would make a cloud look wider.
        count = min(_POINTS, len(gold), len(one.draws))
        axes.plot(*_thinned(gold[[x, y]], count), color=_GOLD, markersize=3.5, **dots)
        colour = styles[one.method].colour
        axes.plot(*_thinned(one.draws[[x, y]], count), color=colour, markersize=1.9, **dots)
        axes.set_title(one.label)
        axes.set_xlabel(wording.clipped(x, 28))
    panels[0].set(xlim=_window(truth.loc[x], gold[x]), ylim=_window(truth.loc[y], gold[y]))
    panels[0].set_ylabel(wording.clipped(y, 28))
    panels[0].locator_params(nbins=4)
    canvas.legend_below(figure, [Patch(color=_GOLD, label="gold standard")])
    return figure


def _thinned(draws: pd.DataFrame, count: int) -> np.ndarray:
    # At random, because every nth draw of a product rule or a Sobol sequence forms a pattern.
    return draws.sample(count, random_state=0).to_numpy().T


def _ends(row: Mapping[str, float]) -> np.ndarray:
    """The 5%, 50% and 95% quantiles; a normal's, for an answer that has only moments."""
    quantiles = np.array([row["q05"], row["q50"], row["q95"]], float)
    if np.isfinite(quantiles).all():
        return quantiles
    return row["mean"] + _NORMAL_Q95 * np.array([-row["sd"], 0, row["sd"]])


def _window(truth: Mapping[str, float], draws: pd.Series | None) -> tuple[float, float]:
    """The range to show. It follows quantiles, so that a heavy tail cannot stretch it."""
    low, middle, high = _ends(truth)
    if draws is not None and not high > low:
        low, middle, high = draws.quantile([0.05, 0.5, 0.95])
    if not high > low:
        low, high = np.nan_to_num(middle) - 0.5, np.nan_to_num(middle) + 0.5
    span = high - low
    low, high = low - 0.6 * span, high + 0.6 * span
    if draws is not None:
        low, high = max(low, draws.min() - 0.2 * span), min(high, draws.max() + 0.2 * span)
    return float(low), float(high)


def _blur(gold: pd.Series | None, window: tuple[float, float]) -> float:
    """The bandwidth, in bins. A panel has only one, so that equal posteriors look equal."""
    widest = _BINS / 50
    if gold is None:
        return widest
    middle_half = (gold.quantile(0.75) - gold.quantile(0.25)) * _BINS / (window[1] - window[0])
    return float(np.fmin(np.maximum(0.13 * middle_half, 0.5), widest))


def _density(
    draws: pd.Series, window: tuple[float, float], blur: float
) -> tuple[np.ndarray, np.ndarray]:
    """The density inside the window, where it integrates to the share of draws that lie there."""
    counts, edges = np.histogram(draws.dropna().to_numpy(float), _BINS, window)
    density = counts / (len(draws) * np.diff(edges))
    return (edges[1:] + edges[:-1]) / 2, gaussian_filter1d(density, blur)


def _interval(
    axes: Axes, y: int, row: Mapping[str, float], style: Style, window: tuple[float, float]
) -> None:
    ends = _ends(row)
    if np.isnan(ends[1]):
        axes.text(sum(window) / 2, y, "not given", ha="center", va="center", fontsize=7)
    elif not window[0] <= ends[1] <= window[1]:
        left = ends[1] < window[0]
        value = wording.number(ends[1], 3)
        text, side = (f"← {value}", "left") if left else (f"{value} →", "right")
        axes.text(window[not left], y, text, ha=side, va="bottom", fontsize=6.5)
    axes.plot(
        ends,
        [y] * 3,
        markevery=[1],
        linewidth=1.5,
        linestyle="-" if np.isfinite(row["q05"]) else ":",
        **canvas.marks(style, size=5.5),
    )
