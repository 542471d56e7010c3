"""What all figures share: the look, the axes, the legend and the way to disk."""

import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import matplotlib.style
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullLocator

from bayesbench.bench.report import palette, wording
from bayesbench.bench.report.palette import Style, Styles
from bayesbench.bench.scoring.spreadsheet import write_csv

# Narrow enough for its text to be read at the width of a printed page.
WIDTH = 9.0
# Quadrature against an exact answer reaches 1e-15, which would squash everything else.
ERROR_RANGE = (1e-5, 1e3)
# A closed form may evaluate nothing, which a logarithmic axis cannot show.
LEAST_COSTS = {"evaluations": 1, "seconds": 1e-6}
NUTS_LINE: dict[str, Any] = {"color": palette.INK, "linestyle": "--", "linewidth": 1.3}
TARGET_LINE: dict[str, Any] = {"color": palette.GREY, "linestyle": ":", "linewidth": 1.1}
ALARM_RING: dict[str, Any] = {
    "linestyle": "none",
    "marker": "o",
    "markersize": 15,
    "markerfacecolor": palette.ALARM,
    "markeredgecolor": palette.INK,
    "markeredgewidth": 1.4,
}

_LOOK: dict[str, Any] = {
    # Names are users' text: a dollar sign starts no formula.
    "text.parse_math": False,
    "font.size": 9,
    "font.sans-serif": ["DejaVu Sans", "Verdana", "Arial"],
    "axes.titlesize": 9.5,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": palette.GREY,
    "axes.axisbelow": True,
    "axes.formatter.limits": (-4, 6),
    "grid.color": palette.PALE,
    "legend.frameon": False,
    "legend.fontsize": 8.5,
    "figure.constrained_layout.use": True,
    "savefig.dpi": 170,
    "svg.fonttype": "none",
    "svg.hashsalt": "bayesbench",
    # Titles then need no search for a free place, which is a third of the time to draw.
    "axes.titley": 1.0,
}


class Plot(NamedTuple):
    figure: Figure
    data: pd.DataFrame

    @property
    def pixels(self) -> int:
        """Its width on a page, at its own size."""
        return round(96 * self.figure.get_figwidth())


@contextmanager
def look() -> Iterator[None]:
    """Figures are made and saved inside this, whatever the user's own Matplotlib settings."""
    with matplotlib.style.context(_LOOK, after_reset=True), warnings.catch_warnings():
        # An SVG's text is saved as text, so the viewer's fonts supply what Matplotlib's lack.
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        warnings.filterwarnings("ignore", category=FutureWarning, module="arviz_plots")
        yield


def save_all(plots: Mapping[str, Plot], folder: Path) -> None:
    """Each as SVG and PDF, with its data as CSV."""
    folder.mkdir(exist_ok=True)
    for name, (figure, data) in plots.items():
        # Laid out once. Left to `savefig`, each format would be laid out and drawn twice.
        if figure.axes and (engine := figure.get_layout_engine()):
            engine.execute(figure)
        with matplotlib.rc_context({"figure.constrained_layout.use": False}):
            figure.set_layout_engine(None)
            for form, date in (("svg", "Date"), ("pdf", "CreationDate")):
                figure.savefig(folder / f"{name}.{form}", metadata={date: None})
        write_csv(data, folder / f"{name}.csv")


def notice(text: str) -> Plot:
    """Takes the place of a figure that the workflow expects, when there is nothing to draw."""
    figure = Figure(figsize=(3.5, 0.6))
    figure.text(0.5, 0.5, text, ha="center", va="center", color=palette.GREY)
    return Plot(figure, pd.DataFrame({"notice": [text]}))


def logarithmic(axes: Axes, which: str, ticks: int = 7) -> Axis:
    """With at least two ticks, however little or much the axis spans."""
    axes.set(**{f"{which}scale": "log"})
    axis = getattr(axes, f"{which}axis")
    low, high = axis.get_view_interval()
    steps = (1, 2, 5) if high < 40 * low else (1, 3) if high < 400 * low else (1,)
    is_narrow = high < 8 * low
    axis.set_major_locator(MaxNLocator(4) if is_narrow else LogLocator(numticks=ticks, subs=steps))
    axis.set_major_formatter(FuncFormatter(lambda value, _: wording.number(value, 6)))
    axis.set_minor_locator(NullLocator())
    axis.grid(True)
    return axis


def error_axis(axes: Axes, errors: pd.Series) -> None:
    """A logarithmic y axis whose end ticks say so where `errors` were clipped to ERROR_RANGE."""
    low, high = ERROR_RANGE
    ends = {low: "≤" * bool((errors < low).any()), high: "≥" * bool((errors > high).any())}
    logarithmic(axes, "y", ticks=12).set_major_formatter(
        FuncFormatter(
            lambda value, _: ends.get(float(f"{value:.3g}"), "") + wording.number(value, 6)
        )
    )


def marks(style: Style, filled: bool = True, size: float = 7) -> dict[str, Any]:
    return {
        "color": style.colour,
        "marker": style.marker,
        "markersize": size * (1.4 if style.marker == "*" else 0.85 if style.marker in "sD" else 1),
        "markerfacecolor": style.colour if filled else "white",
        "markeredgewidth": 1.1,
    }


def key(label: str, **look: Any) -> Line2D:
    return Line2D([], [], label=label, **look)


def curve(axes: Axes, rows: pd.DataFrame, x: str, y: str, filled: str, style: Style) -> None:
    """One method's points, joined. Three arguments name columns of `rows`."""
    rows = rows.sort_values(x)
    axes.plot(rows[x].to_numpy(), rows[y].to_numpy(), linewidth=1.1, **marks(style, filled=False))
    solid = marks(style) | {"linestyle": "none"}
    for part, look in ((filled, solid), ("wrongly_trusted", ALARM_RING | {"zorder": 1})):
        if (chosen := rows[part].to_numpy()).any():
            axes.plot(rows[x].to_numpy()[chosen], rows[y].to_numpy()[chosen], **look)


def point_keys(rows: pd.DataFrame, hollow: str) -> list[Artist]:
    """What the points of `curve` mean."""
    grey = marks(Style(palette.GREY, "o"), filled=False)
    alarm = [key("wrongly trusted", **ALARM_RING | {"markersize": 11})]
    return [
        key(f"hollow: {hollow}", linestyle="none", **grey),
        *alarm * int(rows["wrongly_trusted"].any()),
    ]


def method_name(method: str, styles: Styles) -> str:
    family = styles[method].family
    return wording.clipped(method, 24) + f" ({family})" * (family != "deterministic")


def method_keys(methods: Iterable[str], styles: Styles) -> list[Artist]:
    return [key(method_name(one, styles), linewidth=1.1, **marks(styles[one])) for one in methods]


def legend_below(figure: Figure, keys: Sequence[Artist], columns: int = 4) -> None:
    """Adds the legend, and the height that it needs."""
    rows = -(-len(keys) // columns)
    figure.set_figheight(figure.get_figheight() + 0.2 * rows + 0.1)
    figure.legend(handles=keys, loc="outside lower center", ncols=columns, labelspacing=0.6)


def mark_uncertified(figure: Figure, uncertified: bool) -> None:
    """A figure may travel without its page, so it carries the warning itself."""
    if uncertified:
        text = f"{wording.UNCERTIFIED} Uncertified gold standard"
        figure.suptitle(text, x=0.005, ha="left", fontsize=8.5, color=palette.VERMILION)
