"""ArviZ's rank, ESS and energy plots of a gold standard."""

from collections.abc import Sequence

import arviz_plots
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter

from bayesbench.bench.report import palette, wording
from bayesbench.bench.report.figures import canvas

# A rank plot costs time and bytes for each draw, and chains that disagree show in this many.
RANK_DRAWS = 250


def rank_figure(draws: np.ndarray, labels: Sequence[str]) -> canvas.Plot:
    """`draws` is (chain, draw, label)."""
    thinned = draws[:, :: -(-draws.shape[1] // RANK_DRAWS)]
    colours = np.resize(palette.COLOURS, len(draws)).tolist()
    plots = arviz_plots.plot_rank(
        _tree(thinned),
        color=colours,
        visuals={"ecdf_lines": {"width": 0.9}, "remove_axis": False},
        backend="matplotlib",
        figure_kwargs={"figsize": _size(len(labels)), "sharey": True},
    )
    figure = _titled(plots, labels)
    figure.axes[0].set_ylabel("ECDF minus uniform")
    keys = [canvas.key(f"chain {k}", color=colour) for k, colour in enumerate(colours)]
    canvas.legend_below(figure, keys, columns=8 if len(labels) > 2 else 4)
    chain, draw, column = np.indices(thinned.shape).reshape(3, -1)
    data = {"parameter": np.array(labels)[column], "chain": chain, "draw": draw}
    return canvas.Plot(figure, pd.DataFrame(data).assign(value=thinned.ravel()))


def ess_figure(draws: np.ndarray, labels: Sequence[str]) -> canvas.Plot:
    plots = arviz_plots.plot_ess(
        _tree(draws),
        kind="quantile",
        n_points=10,
        visuals={"ess": {"color": palette.BLUE}, "min_ess": False},
        backend="matplotlib",
        figure_kwargs={"figsize": _size(len(labels))},
    )
    figure = _titled(plots, labels)
    figure.axes[0].set_ylim(0, 1.08 * figure.axes[0].get_ylim()[1])
    figure.axes[0].yaxis.set_major_formatter(FuncFormatter(lambda ess, _: wording.fixed(ess)))
    points = [
        (label, *point)
        for label, axes in zip(labels, figure.axes, strict=True)
        for point in np.asarray(axes.collections[0].get_offsets())
    ]
    return canvas.Plot(figure, pd.DataFrame(points, columns=["parameter", "quantile", "ess"]))


def energy_figure(energy: np.ndarray) -> canvas.Plot:
    """`energy` is (chain, draw)."""
    chains, draws = energy.shape
    stats = xr.Dataset(
        {"energy": (("chain", "draw"), energy)},
        coords={"chain": range(chains), "draw": range(draws)},
    )
    plots = arviz_plots.plot_energy(
        xr.DataTree.from_dict({"sample_stats": stats}),
        color=[palette.BLUE, palette.ORANGE],
        stats={"dist": {"grid_len": 128}},
        backend="matplotlib",
        figure_kwargs={"figsize": (canvas.WIDTH, 2.3)},
    )
    figure = _released(plots)
    bfmi, densities = figure.axes
    bfmi.set_xlabel("E-BFMI")
    densities.set_xlabel("Energy, centred")
    [least] = bfmi.lines
    least.set_label("least E-BFMI for a certificate")
    for line, name in zip(densities.lines, ("marginal energy", "transition energy"), strict=True):
        line.set_label(name)
    figure.legends.clear()
    canvas.legend_below(figure, [least, *densities.lines])
    drawn = {"E-BFMI, by chain": bfmi.collections[0].get_offsets()}
    drawn |= {str(line.get_label()): line.get_xydata() for line in densities.lines}
    points = [(name, x, y) for name, series in drawn.items() for x, y in np.asarray(series)]
    return canvas.Plot(figure, pd.DataFrame(points, columns=["series", "x", "y"]))


def _size(panels: int) -> tuple[float, float]:
    return min(canvas.WIDTH, 1.5 + 3 * panels), 2.3


def _tree(draws: np.ndarray) -> xr.DataTree:
    # Numbered, because a label may hold what xarray refuses in a name.
    chains, length, count = draws.shape
    posterior = xr.Dataset(
        {f"x{k}": (("chain", "draw"), draws[..., k]) for k in range(count)},
        coords={"chain": range(chains), "draw": range(length)},
    )
    return xr.DataTree.from_dict({"posterior": posterior})


def _titled(plots: arviz_plots.PlotCollection, labels: Sequence[str]) -> Figure:
    figure = _released(plots)
    for axes, label in zip(figure.axes, labels, strict=True):
        axes.set_title(wording.clipped(label, 34))
    return figure


def _released(plots: arviz_plots.PlotCollection) -> Figure:
    figure = plots.viz["figure"].item()
    plt.close(figure)
    return figure
