"""One parameter's densities and intervals, as the figure and the page's chooser both draw them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
from matplotlib.ticker import MaxNLocator
from scipy.ndimage import gaussian_filter1d

from bayesbench.bench.report import wording
from bayesbench.bench.report.parameters import Shown

GOLD = "gold standard"
_NORMAL_Q95 = 1.6448536
_BINS = 128


class Interval(NamedTuple):
    """The 5%, 50% and 95% quantiles; a normal's, for an answer that has only moments."""

    low: float
    middle: float
    high: float
    from_moments: bool

    @classmethod
    def of(cls, row: Mapping[str, float]) -> "Interval":
        if np.isfinite([row["q05"], row["q50"], row["q95"]]).all():
            return cls(row["q05"], row["q50"], row["q95"], False)
        reach = _NORMAL_Q95 * row["sd"]
        return cls(row["mean"] - reach, row["mean"], row["mean"] + reach, True)


@dataclass(frozen=True, eq=False)
class Marginal:
    """`densities` and `intervals` go by an answer's key, or by GOLD."""

    label: str
    window: tuple[float, float]
    densities: dict[str, np.ndarray]
    intervals: dict[str, Interval]

    @classmethod
    def of(
        cls, truth: pd.Series, shown: Sequence[Shown], draws: Mapping[str, pd.DataFrame]
    ) -> "Marginal":
        """`truth` is the parameter's row of the truth."""
        label = str(truth.name)
        own = {key: frame[label] for key, frame in draws.items() if label in frame}
        window = _window(Interval.of(truth), own.get(GOLD))
        blur = _blur(own.get(GOLD), window)
        rows = {one.key: one.estimates.reindex([label]).iloc[0] for one in shown}
        return cls(
            label,
            window,
            {key: _density(values, window, blur) for key, values in own.items()},
            {key: Interval.of(row) for key, row in {GOLD: truth, **rows}.items()},
        )

    @property
    def grid(self) -> np.ndarray:
        return np.linspace(*self.window, 2 * _BINS + 1)[1::2]

    def place(self, value: float) -> float:
        """As a percentage of the window, and at its edge if it lies beyond."""
        low, high = self.window
        return round(float(np.clip(100 * (value - low) / (high - low), 0, 100)), 1)

    def outline(self, key: str) -> str:
        """A density as the points of an SVG polyline, 1000 wide, which rises from 0 into -y."""
        x, y = np.linspace(0, 1000, _BINS), -self._heights(key)
        return " ".join(f"{across:.0f},{up:.0f}" for across, up in zip(x, y, strict=True))

    def box(self, key: str) -> str:
        """The SVG viewBox that holds the whole of this density, and of the gold standard's."""
        peaks = [self._heights(one).max() for one in {key, GOLD} & set(self.densities)]
        top = round(1.05 * max([*peaks, 1]))
        return f"0 {-top} 1000 {top}"

    def _heights(self, key: str) -> np.ndarray:
        return 200 * self.densities[key] * (self.window[1] - self.window[0])

    @property
    def ticks(self) -> list[tuple[float, str]]:
        """The place and the text of each, clear of the edges."""
        values = np.asarray(MaxNLocator(4).tick_values(*self.window))
        step = values[1] - values[0]
        texts = [wording.tick(value, step) for value in values]
        ticks = [(self.place(v), text) for v, text in zip(values, texts, strict=True)]
        ticks = [tick for tick in ticks if 8 < tick[0] < 92]
        return ticks[:: 2 if max(map(len, texts)) > 6 else 1]


def marginals_data(marginals: Sequence[Marginal], shown: Sequence[Shown]) -> pd.DataFrame:
    """A row for each point of a density, and for each end and middle of an interval."""
    names = {GOLD: GOLD} | {one.key: one.name for one in shown}
    rows = []
    for marginal in marginals:
        for key, name in names.items():
            ends = zip(("q05", "q50", "q95"), marginal.intervals[key], strict=False)
            rows += [(marginal.label, name, kind, x, np.nan) for kind, x in ends]
            points = zip(marginal.grid, marginal.densities.get(key, ()), strict=False)
            rows += [(marginal.label, name, "density", x, y) for x, y in points]
    return pd.DataFrame(rows, columns=["parameter", "series", "kind", "x", "density"])


def _window(truth: Interval, draws: pd.Series | None) -> tuple[float, float]:
    """The range to show. It follows quantiles, so that a heavy tail cannot stretch it."""
    low, middle, high, _ = truth
    if draws is not None and not high > low:
        low, middle, high = draws.quantile([0.05, 0.5, 0.95])
    if not high > low:
        low, high = np.nan_to_num(middle) - 0.5, np.nan_to_num(middle) + 0.5
    span = high - low
    left, right = low - 0.6 * span, high + 0.6 * span
    if draws is not None:
        # Up to a bound of the support, but never short of the truth, which stuck draws may miss.
        left = max(left, min(low, draws.min()) - 0.2 * span)
        right = min(right, max(high, draws.max()) + 0.2 * span)
    return float(left), float(right)


def _blur(gold: pd.Series | None, window: tuple[float, float]) -> float:
    """The bandwidth, in bins. A panel has only one, so that equal posteriors look equal."""
    widest = _BINS / 50
    if gold is None:
        return widest
    middle_half = (gold.quantile(0.75) - gold.quantile(0.25)) * _BINS / (window[1] - window[0])
    return float(np.fmin(np.maximum(0.13 * middle_half, 0.5), widest))


def _density(draws: pd.Series, window: tuple[float, float], blur: float) -> np.ndarray:
    """The density inside the window, where it integrates to the share of draws that lie there."""
    counts, edges = np.histogram(draws.dropna().to_numpy(float), _BINS, window)
    return gaussian_filter1d(counts / (len(draws) * np.diff(edges)), blur)
