"""What a gold standard adds for the discrete variables that NUTS had summed out."""

import numpy as np
import pandas as pd
from arviz_stats.base import array_stats

from bayesbench.model.target import Target
from bayesbench.numerics import Array
from bayesbench.numerics.product import batches
from bayesbench.verdict.effort.discrete import overflowing

ELEMENTS, FEWEST_CHECKED = 2**21, 4096
# In sds. Where a conditional moment never moves, a truncated sum still leaves an error.
LEAST_ERROR = 1e-3


def cut_short(target: Target, points: Array) -> list[str]:
    """The discrete variables whose sums leave out mass at (chain, draw, dim) points."""
    if target.conditionals is None:
        return []
    rows = points.reshape(-1, target.dim)
    rows = rows[:: -(-len(rows) // max(FEWEST_CHECKED, ELEMENTS // target.layout.size))]
    drawn = target.conditionals.draw(rows, np.arange(len(rows)), np.random.default_rng(0))
    return overflowing(target, drawn.values, drawn.edges, np.full(len(rows), 1 / len(rows)))


def rao_blackwellised(summary: pd.DataFrame, target: Target, points: Array) -> pd.DataFrame:
    """With means and sds from conditional moments. Draws alone leave a rare label's sd rough."""
    if (given := target.conditionals) is None:
        return summary
    varying = set(summary.index[summary["sd"] > 0])
    columns = [column for column in given.columns[given.exact] if target.labels[column] in varying]
    rows = points.reshape(-1, target.dim)
    moments = np.empty((2, len(rows), len(columns)))
    for batch in batches(len(rows), max(1, ELEMENTS // target.layout.size)):
        moments[:, batch] = [part[:, columns] for part in given.moments(rows[batch])]
    summary = summary.copy()
    for column, both in zip(columns, np.moveaxis(moments, 2, 0), strict=True):
        means, variances = both.reshape(2, *points.shape[:2])
        squares = variances + np.square(means - means.mean())
        sd = np.sqrt(squares.mean())
        errors = array_stats.mcse(means / sd), array_stats.mcse(squares / sd**2) / 2
        figures = [means.mean(), sd, *sd * np.fmax(errors, LEAST_ERROR)]
        summary.loc[target.labels[column], ["mean", "sd", "mcse_mean", "mcse_sd"]] = figures
    return summary
