"""Product rules whose axes differ, and the smooth density behind their masses."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import scipy

from bayesbench.numerics import Array
from bayesbench.numerics.product import batches, interpolate
from bayesbench.numerics.weighted import Sample

TABLE_CELLS = 4096


@dataclass(frozen=True)
class Axis:
    """A rule for plain integrals between `ends`: that of g is sum(exp(log_weights) g(nodes)).

    `cardinal` gives one function for each node, which vanishes at the others. With the square
    roots of the masses as coefficients, the square of their sum meets the integrand at the nodes.
    """

    nodes: Array
    log_weights: Array
    cardinal: Callable[[Array], Array]
    ends: tuple[float, float]
    # The log Jacobian that is in `log_weights`, where g is a density of another variable.
    log_slopes: Callable[[Array], Array] = np.zeros_like


def trapezoid(count: int, low: float, high: float) -> Axis:
    return _evenly_spaced(np.r_[1, np.full(count - 2, 2), 1], low, high)


def simpson(count: int, low: float, high: float) -> Axis:
    """`count` is odd."""
    return _evenly_spaced(np.r_[1, np.resize([4, 2], count - 2), 1], low, high)


def _evenly_spaced(pattern: Array, low: float, high: float) -> Axis:
    nodes, weights = np.linspace(low, high, len(pattern)), pattern * (high - low) / pattern.sum()

    def cardinal(points: Array) -> Array:
        degree = min(5, len(nodes) - 1)
        return scipy.interpolate.make_interp_spline(nodes, np.diag(weights**-0.5), degree)(points)

    return Axis(nodes, np.log(weights), cardinal, (low, high))


def marginal(masses: Array, index: int) -> Array:
    return masses.sum(axis=tuple(other for other in range(masses.ndim) if other != index))


def in_cells(axes: Sequence[Axis], masses: Array, cube: Array) -> tuple[Array, Array]:
    """Points in the cells around the nodes, and their log density. `cube` has one more column.

    A cell's share follows its mass and its heaviest neighbour's, which bounds the weights where
    the density rises steeply within it.
    """
    near = scipy.ndimage.maximum_filter(masses, 3, mode="nearest")
    shares = ((2 * masses + near / near.sum()) / 3).ravel()
    cumulative = np.cumsum(shares)
    cells = np.searchsorted(cumulative, cube[:, 0] * cumulative[-1])
    points, log_density = cube[:, 1:].copy(), np.log(shares[cells])
    for axis, places, column in zip(
        axes, np.unravel_index(cells, masses.shape), points.T, strict=True
    ):
        edges = np.r_[axis.ends[0], (axis.nodes[1:] + axis.nodes[:-1]) / 2, axis.ends[1]]
        widths = np.diff(edges)[places]
        column[:] = edges[places] + widths * column
        log_density -= np.log(widths)
    return points, log_density


def spread(axes: Sequence[Axis], masses: Array, cube: Array) -> tuple[Array, Array]:
    """Uniform points, spread like the marginals of `masses`, and their log density."""
    points, log_density = np.empty(cube.shape), np.zeros(len(cube))
    for index, axis in enumerate(axes):
        points[:, index], density = _spread(axis, marginal(masses, index), cube[:, index])
        log_density += np.log(density)
    return points, log_density


def smooth_sample(axes: Sequence[Axis], masses: Array, cube: Array) -> Sample:
    """Uniform points, spread and weighted by the interpolant of `masses`, an axis for each axis."""
    points, log_density = spread(axes, masses, cube)
    weights, roots = np.exp(log_density.min() - log_density), np.sqrt(masses)
    for rows in batches(len(cube), 2**12):
        bases = [axis.cardinal(column) for axis, column in zip(axes, points[rows].T, strict=True)]
        weights[rows] *= interpolate(roots, bases) ** 2
    return Sample(points, weights / weights.sum())


def _spread(axis: Axis, masses: Array, uniform: Array) -> tuple[Array, Array]:
    """Points from a step density close to the axis's marginal, and that density at each."""
    knots = np.unique(np.r_[axis.ends, axis.nodes])
    places = np.linspace(0, len(knots) - 1, TABLE_CELLS + 1)
    edges = np.interp(places, np.arange(len(knots)), knots)
    basis = axis.cardinal((edges[1:] + edges[:-1]) / 2)
    # The second term bounds the weights where the first passes through zero.
    cells = ((basis @ np.sqrt(masses)) ** 2 + 0.1 * basis**2 @ masses) * np.diff(edges)
    cdf = np.r_[0, np.cumsum(cells)] / cells.sum()
    cell = np.minimum(np.searchsorted(cdf, uniform, side="right"), TABLE_CELLS) - 1
    return np.interp(uniform, cdf, edges), (np.diff(cdf) / np.diff(edges))[cell]
