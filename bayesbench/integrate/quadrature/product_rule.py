"""A product rule with any axes, placed on a target."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np

from bayesbench.core.errors import NotApplicable
from bayesbench.core.limits import require_affordable
from bayesbench.core.posteriors import Quadrature
from bayesbench.integrate.quadrature.adaptive_hermite import smooth_size
from bayesbench.model.target import Target
from bayesbench.numerics import Array, product, sobol, weighted
from bayesbench.numerics.axes import Axis, in_cells, smooth_sample
from bayesbench.numerics.elliptical import Frame
from bayesbench.numerics.weighted import Sample


def choose_nodes(nodes: int | None, defaults: Mapping[int, int], dim: int, limit: int) -> int:
    """`defaults` goes by dimension, as far as a useful rule is quick. Beyond, the user must ask."""
    chosen = nodes or defaults[min(dim, max(defaults))]
    require_affordable(chosen**dim, limit)
    if nodes is None and dim not in defaults:
        raise NotApplicable(
            f"In {dim} dimensions this rule needs {chosen**dim:,} evaluations. "
            f"Give nodes={chosen} to spend them, or try `sparse_grid`."
        )
    return chosen


def integrate(
    target: Target,
    axes: Sequence[Axis],
    place: Callable[[Array], Array],
    fresh: Callable[[int, int], Sample] | None = None,
) -> tuple[Quadrature, float]:
    """The rule's posterior, and the log of its integral over the variables of the axes."""
    grid = product.ProductGrid([axis.nodes for axis in axes], place)
    log_masses = product.evaluate(target.log_density, grid)
    log_masses += product.log_product_weights([axis.log_weights for axis in axes])
    masses, log_total = weighted.normalise(log_masses)
    if not np.isfinite(log_total):
        raise NotApplicable("The density is zero at every node.")

    def in_own_cells(count: int, seed: int) -> Sample:
        """The density itself weighs these, since the interpolant can misplace a narrow mode."""
        cube = sobol.uniform(count, len(axes) + 1, seed)
        values, log_proposal = in_cells(axes, masses.reshape(grid.shape), cube)
        log_slopes = sum(axis.log_slopes(x) for axis, x in zip(axes, values.T, strict=True))
        points = place(values)
        return weighted.from_logs(points, target.log_density(points) + log_slopes - log_proposal)

    def smooth(seed: int) -> Sample:
        # Each point costs as much as a pass over the grid.
        size = max(smooth_size(max(grid.shape)) // (4 if len(grid) > 2**12 else 1), 2**12)
        cube = sobol.uniform(size, len(axes), seed) if len(axes) > 1 else np.c_[0.5:size] / size
        dense = smooth_sample(axes, masses.reshape(grid.shape), cube)
        return Sample(place(dense.values), dense.weights)

    return Quadrature(grid, masses, smooth, fresh or in_own_cells), log_total


def reordered(frame: Frame, order: Array) -> Frame:
    """The same Gaussian with its coordinates in `order`, each conditional on those before it."""
    # QR gives the Cholesky factor without squaring the condition number.
    lower = np.linalg.qr(frame.scale[order].T, mode="r").T
    return Frame(frame.centre[order], lower * np.sign(np.diag(lower)))
