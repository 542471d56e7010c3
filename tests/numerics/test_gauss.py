import numpy as np
import pytest
from scipy import special, stats

from bayesbench.numerics import axes, gauss

A, B, SHAPE = 2.5, 1.5, 3.5


def legendre(count):
    axis = gauss.legendre(count, -1.0, 2.0)
    return axis.nodes, np.exp(axis.log_weights) / 3, stats.uniform(-1, 3)


def hermite(count):
    axis = gauss.normal(count)
    return axis.nodes, np.exp(axis.log_weights) * stats.norm.pdf(axis.nodes), stats.norm()


def laguerre(count, shape=SHAPE):
    sd, law = shape**-0.5, stats.gamma(shape, scale=1 / shape)
    axis = gauss.laguerre(count, sd)
    t = np.exp(sd * axis.nodes)
    return t, np.exp(axis.log_weights + law.logpdf(t)) * sd * t, law


def jacobi(count, a=A, b=B):
    centre, sd, law = np.log(a / b), np.sqrt(1 / a + 1 / b), stats.beta(a, b)
    axis = gauss.jacobi(count, centre, sd)
    t = special.expit(centre + sd * axis.nodes)
    return t, np.exp(axis.log_weights) * law.pdf(t) * sd * t * (1 - t), law


@pytest.mark.parametrize("count", [1, 2, 3, 4])
@pytest.mark.parametrize("family", [legendre, hermite, laguerre, jacobi])
def test_n_nodes_are_exact_to_degree_2n_minus_1_and_not_beyond(family, count):
    nodes, weights, law = family(count)
    for degree in range(2 * count):
        assert weights @ nodes**degree == pytest.approx(law.moment(degree), rel=1e-9, abs=1e-12)
    assert weights @ nodes ** (2 * count) < law.moment(2 * count) * (1 - 1e-5)


@pytest.mark.parametrize("count", [5, gauss.MOST_NODES])
@pytest.mark.parametrize(
    ("family", "shapes"),
    [
        (laguerre, [0.02]),
        (laguerre, [1e7]),
        (jacobi, [0.5, 0.5]),
        (jacobi, [0.02, 1e6]),
        (jacobi, [3e6, 1e6]),
    ],
)
def test_extreme_shapes_keep_their_mass_and_moments(family, shapes, count):
    nodes, weights, law = family(count, *shapes)
    assert weights.sum() == pytest.approx(1, rel=1e-6)
    assert weights @ (nodes - law.mean()) ** 2 == pytest.approx(law.var(), rel=1e-6)


@pytest.mark.parametrize(("rule", "order"), [(axes.trapezoid, 2), (axes.simpson, 4)])
def test_an_evenly_spaced_rule_converges_at_its_order(rule, order):
    rules = [rule(count, 0.0, 1.0) for count in (17, 33)]
    coarse, fine = (np.exp(axis.log_weights + axis.nodes).sum() - (np.e - 1) for axis in rules)
    assert np.log2(coarse / fine) == pytest.approx(order, abs=0.01)
