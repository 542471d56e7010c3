"""The published figure: each model's refit ratio and error."""

from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from bayesbench.bench.report import palette
from bayesbench.bench.report.figures import canvas
from benchmarks.publish.summary import WRONG
from benchmarks.suites.measures import RIGHT

KINDS = {
    "right and trusted, deterministic": (palette.BLUE, "o"),
    "right and trusted, by chains": (palette.ORANGE, "s"),
    "doubted or failed": (palette.GREY, "x"),
    WRONG: (palette.VERMILION, "D"),
}
PANELS = {
    "ratio": "Refit: the sampler's time over ours",
    "share": "Error over what is allowed (drawn within 0.01 to 100)",
}


def draw_models(models: pd.DataFrame, path: Path) -> None:
    right = models["verdict"].eq(RIGHT)
    tests = [right & models["family"].eq("deterministic"), right, models["verdict"].ne(WRONG)]
    names = models["suite"] + models["tuned"].map({True: ", tuned on", False: ""})
    line, labels = names.factorize()
    # Spread over their line, so that equal figures do not hide each other.
    offset = names.groupby(names).transform(lambda n: np.linspace(-0.3, 0.3, len(n) + 2)[1:-1])
    points = models.assign(
        kind=np.select(tests, [*KINDS][:-1], WRONG),
        share=(models["error"] / models["allowed"]).clip(0.01, 100),
        y=line + offset.astype(float),
    )
    with canvas.look():
        figure = Figure(figsize=(canvas.WIDTH, 1 + 0.45 * len(labels)))
        panels = figure.subplots(1, 2, sharey=True)
        for axes, (column, title) in zip(panels, PANELS.items(), strict=True):
            axes.set(xscale="log", xlabel=title)
            for kind, rows in points.groupby("kind"):
                colour, marker = KINDS[kind]
                axes.plot(rows[column], rows["y"], marker, color=colour, markersize=4.5)
            axes.axvline(1, **canvas.NUTS_LINE)
            canvas.logarithmic(axes, "x")
        panels[0].set_yticks(range(len(labels)), labels)
        panels[0].set_ylim(len(labels) - 0.5, -0.5)
        keys = [canvas.key(k, color=c, marker=m, linestyle="none") for k, (c, m) in KINDS.items()]
        canvas.legend_below(figure, keys)
        figure.savefig(path, metadata={"Date": None})
