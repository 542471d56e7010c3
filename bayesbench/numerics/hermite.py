"""The Gauss-Hermite rule for plain integrals, and the smooth density behind its weights."""

from functools import lru_cache

import numpy as np
import scipy

from bayesbench.numerics import Array, sobol
from bayesbench.numerics.product import ProductGrid, interpolate, log_product_weights
from bayesbench.numerics.weighted import Sample

# Beyond this order the outermost weights underflow.
MOST_NODES = 300
LARGEST_KEPT = 2**12


@lru_cache
def rule(nodes: int) -> tuple[Array, Array]:
    """Nodes u and log weights log(W exp(u^2 / 2)), so that the integral of g is sum(w g(u))."""
    roots, weights = scipy.special.roots_hermitenorm(nodes)
    return roots, np.log(weights) + roots**2 / 2


def reach(nodes: int) -> float:
    """In sds: the outermost node, and half a step beyond it."""
    return float(rule(nodes)[0][-1] + 0.5)


def _functions(points: Array, count: int) -> Array:
    """The first `count` orthonormal Hermite functions, along a new last axis."""
    table = np.zeros((count + 1, *points.shape))
    table[0] = np.exp(-(points**2) / 4) / (2 * np.pi) ** 0.25
    for degree in range(count - 1):
        table[degree + 1] = points * table[degree] - np.sqrt(degree) * table[degree - 1]
        table[degree + 1] /= np.sqrt(degree + 1)
    return np.moveaxis(table[:count], 0, -1)


def cardinal(points: Array, nodes: int) -> Array:
    """Orthonormal functions, one for each node, that vanish at every other node.

    With the square roots of a rule's masses as coefficients, the square of their sum is a
    density that meets the integrand at the nodes and has the rule's total mass.
    """
    roots, log_weights = rule(nodes)
    return _functions(points, nodes) @ _functions(roots, nodes).T * np.exp(log_weights / 2)


@lru_cache(maxsize=16)
def candidates(nodes: int, dim: int, size: int, seed: int) -> tuple[Array, list[Array], Array]:
    """Points that cover the nodes, the cardinal functions there, and their inverse density."""
    # Heavier tails than the normal's, because the interpolant reaches as far as the nodes do.
    dof = 2.0 + 2 * dim
    cube = sobol.uniform(size, dim, seed)
    if dim == 1:  # the middles of the cells, in an order that keeps any leading run balanced
        cube = (np.floor(cube * size) + 0.5) / size
    points = scipy.special.stdtrit(dof, cube)
    inverse_density = np.prod(1 + points**2 / dof, axis=1) ** ((dof + 1) / 2)
    # In column order, so that products of the functions run along the points.
    bases = [np.asfortranarray(cardinal(column, nodes)) for column in points.T]
    return points, bases, inverse_density


def grid(nodes: int, dim: int) -> tuple[Array | ProductGrid, Array]:
    """The product rule's standard points and log weights. A small one is kept."""
    return _small_grid(nodes, dim) if nodes**dim <= LARGEST_KEPT else _grid(nodes, dim)


def _grid(nodes: int, dim: int) -> tuple[ProductGrid, Array]:
    roots, log_weights = rule(nodes)
    return ProductGrid([roots] * dim), log_product_weights([log_weights] * dim)


@lru_cache(maxsize=64)
def _small_grid(nodes: int, dim: int) -> tuple[Array, Array]:
    points, log_weights = _grid(nodes, dim)
    return points[:], log_weights


def smooth_sample(masses: Array, nodes: int, dim: int, size: int, seed: int) -> Sample:
    """Standard points weighted by the interpolant of a product rule's normalised masses."""
    points, bases, inverse_density = candidates(nodes, dim, size, seed)
    ceiling = _ceiling(masses, nodes, dim).take(_nearest_nodes(nodes, dim, size, seed))
    weights = np.minimum(interpolate(np.sqrt(masses), bases) ** 2, ceiling) * inverse_density
    return Sample(points, weights / weights.sum())


@lru_cache(maxsize=16)
def _nearest_nodes(nodes: int, dim: int, size: int, seed: int) -> Array:
    roots, points = rule(nodes)[0], candidates(nodes, dim, size, seed)[0]
    digits = np.searchsorted((roots[1:] + roots[:-1]) / 2, points.T)
    return np.ravel_multi_index(tuple(digits), (nodes,) * dim)


def _ceiling(masses: Array, nodes: int, dim: int) -> Array:
    """A little above the integrand at the nodes around each node.

    The interpolant ripples where the integrand is nil, and a ripple far out can swamp a variance.
    """
    heights = (masses * np.exp(-grid(nodes, dim)[1])).reshape((nodes,) * dim)
    return np.exp((dim + 1) / 2) * scipy.ndimage.maximum_filter(heights, 3, mode="nearest")
