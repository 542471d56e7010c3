"""Gauss rules for the uniform, normal, gamma and beta weights.

SciPy's Laguerre and Jacobi weights overflow at the shapes that a posterior has, which run to
millions, so the rules come from each family's three-term recurrence (Golub and Welsch).
"""

import math
from collections.abc import Callable

import numpy as np
import scipy

from bayesbench.numerics import Array, hermite
from bayesbench.numerics.axes import Axis

type Function = Callable[[Array], Array]

# Beyond this order the polynomials overflow at the outermost Laguerre node.
MOST_NODES = 150
NEGLIGIBLE_TAIL = 1e-10


def legendre(count: int, low: float, high: float) -> Axis:
    roots, weights = scipy.special.roots_legendre(count)
    half = (high - low) / 2

    def cardinal(points: Array) -> Array:
        vander = np.polynomial.legendre.legvander
        at_nodes = vander(roots, count - 1).T * np.sqrt(weights / half)
        return vander((points - low) / half - 1, count - 1) * (np.arange(count) + 0.5) @ at_nodes

    return Axis(low + half * (roots + 1), np.log(half * weights), cardinal, (low, high))


def normal(count: int) -> Axis:
    """Hermite: exact for a polynomial of degree 2 count - 1 times exp(-z^2 / 2)."""
    roots, log_weights = hermite.rule(count)
    end = max(7.0, roots[-1] + 2)
    return Axis(roots, log_weights, lambda points: hermite.cardinal(points, count), (-end, end))


def laguerre(count: int, sd: float) -> Axis:
    """For z, where t = exp(sd z) has the gamma weight that peaks at z = 0 with curvature 1."""
    shape, degrees = sd**-2, np.arange(count)
    # The variable is t - 1, which keeps its digits when the shape is large.
    return _from_recurrence(
        diagonal=2 * degrees / shape,
        beside=np.sqrt(degrees[1:] * (degrees[1:] + shape - 1)) / shape,
        variable=lambda z: np.expm1(sd * z),
        inverse=lambda offset: np.log1p(offset) / sd,
        log_weight=lambda z: shape * (sd * z - np.expm1(sd * z)),
    )


def jacobi(count: int, centre: float, sd: float) -> Axis:
    """The same, where t = logistic(centre + sd z) has a beta weight."""
    if centre > 0:  # a share near 1 has no digits left, and its complement has them all
        mirror = jacobi(count, -centre, sd)
        return Axis(
            -mirror.nodes[::-1],
            mirror.log_weights[::-1],
            lambda points: mirror.cardinal(-points)[:, ::-1],
            (-mirror.ends[1], -mirror.ends[0]),
        )
    share = scipy.special.expit(centre)
    a, b = 1 / (sd**2 * (1 - share)), 1 / (sd**2 * share)
    k, total = np.arange(1, count), a + b
    # The beta weight's continued fraction, whose terms alternate between these two.
    odd = np.r_[share, (a + k) * (total + k - 1) / ((total + 2 * k - 1) * (total + 2 * k))]
    even = k * (b + k - 1) / ((total + 2 * k - 2) * (total + 2 * k - 1))
    return _from_recurrence(
        diagonal=odd + np.r_[0, even],
        beside=np.sqrt(odd[:-1] * even),
        variable=lambda z: scipy.special.expit(centre + sd * z),
        inverse=lambda t: (scipy.special.logit(t) - centre) / sd,
        log_weight=lambda z: a * sd * z - total * np.log1p(share * np.expm1(sd * z)),
    )


def _from_recurrence(
    diagonal: Array, beside: Array, variable: Function, inverse: Function, log_weight: Function
) -> Axis:
    """A rule for z, from polynomials in variable(z) that are orthogonal under exp(log_weight)."""
    nodes = inverse(scipy.linalg.eigvalsh_tridiagonal(diagonal, beside))
    low, high = _end(log_weight, min(nodes[0], -1) - 2), _end(log_weight, max(nodes[-1], 1) + 0.5)
    # The weight's total is a ratio of gamma functions that cancels badly. The trapezoid rule
    # gives it to rounding error, because the weight is smooth and vanishes at both ends.
    fine = np.linspace(2 * low, 2 * high, 2**13)
    with np.errstate(over="ignore"):
        log_total = math.log(np.trapezoid(np.exp(log_weight(fine)), fine))

    def functions(points: Array) -> Array:
        values, table = variable(points), np.zeros((len(diagonal) + 1, len(points)))
        table[0] = np.exp((log_weight(points) - log_total) / 2)
        for degree, step in enumerate(beside):
            table[degree + 1] = (values - diagonal[degree]) * table[degree]
            table[degree + 1] -= beside[degree - 1] * table[degree - 1]
            table[degree + 1] /= step
        return table[:-1].T

    at_nodes = functions(nodes)
    weights = 1 / np.square(at_nodes).sum(axis=1)
    coefficients = at_nodes.T * np.sqrt(weights)
    return Axis(nodes, np.log(weights), lambda z: functions(z) @ coefficients, (low, high))


def _end(log_weight: Function, start: float) -> float:
    candidates = start * 1.1 ** np.arange(100)
    with np.errstate(over="ignore"):
        return float(candidates[np.argmax(log_weight(candidates) < math.log(NEGLIGIBLE_TAIL))])
