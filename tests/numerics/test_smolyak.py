import math
from itertools import product

import numpy as np
import pytest

from bayesbench.numerics import smolyak


@pytest.mark.parametrize(("nodes", "dim"), [(1, 3), (2, 3), (5, 1), (6, 4), (9, 2), (7, 25)])
def test_the_count_is_that_of_the_distinct_points(nodes, dim):
    points = smolyak.SparseRule(nodes, dim).points().toarray()
    assert smolyak.size(nodes, dim) == len(points) == len(np.unique(points, axis=0))


@pytest.mark.parametrize("level", [1, 2, 3])
def test_level_l_is_exact_to_total_degree_2l_plus_1_and_not_beyond(level):
    rule = smolyak.SparseRule(7, 4)
    points, weights = rule.points().toarray(), rule.weights(level)
    for powers in product(range(2 * level + 2), repeat=4):
        if sum(powers) <= 2 * level + 1:
            exact = math.prod(0 if p % 2 else math.prod(range(1, p, 2)) for p in powers)
            assert weights @ np.prod(points**powers, axis=1) == pytest.approx(exact, abs=1e-10)
    assert weights @ np.prod(points[:, : level + 1] ** 2, axis=1) == 0  # the integral is 1


def test_the_interpolant_reproduces_the_polynomials_that_it_spans():
    def polynomial(x):
        a, b, c, d, e = x.T
        return 2 + e**6 - a * c**2 * e + 3 * b**4 * d**2 + b * d**3 - a**2 * b**2 * c + d

    rule = smolyak.SparseRule(7, 5)
    places = np.random.default_rng(0).normal(size=(100, 5))
    found = rule.interpolate(polynomial(rule.points().toarray()), places)
    np.testing.assert_allclose(found, polynomial(places), atol=1e-9)
