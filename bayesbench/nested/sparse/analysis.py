"""The symbolic analysis of a pattern: which variables to condense, and how to factor the rest."""

from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import reverse_cuthill_mckee

from bayesbench.nested.sparse import graphs
from bayesbench.nested.sparse.cholesky import Cholesky, Cholmod, Condensed, Dense
from bayesbench.numerics import Array

# Each round takes time to compile, so it must remove this share of a matrix that is not yet small.
MOST_ROUNDS, LEAST_SHARE, TINY = 3, 0.2, 48
# An indexed product costs as much as about 100 dense ones, which bounds the degrees worth taking.
SIZE_OVER_DEGREE, LOW_DEGREE = 7, 12
# LAPACK is faster than CHOLMOD up to this size, or where this share of the factor fills in.
SMALL, FULL = 250, 0.25


def analysed(rows: Array, columns: Array, size: int, rounds: int = MOST_ROUNDS) -> Cholesky:
    """Of a lower triangle whose diagonal comes first. Raises TooDense past the limit."""
    half = sparse.csr_array((np.ones(len(rows)), (rows, columns)), (size, size))
    graph = sparse.csr_array(half + half.T)
    if rounds and size > TINY and len(gone := _uncoupled(graph)) >= LEAST_SHARE * size:
        return _condensed(rows, columns, size, gone[: size - 1], rounds)
    filled, whole = _envelope(graph), size * (size + 1) // 2
    dense = size <= SMALL or filled > FULL * whole
    graphs.require_sparse(size**2 if dense else filled, "the Cholesky factor")
    return (Dense if dense else Cholmod)(rows, columns, size)


def _uncoupled(graph: Any) -> Array:
    """The larger of two greedy choices: in the variables' own order, and by degree."""
    degrees = graphs.row_lengths(graph) - 1
    cheap = np.flatnonzero(degrees <= max(LOW_DEGREE, len(degrees) // SIZE_OVER_DEGREE))
    orders = cheap, cheap[np.argsort(degrees[cheap], kind="stable")]
    return max((graphs.independent_set(graph, order) for order in orders), key=len)


def _envelope(graph: Any) -> int:
    """The entries of the factor in a banded order, which bound those in CHOLMOD's own."""
    places = np.argsort(reverse_cuthill_mckee(graph, symmetric_mode=True))
    return int((places - np.minimum.reduceat(places[graph.indices], graph.indptr[:-1]) + 1).sum())


def _condensed(rows: Array, columns: Array, size: int, gone: Array, rounds: int) -> Condensed:
    is_gone = np.isin(np.arange(size), gone)
    kept = np.flatnonzero(~is_gone)
    order = np.argsort(np.concatenate([gone, kept]))
    number = order - len(gone) * ~is_gone

    sources = np.flatnonzero(is_gone[rows] != is_gone[columns])
    ends = np.where(is_gone[rows[sources]], [rows[sources], columns[sources]], 0)
    ends += np.where(is_gone[rows[sources]], 0, [columns[sources], rows[sources]])
    by_row = np.lexsort(ends[::-1])
    sources, (edge_gone, edge_kept) = sources[by_row], number[ends[:, by_row]]
    starts = np.searchsorted(edge_gone, np.arange(len(gone) + 1))
    edges = sparse.csr_array((np.ones(len(sources)), edge_kept, starts), (len(gone), len(kept)))
    lefts, rights, _ = graphs.pairs(edges, *[np.arange(len(gone))] * 2)

    staying = np.flatnonzero(~is_gone[rows] & ~is_gone[columns])
    filled = edge_kept[lefts], edge_kept[rights]
    own = number[rows[staying]], number[columns[staying]]
    inner_rows, inner_columns, (slots, places) = graphs.entries_of(len(kept), filled, own)
    carried, returned = np.full(len(inner_rows), len(rows)), np.empty(len(rows), int)
    carried[places] = staying
    returned[np.concatenate([gone, sources])] = np.arange(len(gone) + len(sources))
    returned[staying] = len(gone) + len(sources) + places
    inner = analysed(inner_rows, inner_columns, len(kept), rounds - 1)
    by_edge, by_pair = (sources, edge_gone, edge_kept), (lefts, rights, slots)
    return Condensed(gone, kept, order, *by_edge, *by_pair, carried, returned, inner)
