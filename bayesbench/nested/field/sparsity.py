"""The plan for a field's Hessian: its coordinates, its coloured passes and its factorisation."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from jax.tree_util import register_dataclass
from scipy import sparse

from bayesbench.nested.field import predictors as reading
from bayesbench.nested.field.slopes import Slopes
from bayesbench.nested.sparse import graphs
from bayesbench.nested.sparse.analysis import analysed
from bayesbench.nested.sparse.arrow import Arrow
from bayesbench.nested.sparse.cholesky import static
from bayesbench.numerics import Array

# The border takes variables this short, and any coordinate in this share of a predictor's entries.
SHORT, WIDESPREAD, FEW_ENTRIES = 4, 0.25, 32
MOST_BORDER = 200


@register_dataclass
@dataclass(frozen=True)
class Passes:
    """A colour for each coordinate. One pass moves all those of a colour, and -1 is never moved."""

    colours: Any
    count: int = static()

    @classmethod
    def of(cls, conflicts: Any) -> "Passes":
        colours = graphs.colouring(conflicts)
        return cls(colours, int(colours.max(initial=0)) + 1)

    def places(self, matrix: Any) -> Array:
        """Where each entry of a CSR matrix is, among the results of the passes end to end."""
        rows = np.repeat(np.arange(matrix.shape[0]), graphs.row_lengths(matrix))
        return self.colours[matrix.indices] * matrix.shape[0] + rows


@register_dataclass
@dataclass(frozen=True)
class Assembly:
    """The sparse part of A' G A is a sum of products of three entries, each into its slot."""

    linear: Passes
    curved: Passes
    lefts: Any
    rights: Any
    middles: Any
    slots: Any
    # G's entries: where they are among the passes, and their rows and columns.
    curvatures: Any
    curved_rows: Any
    curved_columns: Any
    predictors: tuple[int, ...] = static()
    later: tuple[int, ...] = static()


@register_dataclass
@dataclass(frozen=True)
class Linearisation:
    """The scalars' slopes in the sparse coordinates: `columns` is (passes, scalars), or -1.

    Each scalar's variance is a sum over pairs of its slopes, times an entry of the covariance.
    """

    passes: Passes
    columns: Any
    lefts: Any
    rights: Any
    owners: Any
    slots: Any
    held: frozenset[int] = static()


@register_dataclass
@dataclass(frozen=True)
class Sparsity:
    """Coordinates run through the sparse part, then the border, and then the entries of `hubs`.

    A latent variable is the sum down a column of `basis_weights` times those `basis_columns`.
    A dense field is all border, and has its latent variables as its coordinates.
    """

    arrow: Arrow
    assembly: Assembly | None
    linearisation: Linearisation | None
    basis_columns: Any
    basis_weights: Any
    log_jacobian: Any
    sparse_size: int = static()
    hubs: tuple[int, ...] = static()

    @classmethod
    def dense(cls) -> "Sparsity":
        return cls(Arrow(None, None, None), None, None, None, None, np.zeros(()), 0, ())


