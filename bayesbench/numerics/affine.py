"""Finds the columns of one table that are straight-line functions of a column of another."""

from typing import NamedTuple

import numpy as np

from bayesbench.numerics import Array


class Links(NamedTuple):
    """values[:, columns] = intercepts + slopes * candidates[:, sources]."""

    columns: Array
    sources: Array
    intercepts: Array
    slopes: Array


def affine_links(values: Array, candidates: Array, fitted_rows: int) -> Links:
    """Lines are fitted on the first rows, and must hold on every row that is finite."""
    with np.errstate(all="ignore"):
        x, y = candidates[:fitted_rows], values[:fitted_rows]
        # A number that no shift or scaling changes lets a sort find the pairs.
        direction = np.sin(np.arange(1.0, fitted_rows + 1) ** 2)
        marks, wanted = (np.abs(direction @ (t - t.mean(axis=0))) / t.std(axis=0) for t in (x, y))
        order = np.argsort(marks)
        after = np.minimum(np.searchsorted(marks[order], wanted), len(order) - 1)
        above, below = order[after], order[np.maximum(after - 1, 0)]
        sources = np.where(abs(marks[above] - wanted) < abs(marks[below] - wanted), above, below)

        x = x[:, sources]
        slopes = ((x - x.mean(axis=0)) * (y - y.mean(axis=0))).mean(axis=0) / x.var(axis=0)
        intercepts = y.mean(axis=0) - slopes * x.mean(axis=0)
        rises = slopes * candidates[:, sources]
        misses = np.abs(intercepts + rises - values) > 1e-8 * (np.abs(rises) + y.std(axis=0))
        varies = y.std(axis=0) > 1e-12 * np.abs(y.mean(axis=0))
        columns = np.flatnonzero(varies & np.isfinite(slopes) & ~misses.any(axis=0))
    return Links(columns, sources[columns], intercepts[columns], slopes[columns])
