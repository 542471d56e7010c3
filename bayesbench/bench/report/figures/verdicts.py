"""How often each method's verdict on its own answers was right."""

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from bayesbench.bench.report import palette, wording
from bayesbench.bench.report.figures import canvas

_KINDS = {
    "wrongly_trusted": ("trusted, but wrong", palette.INK, palette.ALARM),
    "rightly_trusted": ("trusted, and right", palette.BANDS[0].fill, "white"),
    "rightly_doubted": ("not trusted, and wrong", palette.BANDS[1].fill, palette.INK),
    "needlessly_doubted": ("not trusted, though right", palette.BANDS[3].fill, palette.INK),
    "undecided": ("trusted, cannot be told", palette.PALE, palette.INK),
}


def verdicts_figure(counts: pd.DataFrame) -> Figure:
    """`counts` is from `judging.verdict_counts`."""
    if counts.empty:
        return canvas.notice("No answer could be scored.")
    figure = Figure(figsize=(canvas.WIDTH, 0.9 + 0.25 * len(counts)))
    axes = figure.subplots()
    totals = counts[list(_KINDS)].sum(axis=1)
    right = counts["rightly_trusted"] + counts["rightly_doubted"]
    for y, (method, row) in enumerate(counts.iterrows()):
        start = 0
        for kind, (_, fill, ink) in _KINDS.items():
            if count := row[kind]:
                axes.barh(y, count, left=start, height=0.78, color=fill)
                if count > totals.max() / 150:
                    place = (start + count / 2, y)
                    axes.text(*place, count, ha="center", va="center", color=ink, fontsize=7.5)
                start += count
        share = f"{right[method] / totals[method]:.0%} right"
        share += wording.UNCERTIFIED * bool(row["uncertified"])
        axes.text(start + totals.max() / 150, y, share, va="center")
    axes.set_yticks(range(len(counts)), [wording.clipped(name, 24) for name in counts.index])
    axes.set(xlim=(0, 1.13 * totals.max()), ylim=(len(counts) - 0.4, -0.6))
    axes.set_xlabel("Scored answers, over all cases and settings")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.tick_params(axis="y", length=0)
    keys = [
        Patch(color=fill, label=label)
        for kind, (label, fill, _) in _KINDS.items()
        if kind != "undecided" or counts[kind].any()
    ]
    if counts["uncertified"].any():
        keys.append(Patch(color="none", label=f"{wording.UNCERTIFIED} some truths uncertified"))
    canvas.legend_below(figure, keys)
    return figure
