"""Sparse factors against NumPy's dense ones."""

import jax
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import linalg, sparse

from bayesbench.core.jax_scope import jax_scope
from bayesbench.nested.sparse import analysis, graphs
from bayesbench.nested.sparse.arrow import Arrow, Matrix
from bayesbench.nested.sparse.cholesky import Cholmod, Condensed, Dense


def lattice(side):
    line = sparse.diags_array([-1.0, 2.1, -1.0], offsets=[-1, 0, 1], shape=(side, side))
    return sparse.kronsum(line, line).toarray()


def lower_entries(matrix):
    rows, columns, _ = graphs.entries_of(len(matrix), np.nonzero(np.tril(matrix)))
    return rows, columns


def core(cholesky):
    return core(cholesky.inner) if isinstance(cholesky, Condensed) else cholesky


@pytest.mark.slow
@pytest.mark.parametrize(
    ("side", "rounds", "kind", "width", "ties"),
    [(15, 0, Dense, 0, 0), (18, 3, Dense, 2, 0), (18, 0, Cholmod, 3, 2), (28, 1, Cholmod, 1, 1)],
)
def test_a_bordered_factor_under_constraints(side, rounds, kind, width, ties):
    rng, size = np.random.default_rng(side), side**2
    reach = rng.normal(size=(size + width, width)) * 0.3 / side
    matrix = linalg.block_diag(lattice(side), np.eye(width))
    matrix[:, size:] += reach
    matrix[size:] += reach.T
    matrix[size:, size:] += 5 * np.eye(width)
    constraints = rng.normal(size=(size + width, ties))
    rows, columns = lower_entries(matrix[:size, :size])
    arrow = Arrow(rows, columns, analysis.analysed(rows, columns, size, rounds))
    assert type(core(arrow.cholesky)) is kind

    @jax.jit
    def everything(arrow, given):
        factor = arrow.factor(given)
        whole = arrow.colour(factor, arrow.whiten(factor, np.eye(size + width)))
        return factor.log_determinant, whole, arrow.inverse(factor)

    with jax_scope():
        found, whole, selected = everything(
            arrow, Matrix(matrix[rows, columns], matrix[:, size:], constraints)
        )
    free = linalg.null_space(constraints.T) if ties else np.eye(len(matrix))
    restricted = free.T @ matrix @ free
    covariance = free @ np.linalg.inv(restricted) @ free.T
    volume = np.linalg.slogdet(constraints.T @ constraints)[1]
    assert float(found) == pytest.approx(np.linalg.slogdet(restricted)[1] + volume, abs=1e-7)
    np.testing.assert_allclose(whole, covariance, atol=1e-8)
    np.testing.assert_allclose(selected.values, covariance[rows, columns], atol=1e-8)
    np.testing.assert_allclose(selected.border, covariance[:, size:], atol=1e-8)


@settings(derandomize=True, max_examples=30, deadline=None)
@given(st.integers(2, 60), st.floats(0.01, 0.3), st.integers(0, 10**6))
def test_neighbours_never_share_a_colour(size, share, seed):
    graph = sparse.random_array((size, size), density=share, rng=seed).toarray() > 0
    colours = graphs.colouring(sparse.csr_array(graph + np.eye(size)))
    first, second = np.nonzero(graph & ~np.eye(size, dtype=bool))
    assert (colours >= 0).all() and (colours[first] != colours[second]).all()


def test_a_factor_past_the_limit_is_refused_with_its_estimate():
    size, rng = 20_000, np.random.default_rng(0)
    ends = np.sort(rng.integers(size, size=(2, 20 * size)), axis=0)
    rows, columns, _ = graphs.entries_of(size, (ends[1], ends[0]))
    with pytest.raises(
        graphs.TooDense, match=r"Cholesky factor would have about [\d,]{11} entries"
    ):
        analysis.analysed(rows, columns, size)
