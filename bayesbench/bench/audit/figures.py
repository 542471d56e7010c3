"""The audit's figures. Each is one panel, narrow enough for a phone."""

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
from bayesbench.bench.audit.regions import Region
from bayesbench.bench.report import palette, wording
from bayesbench.bench.report.figures import canvas

SIZE = (3.7, 2.6)
MOST_RANK_PLOTS = 6
# More points than this only make the file larger.
MOST_POINTS = 2000
BINS, LEAST_IN_BIN = 8, 10


def plots_of(evidence: Evidence) -> dict[str, canvas.Plot]:
    labels = evidence.calibration["parameter"].head(MOST_RANK_PLOTS)
    plots = {f"ranks-{k}": _ranks(evidence, label) for k, label in enumerate(labels, 1)}
    if evidence.places.empty:
        return plots
    trusted = evidence.fits.set_index("number")["trusted"]
    doubts = _clearest(evidence.doubted_regions)
    plots["doubts-map"] = _map(evidence, doubts, ~trusted, ("trusted", "not trusted"), False)
    plots["doubts-share"] = _profile(evidence.places[doubts[0]], trusted, "Share trusted")
    faults = _clearest([*evidence.missed_regions, *evidence.shifted_regions]) or doubts
    if len(evidence.misses):
        name = wording.clipped(labels[0], 16)
        kinds = (f"90% interval of {name} holds the truth", "it misses the truth")
        plots["wrong-map"] = _map(evidence, faults, evidence.misses, kinds, True)
        centres = evidence.places[faults[0]]
        cover, shift = "Truth in the 90% interval", "Posterior too high by, in sds"
        plots["wrong-coverage"] = _profile(centres, ~evidence.misses, cover, name, (0.9, 0.3))
        plots["wrong-bias"] = _profile(centres, evidence.shifts, shift, name, (0, 1))
    elif evidence.golds["certified"].any():
        plots["wrong-map"] = _map(evidence, faults, trusted & False, ("a data set", ""), True)
    return plots


def _clearest(regions: Sequence[Region]) -> list[str]:
    ordered = sorted(regions, key=lambda region: region.chance)
    return list(dict.fromkeys(region.parameter for region in ordered))[:2]


def _ranks(evidence: Evidence, label: str) -> canvas.Plot:
    ranks = evidence.ranks_of(label)
    data = xr.Dataset({"x": (("chain", "draw"), ranks.to_numpy()[None])})
    plots = arviz_plots.plot_ecdf_pit(
        xr.DataTree.from_dict({"prior_sbc": data}),
        visuals={
            "ecdf_lines": {"color": palette.BLUE},
            "suspicious_points": {"color": palette.VERMILION},
            "p_value_text": False,
            "xlabel": {"text": "Rank of the true value"},
        },
        backend="matplotlib",
        figure_kwargs={"figsize": SIZE},
    )
    plt.close(figure := plots.viz["figure"].item())
    reach = max(1.1 * evidence.calibration["largest_gap"].max(), 2 / len(ranks) ** 0.5)
    title = wording.clipped(label, 30)
    figure.axes[0].set(title=title, ylabel="ECDF minus uniform", ylim=(-reach, reach))
    return canvas.Plot(figure, ranks.reset_index().assign(parameter=label))


def _map(
    evidence: Evidence,
    labels: Sequence[str],
    trouble: pd.Series,
    kinds: tuple[str, str],
    with_golds: bool,
) -> canvas.Plot:
    """`kinds` names the data sets without `trouble`, and those with it."""
    fits = evidence.fits.set_index("number").loc[evidence.places.index]
    x = evidence.places[labels[0]]
    y = evidence.places[labels[1]] if len(labels) > 1 else fits["evaluations"]
    kind = trouble.reindex(fits.index).map(dict(zip((False, True), kinds, strict=True)))
    points = pd.DataFrame({"dataset": fits["dataset"], "x": x, "y": y, "kind": kind})
    figure = Figure(figsize=SIZE)
    axes = figure.subplots()
    for label, colour, marker in zip(kinds, (palette.BLUE, palette.VERMILION), "ox", strict=True):
        if len(shown := points[points["kind"].eq(label)].head(MOST_POINTS)):
            axes.scatter(shown["x"], shown["y"], 9, colour, marker=marker, alpha=0.55, label=label)
    golds = evidence.golds[evidence.golds["certified"] & with_golds]
    for broken, label in ((False, "agrees with"), (True, "is off")):
        if len(ringed := points.loc[golds.loc[golds["breaks_promise"] == broken, "number"]]):
            ring: dict[str, Any] = canvas.ALARM_RING | {"label": f"{label} its gold standard"}
            ring |= {"markersize": 10, "markerfacecolor": palette.ALARM if broken else "none"}
            axes.plot(ringed["x"], ringed["y"], **ring)
    _place_axis(axes, "x", x)
    _place_axis(axes, "y", y)
    if len(labels) == 1:
        axes.set_ylabel("Evaluations of the density")
    canvas.legend_below(figure, axes.get_legend_handles_labels()[0], columns=1)
    return canvas.Plot(figure, points)


def _profile(
    centres: pd.Series,
    values: pd.Series,
    label: str,
    title: str = "",
    exact: tuple[float, float] | None = None,
) -> canvas.Plot:
    """Means in equal shares of the data sets. `exact` is an exact method's mean and sd."""
    rows = pd.DataFrame({"centre": centres, "value": values.astype(float)}).dropna()
    count = int(np.clip(len(rows) // LEAST_IN_BIN, 1, BINS))
    bins = rows.groupby((rows["centre"].rank(method="first") - 1) * count // len(rows))
    table = bins.mean().assign(centre=bins["centre"].median(), datasets=bins.size())
    figure = Figure(figsize=SIZE)
    axes = figure.subplots()
    axes.plot("centre", "value", "o-", data=table, color=palette.BLUE)
    axes.set(title=title, ylabel=label)
    if exact:
        level, reach = exact[0], 2 * exact[1] * np.sqrt(count / len(rows))
        band = "an exact method, within two standard errors"
        keys = [axes.axhspan(level - reach, level + reach, color=palette.PALE, label=band)]
        canvas.legend_below(figure, keys, columns=1)
    if values.dtype == bool:
        axes.set_ylim(-0.04, 1.04)
        axes.yaxis.set_major_formatter(PercentFormatter(1))
    _place_axis(axes, "x", table["centre"].rename(centres.name))
    return canvas.Plot(figure, table.assign(parameter=centres.name))


def _place_axis(axes: Axes, which: str, values: pd.Series) -> None:
    axes.set(**{f"{which}label": f"Median of {wording.clipped(str(values.name), 20)}"})
    axes.locator_params(axis=which, nbins=4)  # type: ignore[arg-type]
    if 0 < 30 * values.min() < values.max():
        canvas.logarithmic(axes, which, ticks=4)
