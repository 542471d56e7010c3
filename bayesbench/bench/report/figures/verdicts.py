"""How often each method's verdict on its own answers was right."""

from collections.abc import Sequence

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from bayesbench.bench.report import palette, wording
from bayesbench.bench.report.figures import canvas
from bayesbench.bench.report.palette import Styles

_KINDS = {
    "wrongly_trusted": ("wrongly trusted", palette.INK, palette.ALARM),
    "rightly_trusted": ("trusted, and within tolerance", palette.BANDS[0].fill, "white"),
    "rightly_doubted": ("not trusted, and outside it", palette.BANDS[1].fill, palette.INK),
    "needlessly_doubted": ("not trusted, though within it", palette.BANDS[3].fill, palette.INK),
    "undecided": ("trusted, outside it, but not provably", palette.PALE, palette.INK),
}


def verdicts_figure(counts: pd.DataFrame, methods: Sequence[str], styles: Styles) -> canvas.Plot:
    """`counts` is from `judging.verdict_counts`."""
    if counts.empty:
        return canvas.notice("No answer could be scored.")
    counts = counts.loc[[method for method in methods if method in counts.index]]
    figure = Figure(figsize=(canvas.WIDTH, 0.9 + 0.25 * len(counts)))
    axes = figure.subplots()
    totals = counts["fits"]
    for y, (_, row) in enumerate(counts.iterrows()):
        start = 0
        for kind, (_, fill, ink) in _KINDS.items():
            if count := row[kind]:
                axes.barh(y, count, left=start, height=0.78, color=fill)
                if count > totals.max() / 60:
                    place = (start + count / 2, y)
                    axes.text(*place, count, ha="center", va="center", color=ink, fontsize=8)
                start += count
        share = f"verdict correct on {row['correct']} of {row['fits']}"
        share += wording.UNCERTIFIED * bool(row["uncertified"])
        axes.text(start + totals.max() / 150, y, share, va="center")
    axes.set_yticks(range(len(counts)), [canvas.method_name(name, styles) for name in counts.index])
    axes.set(xlim=(0, 1.4 * totals.max()), ylim=(len(counts) - 0.4, -0.6))
    axes.set_xlabel("Scored fits, over all cases, settings and seeds")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.tick_params(axis="y", length=0)
    keys = [
        Patch(color=fill, label=label)
        for kind, (label, fill, _) in _KINDS.items()
        if kind != "undecided" or counts[kind].any()
    ]
    if counts["uncertified"].any():
        keys.append(
            Patch(color="none", label=f"{wording.UNCERTIFIED} some gold standards uncertified")
        )
    canvas.legend_below(figure, keys, columns=3)
    return canvas.Plot(figure, counts.reset_index())
