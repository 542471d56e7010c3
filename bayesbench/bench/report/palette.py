"""Each method's colour and marker, and the colours that stand for errors."""

import zlib
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import product

import numpy as np
from matplotlib.markers import MarkerStyle
from matplotlib.transforms import Affine2D

from bayesbench.bench.report.judging import TOLERANCE

# Okabe and Ito's colours and two of Paul Tol's, which colour-blind readers can tell apart.
BLUE, VERMILION, GREEN, PINK = "#0072b2", "#d55e00", "#009e73", "#cc79a7"
ORANGE, SKY, INDIGO, WINE = "#e69f00", "#56b4e9", "#332288", "#882255"
INK, GREY, PALE, ALARM = "#1b1f24", "#6a737d", "#e6e9ed", "#ffe14d"


@dataclass(frozen=True)
class Style:
    colour: str
    marker: str

    @property
    def outline(self) -> str:
        """The marker as the points of an SVG polygon, in a box from -7 to 7."""
        marker = MarkerStyle(self.marker)
        # Drawn large and then shrunk, because curves are flattened to whole units.
        transform = marker.get_transform() + Affine2D().scale(100, -100)
        [corners] = marker.get_path().to_polygons(transform)
        size = 0.09 if self.marker in "sD" else 0.12
        return " ".join(f"{x * size:.1f},{y * size:.1f}" for x, y in np.asarray(corners))


# There are more methods than safe colours, so no two share both colour and marker.
_BUILT_IN = {
    "auto": Style(BLUE, "o"),
    "laplace": Style(VERMILION, "s"),
    "gauss_hermite": Style(GREEN, "^"),
    "importance": Style(PINK, "D"),
    "nested": Style(ORANGE, "P"),
    "grid": Style(SKY, "s"),
    "orthogonal": Style(INDIGO, "v"),
    "sparse_grid": Style(WINE, "X"),
    "gaussian_mixture": Style(ORANGE, "o"),
    "tierney_kadane": Style(INDIGO, "D"),
    "monte_carlo": Style(WINE, "^"),
    "bayesian_quadrature": Style(SKY, "P"),
    "conditional": Style(VERMILION, "v"),
    "tweedie": Style(GREEN, "X"),
    "pymc_nuts": Style(INK, "*"),
    "pymc_advi": Style(PINK, "<"),
    "extras_laplace": Style(VERMILION, ">"),
    "extras_pathfinder": Style(BLUE, "<"),
    "extras_dadvi": Style(GREY, ">"),
}
COLOURS = [BLUE, VERMILION, GREEN, PINK, ORANGE, SKY, INDIGO, WINE]
_SPARE = [Style(colour, marker) for marker, colour in product("p*dh", COLOURS)]

type Styles = dict[str, Style]


def styles(methods: Iterable[str]) -> Styles:
    """A style follows from the method's name, so it holds from run to run.

    Only when two of a user's methods would look alike does the later name move on.
    """
    chosen: Styles = {}
    for method in sorted(set(methods)):
        start = zlib.crc32(method.encode()) % len(_SPARE)
        free = (style for style in _SPARE[start:] + _SPARE[:start] if style not in chosen.values())
        chosen[method] = _BUILT_IN.get(method) or next(free, _SPARE[start])
    return chosen


@dataclass(frozen=True)
class Band:
    upper: float
    fill: str
    text: str
    label: str


# Blue is within tolerance and brown is not; lightness orders each side.
BANDS = (
    Band(0.02, "#2166ac", "#ffffff", "≤ 0.02, or within the noise"),
    Band(0.05, "#6bacd6", INK, "≤ 0.05"),
    Band(TOLERANCE, "#c9e1f1", INK, f"≤ {TOLERANCE}"),
    Band(0.25, "#fde3bd", INK, "≤ 0.25"),
    Band(1.0, "#f5ac5c", INK, "≤ 1"),
    Band(float("inf"), "#b35806", "#ffffff", "> 1"),
)


def band(error: float, noise: float) -> Band:
    return next(band for band in BANDS if error <= max(band.upper, noise))
