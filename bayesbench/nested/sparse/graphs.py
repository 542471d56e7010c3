"""Independent sets, colourings and pairs of entries, for patterns in CSR form."""

from typing import Any

import numpy as np
from scipy import sparse

from bayesbench.numerics import Array

# Entries in any pattern or list of pairs, and in a factor. Each costs some tens of bytes.
MOST_ENTRIES = 30_000_000
MOST_COLOURS = 64


class TooDense(Exception):
    """A pattern that would take too much memory. The message gives the estimate."""


def require_sparse(entries: float, what: str) -> None:
    if entries > MOST_ENTRIES:
        raise TooDense(
            f"{what} would have about {entries:,.0f} entries, and the limit is {MOST_ENTRIES:,}"
        )


def ones(matrix: Any) -> Any:
    """The pattern, with no value that could cancel."""
    return sparse.csr_array(matrix != 0, dtype=float)


def row_lengths(matrix: Any) -> Array:
    return np.diff(matrix.indptr).astype(np.int64)


def product(left: Any, right: Any) -> Any:
    left, right = sparse.csr_array(left), sparse.csr_array(right)
    work = row_lengths(right)[left.indices].sum()
    require_sparse(min(work, left.shape[0] * right.shape[1]), "the Hessian's pattern")
    return left @ right


def independent_set(graph: Any, candidates: Array) -> Array:
    """Takes each candidate in turn, unless a neighbour has been taken."""
    free, chosen, ends = np.ones(graph.shape[0], bool), [], graph.indptr.tolist()
    for node in candidates.tolist():
        if free[node]:
            chosen.append(node)
            free[graph.indices[ends[node] : ends[node + 1]]] = False
    return np.sort(np.array(chosen, int))


def colouring(conflicts: Any) -> Array:
    """Neighbours get different colours. A node with no entry at all gets -1."""
    graph = sparse.csr_array(conflicts + conflicts.T)
    colours, left = np.full(graph.shape[0], -1), np.flatnonzero(row_lengths(graph))
    for colour in range(MOST_COLOURS):
        colours[independent_set(graph, left)] = colour
        if not len(left := left[colours[left] < 0]):
            return colours
    raise TooDense(f"the Hessian would take more than {MOST_COLOURS} passes over the data")


def pairs(matrix: Any, first: Array, second: Array) -> tuple[Array, Array, Array]:
    """Each entry of row first[k] with each of row second[k] that is in no later column, and k."""
    lengths = row_lengths(matrix)
    counts = lengths[first] * lengths[second]
    require_sparse(counts.sum() / 2, "the products behind the Hessian")
    owners = np.repeat(np.arange(len(first)), counts)
    within = np.arange(len(owners)) - (np.cumsum(counts) - counts)[owners]
    left, right = np.divmod(within, lengths[second][owners])
    left += matrix.indptr[first][owners]
    right += matrix.indptr[second][owners]
    lower = matrix.indices[left] >= matrix.indices[right]
    return left[lower], right[lower], owners[lower]


def entries_of(size: int, *lists: tuple[Array, Array]) -> tuple[Array, Array, list[Array]]:
    """A lower triangle with its whole diagonal first, and the place in it of each given entry."""
    keys = [(rows.astype(np.int64) - columns) * size + columns for rows, columns in lists]
    found, places = np.unique(np.concatenate([np.arange(size), *keys]), return_inverse=True)
    offsets, columns = np.divmod(found, size)
    return columns + offsets, columns, np.split(places[size:], np.cumsum([*map(len, keys)])[:-1])
