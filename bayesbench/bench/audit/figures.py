"""The audit's figures: ArviZ's rank plots, and maps of where the trouble lies."""

from collections.abc import Sequence
from typing import Any

import arviz_plots
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from bayesbench.bench.audit.evidence import Evidence
from bayesbench.bench.report import palette, wording
from bayesbench.bench.report.figures import canvas

MOST_RANK_PLOTS, MOST_PROFILES, COLUMNS = 9, 3, 3
# More points than this only make the file larger.
MOST_POINTS = 2000
BINS, LEAST_IN_BIN = 8, 10


def plots_of(evidence: Evidence) -> dict[str, canvas.Plot]:
    plots = {}
    if len(evidence.calibration):
        plots["ranks"] = _ranks(evidence)
    clearest = sorted([*evidence.doubted_regions, *evidence.missed_regions], key=lambda r: r.chance)
    if labels := list(dict.fromkeys(region.parameter for region in clearest))[:MOST_PROFILES]:
        plots["map"] = _map(evidence, labels[:2])
        if len(evidence.places) >= 2 * LEAST_IN_BIN:
            plots["profiles"] = _profiles(evidence, labels)
    return plots


def _ranks(evidence: Evidence) -> canvas.Plot:
    labels = list(evidence.calibration["parameter"].head(MOST_RANK_PLOTS))
    ranks = evidence.estimates.pivot(index="number", columns="parameter", values="rank")[labels]
    known = [ranks[label].dropna().to_numpy() for label in labels]
    count = min(map(len, known))
    # Numbered, because a label may hold what xarray refuses in a name.
    data = xr.Dataset({f"x{k}": (("chain", "draw"), r[None, :count]) for k, r in enumerate(known)})
    rows, columns = -(-len(labels) // COLUMNS), min(len(labels), COLUMNS)
    plots = arviz_plots.plot_ecdf_pit(
        xr.DataTree.from_dict({"prior_sbc": data}),
        visuals={
            "ecdf_lines": {"color": palette.BLUE},
            "suspicious_points": {"color": palette.VERMILION},
            "p_value_text": False,
            "xlabel": {"text": "Rank of the true value"},
        },
        backend="matplotlib",
        col_wrap=COLUMNS,
        figure_kwargs={
            "figsize": (min(canvas.WIDTH, 1.5 + 3 * columns), 2.3 * rows),
            "sharey": True,
        },
    )
    plt.close(figure := plots.viz["figure"].item())
    for axes, label in zip(figure.axes, labels, strict=False):
        axes.set_title(wording.clipped(label, 34))
    for axes in figure.axes[: len(labels) : COLUMNS]:
        axes.set_ylabel("ECDF minus uniform")
    reach = max(1.1 * evidence.calibration["largest_gap"].max(), 2 / count**0.5)
    figure.axes[0].set_ylim(-reach, reach)
    return canvas.Plot(figure, ranks.melt(value_name="rank", ignore_index=False).reset_index())


def _map(evidence: Evidence, labels: Sequence[str]) -> canvas.Plot:
    fits = evidence.fits.set_index("number").loc[evidence.places.index]
    x = evidence.places[labels[0]]
    y = evidence.places[labels[1]] if len(labels) > 1 else fits["evaluations"]
    points = pd.DataFrame({"dataset": fits["dataset"], "x": x, "y": y, "trusted": fits["trusted"]})
    figure = Figure(figsize=(6.5, 3.8))
    axes = figure.subplots()
    looks = {True: ("trusted", palette.BLUE, "o"), False: ("not trusted", palette.VERMILION, "x")}
    for trusted, (label, colour, marker) in looks.items():
        if len(shown := points[points["trusted"] == trusted].head(MOST_POINTS)):
            axes.scatter(shown["x"], shown["y"], 13, colour, marker=marker, alpha=0.55, label=label)
    golds = evidence.golds[evidence.golds["certified"]]
    for broken, label in (
        (False, "agrees with its gold standard"),
        (True, "is off its gold standard"),
    ):
        if len(ringed := points.loc[golds.loc[golds["breaks_promise"] == broken, "number"]]):
            fill = palette.ALARM if broken else "none"
            ring: dict[str, Any] = canvas.ALARM_RING | {"markersize": 11, "markerfacecolor": fill}
            axes.plot(ringed["x"], ringed["y"], **ring, label=label, zorder=0.9 if broken else 3)
    axes.set_xlabel(_centre_of(labels[0]))
    axes.set_ylabel(_centre_of(labels[1]) if len(labels) > 1 else "Evaluations of the density")
    _scale(axes, "x", x)
    _scale(axes, "y", y)
    canvas.legend_below(figure, axes.get_legend_handles_labels()[0], columns=2)
    return canvas.Plot(figure, points)


def _profiles(evidence: Evidence, labels: Sequence[str]) -> canvas.Plot:
    outcomes = pd.DataFrame(
        {"trusted": evidence.fits.set_index("number")["trusted"], "covered": ~evidence.misses}
    ).astype(float)
    figure = Figure(figsize=(min(canvas.WIDTH, 2.5 + 3 * len(labels)), 2.4))
    panels = figure.subplots(1, len(labels), sharey=True, squeeze=False)[0]
    tables = []
    for axes, label in zip(panels, labels, strict=True):
        rows = outcomes.assign(centre=evidence.places[label]).dropna(subset="centre")
        count = int(np.clip(len(rows) // LEAST_IN_BIN, 1, BINS))
        bins = rows.groupby((rows["centre"].rank(method="first") - 1) * count // len(rows))
        table = bins.mean().assign(centre=bins["centre"].median(), datasets=bins.size())
        axes.plot("centre", "trusted", "o-", data=table, color=palette.BLUE, label="trusted")
        if len(evidence.misses):
            worst = wording.clipped(evidence.calibration["parameter"][0], 24)
            cover = f"90% interval of {worst} holds the truth"
            axes.plot("centre", "covered", "s-", data=table, color=palette.ORANGE, label=cover)
            reach = 2 * np.sqrt(0.9 * 0.1 * count / len(rows))
            band = "90%, give or take two standard errors"
            axes.axhspan(0.9 - reach, min(1, 0.9 + reach), color=palette.PALE, label=band)
        axes.set(xlabel=_centre_of(label), ylim=(-0.04, 1.04))
        _scale(axes, "x", table["centre"])
        tables.append(table.assign(parameter=label))
    panels[0].set_ylabel("Share of data sets")
    panels[0].yaxis.set_major_formatter(PercentFormatter(1))
    keys = panels[0].get_legend_handles_labels()[0]
    canvas.legend_below(figure, keys, columns=3 if len(labels) > 1 else 1)
    return canvas.Plot(figure, pd.concat(tables))


def _centre_of(label: str) -> str:
    return f"Posterior median of {wording.clipped(label, 24)}"


def _scale(axes: Axes, which: str, values: pd.Series) -> None:
    if 0 < 30 * values.min() < values.max():
        canvas.logarithmic(axes, which, ticks=5)
