"""A product Gauss-Hermite rule within each group, and draws from its interpolant."""

from functools import lru_cache

import numpy as np

from bayesbench.nested.inner import Modes
from bayesbench.numerics import Array, hermite, product

CANDIDATES = 1024


def roots_of(modes: Modes) -> Array:
    """(rows, groups, size, size): upper triangular R, with R R' each group's dispersion."""
    if modes.factors.shape[-1] == 1:
        return 1 / modes.factors
    return np.linalg.inv(modes.factors).swapaxes(-1, -2)


def place(modes: Modes, standard: Array) -> Array:
    """(rows, points, groups, size), from standard points that broadcast to that shape."""
    standard, roots = standard[(None,) * (4 - standard.ndim)], roots_of(modes)
    centres = modes.centres.reshape(roots.shape[:3])[:, None]
    if roots.shape[-1] == 1:
        return centres + roots[:, None, :, :, 0] * standard
    return centres + (standard.swapaxes(1, 2) @ roots.swapaxes(-1, -2)).swapaxes(1, 2)


@lru_cache
def rule(nodes: int, size: int) -> tuple[Array, Array]:
    """Standard nodes (nodes^size, 1, size) and their log weights."""
    roots, log_weights = hermite.rule(nodes)
    points = product.ProductGrid([roots] * size)[:]
    return points[:, None], product.log_product_weights([log_weights] * size)


@lru_cache(maxsize=8)
def _candidates(nodes: int, size: int, seed: int) -> tuple[Array, Array, float]:
    """Standard points, the rule's cardinal functions there, and the width of a cell if any."""
    if size == 1:
        reach = hermite.rule(nodes)[0][-1] + 4 / nodes**0.25
        edges, width = np.linspace(-reach, reach, max(48, 5 * nodes) + 1, retstep=True)
        points = edges[1:] - width / 2
        return points[:, None], hermite.cardinal(points, nodes).T, float(width)
    points, bases, inverse_density = hermite.candidates(nodes, size, CANDIDATES, seed)
    return points, product.row_products(bases, len(points)).T * np.sqrt(inverse_density), 0.0


def invert(masses: Array, levels: Array, nodes: int, size: int, seed: int) -> Array:
    """Standard points at `levels` (rows, draws) of the interpolant of each row of `masses`."""
    points, basis, width = _candidates(nodes, size, seed)
    cells = np.square(np.sqrt(masses) @ basis)
    cells /= cells.sum(axis=1, keepdims=True)
    # Each row sums to one, so one running sum and one search serve all of them.
    cdf = np.cumsum(cells)
    wanted = levels + np.arange(len(cells))[:, None]
    found = np.minimum(np.searchsorted(cdf, wanted), len(cdf) - 1)
    chosen = points[found % len(points)]
    if width:
        within = np.clip((cdf[found] - wanted) / np.maximum(cells.ravel()[found], 1e-300), 0, 1)
        chosen += width * (0.5 - within)[..., None]
    return chosen
