"""Cases against methods, coloured by error."""

from collections.abc import Mapping, Sequence

from matplotlib.artist import Artist
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from bayesbench.bench.report import palette, wording
from bayesbench.bench.report.error_map import Cell, map_data
from bayesbench.bench.report.figures import canvas
from bayesbench.bench.report.judging import Judged
from bayesbench.bench.report.palette import Styles

_CELL_WIDTH, _CELL_HEIGHT, _LETTER = 0.48, 0.23, 0.075


def map_figure(
    cells: Mapping[str, Sequence[Cell]], methods: Sequence[str], judged: Judged, styles: Styles
) -> canvas.Plot:
    uncertified = judged.uncertified
    cases = [wording.clipped(c, 44) + wording.UNCERTIFIED * (c in uncertified) for c in cells]
    names = [canvas.method_name(method, styles) for method in methods]
    # Laid out by hand, in inches: measuring 700 cells for an automatic layout takes seconds.
    left, top = 0.3 + _LETTER * max(map(len, cases)), 0.3 + 0.72 * _LETTER * max(map(len, names))
    across, down, bottom = _CELL_WIDTH * len(methods), _CELL_HEIGHT * len(cases), 1.3
    width, height = max(left + across + top, canvas.WIDTH), top + down + bottom
    left += (width - left - across - top) / 2
    figure = Figure(figsize=(width, height), constrained_layout=False)
    axes = figure.add_axes((left / width, bottom / height, across / width, down / height))
    axes.set(xlim=(0, len(methods)), ylim=(len(cases), 0))
    axes.set_axis_off()
    for y, case in enumerate(cases):
        axes.text(-0.15, y + 0.5, case, ha="right", va="center", fontsize=8.5)
    for x, name in enumerate(names):
        axes.text(x + 0.45, -0.25, name, rotation=45, rotation_mode="anchor", fontsize=8.5)

    placed = [(x, y, cell) for y, row in enumerate(cells.values()) for x, cell in enumerate(row)]
    boxes = [[(x, y), (x + 1, y), (x + 1, y + 1), (x, y + 1)] for x, y, _ in placed]
    fills = [cell.fill for _, _, cell in placed]
    axes.add_collection(PolyCollection(boxes, facecolors=fills, edgecolors="white"))
    notches = [
        [(x + 0.76, y), (x + 1, y), (x + 1, y + 0.5)]
        for x, y, cell in placed
        if cell.kind == "untrusted"
    ]
    axes.add_collection(PolyCollection(notches, facecolors="white", edgecolors="none"))
    for x, y, cell in placed:
        weight = "bold" if cell.kind == "wrong" else "normal"
        axes.text(
            x + 0.48, y + 0.68, cell.text, ha="center", fontsize=8, color=cell.ink, weight=weight
        )
    figure.legend(
        handles=_keys(bool(uncertified)),
        loc="lower center",
        ncols=4,
        title="Worst error, in posterior sds",
    )
    return canvas.Plot(figure, map_data(judged.answers))


def _keys(uncertified: bool) -> list[Artist]:
    keys: list[Artist] = [
        *(Patch(fc=fill, ec=palette.PALE, label=label) for fill, _, label in palette.MAP_KEYS),
        canvas.key(
            "cut corner: not trusted",
            linestyle="none",
            marker=[(-1, -0.6), (1, -0.6), (1, 0), (0.4, 0.6), (-1, 0.6), (-1, -0.6)],
            markersize=14,
            color=palette.BANDS[1].fill,
        ),
    ]
    if uncertified:
        keys.append(Patch(color="none", label=f"{wording.UNCERTIFIED} uncertified gold standard"))
    return keys