def find_sparsity(slopes: Slopes, owners: Array) -> tuple[Sparsity, Any]:
    """The plan and its basis as a matrix. Raises TooDense if there is no sparsity to speak of."""
    found = reading.find_predictors(slopes, owners)
    order, size = _ordered(found.jacobians, owners)
    basis = sparse.csr_array(found.basis[:, order])
    jacobians = {v: graphs.ones(rows[:, order[:size]]) for v, rows in found.jacobians.items()}
    live = {value: graphs.row_lengths(rows) > 0 for value, rows in jacobians.items()}
    curvature = reading.curvature_pattern(slopes, found.later, live)

    # Only predictors with curvature are kept, and in them only the rows that have some.
    bent = graphs.row_lengths(curvature) > 0
    parts = dict(zip(live, np.split(bent, np.cumsum([*map(len, live.values())])[:-1]), strict=True))
    predictors = tuple(value for value, part in parts.items() if part.any())
    if not predictors:
        raise graphs.TooDense("the density has no curvature in most of its variables")
    kept = np.concatenate([np.full(len(part), part.any()) for part in parts.values()])
    curvature = sparse.coo_array(curvature[kept][:, kept])
    design = _only(bent[kept], sparse.vstack([jacobians[value] for value in predictors]))
    lefts, rights, middles = graphs.pairs(design, curvature.row, curvature.col)

    scalars, held = reading.scalar_pattern(slopes, basis)
    scalars = graphs.ones(scalars[:, :size])
    scalars = _only(graphs.row_lengths(scalars) <= reading.LONGEST_ROW, scalars)
    firsts, seconds, scalar_owners = graphs.pairs(scalars, *[np.arange(scalars.shape[0])] * 2)

    of_terms = design.indices[lefts], design.indices[rights]
    of_scalars = scalars.indices[firsts], scalars.indices[seconds]
    rows, columns, (slots, scalar_slots) = graphs.entries_of(size, of_terms, of_scalars)
    arrow = Arrow(rows, columns, analysed(rows, columns, size))

    linear = Passes.of(graphs.product(design.T, design))
    curved, curvatures = _symmetric_passes(curvature)
    places = linear.places(design)
    later = tuple(output for step in found.later for output in step.outputs)
    products = places[lefts], places[rights], middles, slots
    entries = curvatures, curvature.row, curvature.col
    assembly = Assembly(linear, curved, *products, *entries, predictors, later)

    passes = Passes.of(graphs.product(scalars.T, scalars))
    places, table = passes.places(scalars), np.full((passes.count, scalars.shape[0]), -1)
    table.ravel()[places] = scalars.indices
    products = places[firsts], places[seconds], scalar_owners, scalar_slots
    linearisation = Linearisation(passes, table, *products, held)
    change = *_by_columns(basis), np.array(found.log_jacobian)
    return Sparsity(arrow, assembly, linearisation, *change, size, found.hubs), basis


def _only(rows: Array, pattern: Any) -> Any:
    return graphs.ones(sparse.diags_array(1.0 * rows) @ pattern)


def _ordered(jacobians: dict[int, Any], owners: Array) -> tuple[Array, int]:
    """The coordinates, long variables first and the border last, and how many precede that."""
    lengths = np.bincount(owners)[owners]
    border = lengths <= SHORT
    for rows in jacobians.values():
        counts = np.bincount(rows.indices, minlength=rows.shape[1])[: len(owners)]
        border |= counts >= max(FEW_ENTRIES, WIDESPREAD * rows.shape[0])
    if border.sum() > min(MOST_BORDER, len(owners) // 2):
        raise graphs.TooDense(f"{border.sum():,} of them enter most of the terms")
    return np.lexsort((-lengths, border)), int((~border).sum())


def _symmetric_passes(pattern: Any) -> tuple[Passes, Array]:
    """Each entry is read in the shorter of its two rows, so that a long row costs no colours."""
    lengths = np.bincount(pattern.row, minlength=pattern.shape[0])
    rank = np.argsort(np.argsort(lengths, kind="stable"))
    own = rank[pattern.row] <= rank[pattern.col]
    rows, columns = np.where(own, [pattern.row, pattern.col], [pattern.col, pattern.row])
    read = sparse.csr_array((np.ones(len(rows)), (rows, columns)), pattern.shape)
    passes = Passes.of(graphs.product(read.T, pattern))
    return passes, passes.colours[columns] * pattern.shape[0] + rows


def _by_columns(basis: Any) -> tuple[Array, Array]:
    lengths = graphs.row_lengths(basis)
    filled = np.arange(lengths.max()) < lengths[:, None]
    columns, weights = np.zeros(filled.shape, int), np.zeros(filled.shape)
    columns[filled], weights[filled] = basis.indices, basis.data
    return columns.T, weights.T
