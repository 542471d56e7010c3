"""The adaptive Gauss-Hermite product rule, placed on a density."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from bayesbench.core.errors import NotApplicable
from bayesbench.core.posteriors import Quadrature
from bayesbench.integrate.importance.renewal import Renewal
from bayesbench.numerics import Array, hermite, product, weighted
from bayesbench.numerics.elliptical import Frame
from bayesbench.numerics.weighted import Sample


def smooth_size(nodes: int) -> int:
    """Points behind the quantiles. They grow with the order, so that quantiles converge too."""
    return int(np.clip(2 ** int(64 * nodes**2).bit_length(), 2**11, 2**16))


def integrate(
    log_density: Callable[[Array], Array], frame: Frame, nodes: int
) -> tuple[Quadrature, float]:
    """The rule's posterior and its log evidence."""
    dim = len(frame.centre)
    standard, log_weights = hermite.grid(nodes, dim)
    grid: Array | product.ProductGrid
    if isinstance(standard, product.ProductGrid):
        grid = replace(standard, place=frame.place)
    else:
        grid = frame.place(standard)
    masses, log_total = weighted.normalise(product.evaluate(log_density, grid) + log_weights)
    if not np.isfinite(log_total):
        raise NotApplicable("The density is zero at every node.")

    def smooth(seed: int) -> Sample:
        standard = hermite.smooth_sample(masses, nodes, dim, smooth_size(nodes), seed)
        return Sample(frame.place(standard.values), standard.weights)

    return Quadrature(
        grid, masses, smooth, Renewal(log_density, frame)
    ), log_total + frame.log_volume


def refitted(rule: Quadrature, frame: Frame) -> Frame:
    """The frame of a small rule's own mean and covariance, which suits a skewed posterior."""
    mean, covariance = weighted.covariance(Sample(frame.standardise(rule.points[:]), rule.weights))
    # The blend keeps a rule whose weight sits on a few nodes from collapsing onto them.
    blended = 0.9 * covariance + 0.1 * np.eye(len(mean))
    return Frame(frame.place(mean), frame.scale @ np.linalg.cholesky(blended))
