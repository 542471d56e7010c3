"""Each test passes with the correct formula and fails with a known misprint of it."""

import numpy as np
import pytest
from scipy import stats

import bayesbench as bb
from bayesbench.numerics import hermite
from tests.methods.known import normal_mixture

ROOT_TWO_PI = np.sqrt(2 * np.pi)


def against_gaussian(function, nodes):
    """The rule's integral of function(x) exp(-x^2 / 2)."""
    roots, log_weights = hermite.rule(nodes)
    return np.exp(log_weights - roots**2 / 2) @ function(roots)


def test_hermite_weights_hold_root_pi_and_not_root_n():
    # With sqrt(n), the five weights for exp(-x^2) would sum to 2.236068.
    assert against_gaussian(np.ones_like, 5) / np.sqrt(2) == pytest.approx(1.772454, abs=1e-6)


def test_hermite_nodes_are_those_of_the_weight_with_a_half():
    # The zeros of H_3 would give 0.886227.
    assert against_gaussian(np.square, 3) == pytest.approx(2.506628, abs=1e-6)


def test_the_rule_is_exact_when_f_itself_is_a_polynomial():
    assert against_gaussian(lambda x: x**4, 3) == pytest.approx(3 * ROOT_TWO_PI)
    assert against_gaussian(lambda x: x**6, 3) == pytest.approx(22.559654, abs=1e-6)
    # Here f times the weight is a polynomial, and the integral is infinite.
    assert against_gaussian(lambda x: np.exp(x**2 / 2), 3) == pytest.approx(5.415728, abs=1e-6)


@pytest.mark.parametrize("nodes", [3, 41])
@pytest.mark.parametrize("method", ["gauss_hermite", "orthogonal", "sparse_grid"])
def test_the_adaptive_rule_divides_by_the_weight_function(method, nodes):
    # Without exp(u^2 / 2) the variance would be 1.204411 at 3 nodes, and 2 at many.
    fit = bb.approximate(normal_mixture([1, 1], [2, 2]), method, nodes=nodes)
    assert fit.summary().loc["x", "sd"] ** 2 == pytest.approx(4)
    assert np.exp(fit.log_evidence) * 2 * ROOT_TWO_PI == pytest.approx(5.013257, abs=1e-6)


def test_an_expectation_is_the_ratio_of_the_rules_two_sums():
    # Three nodes give z^6 the mean 9, where the integral that defines it is 15.
    fit = bb.approximate(normal_mixture([1, 1], [2, 2]), "gauss_hermite", nodes=3)
    [rule] = fit._posterior.rule(fit._target)
    assert rule.weights @ ((rule.values[:, 0] - 1) / 2) ** 6 == pytest.approx(9)
    assert fit.expect(lambda v: ((v["x"] - 1) / 2) ** 6) == pytest.approx(15, rel=0.02)


@pytest.mark.parametrize("method", ["laplace", "gaussian_mixture"])
def test_the_gaussian_falls_away_from_the_mode(method):
    # With exp(+Q / 2) there is no distribution, and reweighting would not leave it as it is.
    fit = bb.approximate(normal_mixture([0, 0], [1, 1]), method)
    assert fit.summary().loc["x", "q95"] == pytest.approx(stats.norm.ppf(0.95))
    assert fit.expect(lambda v: 1.0 * (v["x"] > 1)) == pytest.approx(0.158655, abs=1e-3)
    assert fit.diagnostics["reweighting_shift"] < 1e-6


def test_a_modes_mass_grows_with_its_dispersion():
    # |V|^(-1/2) would give mass 0.625, weights (0.8, 0.2), mean -6 and variance 65.6.
    fit = bb.approximate(normal_mixture([-10, 10], [1, 2]), "gaussian_mixture")
    assert fit.log_evidence == pytest.approx(0, abs=1e-8)
    assert fit.diagnostics["weights"] == pytest.approx([0.5, 0.5])
    assert fit.summary().loc["x", "mean"] == pytest.approx(0, abs=1e-7)
    assert fit.summary().loc["x", "sd"] ** 2 == pytest.approx(102.5)
    assert fit.trusted, fit.reason
