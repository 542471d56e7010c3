"""Each method's colour and marker, and the colours that stand for errors."""

import zlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from itertools import product

import numpy as np

from bayesbench.bench.report.judging import TOLERANCE

# Okabe and Ito's colours and two of Paul Tol's, which colour-blind readers can tell apart.
BLUE, VERMILION, GREEN, PINK = "#0072b2", "#d55e00", "#009e73", "#cc79a7"
ORANGE, SKY, INDIGO, WINE = "#e69f00", "#56b4e9", "#332288", "#882255"
INK, GREY, PALE, ALARM = "#1b1f24", "#6a737d", "#e6e9ed", "#ffe14d"
BLANK, UNSTEADY, GOLD = "#f6f7f9", "#e3d0ef", "#c3c9d1"


@dataclass(frozen=True)
class Style:
    colour: str
    marker: str
    family: str = "deterministic"

    @property
    def outline(self) -> str:
        """The marker as the points of an SVG polygon, in a box from -7 to 7."""
        # Imported here: the terminal's leaderboard comes this way, and draws nothing.
        from matplotlib.markers import MarkerStyle
        from matplotlib.transforms import Affine2D

        marker = MarkerStyle(self.marker)
        # Drawn large and then shrunk, because curves are flattened to whole units.
        transform = marker.get_transform() + Affine2D().scale(100, -100)
        [corners] = marker.get_path().to_polygons(transform)
        size = 0.09 if self.marker in "sD" else 0.12
        return " ".join(f"{x * size:.1f},{y * size:.1f}" for x, y in np.asarray(corners))


# No two share a colour. There are more methods than safe colours, so markers differ too.
_BUILT_IN = {
    "auto": Style(BLUE, "o"),
    "laplace": Style(VERMILION, "s"),
    "gauss_hermite": Style(GREEN, "^"),
    "importance": Style(PINK, "D"),
    "nested": Style(ORANGE, "P"),
    "grid": Style(SKY, "s"),
    "orthogonal": Style(INDIGO, "v"),
    "sparse_grid": Style(WINE, "X"),
    "gaussian_mixture": Style("#999933", "o"),
    "tierney_kadane": Style("#8c510a", "D"),
    "monte_carlo": Style("#aa4499", "^"),
    "bayesian_quadrature": Style("#225555", "P"),
    "conditional": Style("#ee3377", "v"),
    "tweedie": Style("#66a61e", "X"),
    "hamiltonian": Style("#000080", "h"),
    "nutpie_low_rank": Style("#7f0000", "*"),
    "blackjax_mclmc": Style("#ff7f0e", "d"),
    "blackjax_chees": Style("#00a0a0", "p"),
    "numpyro_nuts": Style("#9400d3", "*"),
    "walnutpie": Style("#556b2f", "d"),
    "pymc_nuts": Style(INK, "*"),
    "pymc_advi": Style("#7570b3", "<"),
    "extras_laplace": Style("#a50f15", ">"),
    "extras_pathfinder": Style("#17becf", "<"),
    "extras_dadvi": Style(GREY, ">"),
}
COLOURS = [BLUE, VERMILION, GREEN, PINK, ORANGE, SKY, INDIGO, WINE]
_SPARE_COLOURS = ["#e31a1c", "#6a3d9a", "#117733", "#3f5efb", "#b8860b", "#d81bc9", "#5d4037"]
_SPARE = [Style(colour, marker) for marker, colour in product("p*dh", _SPARE_COLOURS)]

type Styles = dict[str, Style]


def styles(methods: Iterable[str], families: Mapping[str, str] | None = None) -> Styles:
    """A style follows from the method's name, so it holds from run to run.

    Only when two of a user's methods would share a colour does the later name move on.
    """
    chosen: Styles = {}
    for method in sorted(set(methods)):
        start = zlib.crc32(method.encode()) % len(_SPARE)
        used, colours = set(chosen.values()), {style.colour for style in chosen.values()}
        chosen[method] = _BUILT_IN.get(method) or min(
            _SPARE[start:] + _SPARE[:start], key=lambda one: (one in used, one.colour in colours)
        )
    return chosen | {
        name: replace(chosen[name], family=it) for name, it in (families or {}).items()
    }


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
# The fill, the ink and the meaning of each kind of cell on the map.
MAP_KEYS = (
    *((band.fill, band.text, band.label) for band in BANDS),
    (INK, ALARM, "! wrongly trusted"),
    (BANDS[3].fill, INK, "? trusted, but outside the tolerance"),
    (BLANK, INK, "c: used chains"),
    (UNSTEADY, INK, "2/8: seeds within tolerance"),
    (GREY, "#ffffff", "failed or timed out"),
    (BLANK, INK, "skipped, in part or unscored"),
)


def band(error: float, noise: float) -> Band:
    return next(band for band in BANDS if error <= max(band.upper, noise))
