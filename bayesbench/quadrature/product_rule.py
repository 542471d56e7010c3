"""A product rule with any axes, placed on a target and checked against lower orders."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np

from bayesbench.core.errors import NotApplicable
from bayesbench.core.limits import require_affordable
from bayesbench.core.posteriors import Quadrature
from bayesbench.model.target import Target
from bayesbench.numerics import Array, product, weighted
from bayesbench.numerics.axes import Axis, smooth_sample
from bayesbench.numerics.elliptical import Frame
from bayesbench.numerics.weighted import Moments, Sample
from bayesbench.quadrature.adaptive_hermite import smooth_size
from bayesbench.verdict import checks

FEWEST_CHECKED_NODES = 5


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
    target: Target, axes: Sequence[Axis], place: Callable[[Array], Array]
) -> tuple[Quadrature, float]:
    """The rule's posterior, and the log of its integral over the variables of the axes."""
    grid = product.ProductGrid([axis.nodes for axis in axes], place)
    log_masses = product.evaluate(target.log_density, grid)
    log_masses += product.log_product_weights([axis.log_weights for axis in axes])
    masses, log_total = weighted.normalise(log_masses)
    if not np.isfinite(log_total):
        raise NotApplicable("The density is zero at every node.")

    def smooth() -> Sample:
        # Each point costs as much as a pass over the grid.
        size = smooth_size(max(grid.shape)) // (4 if len(grid) > 2**12 else 1)
        dense = smooth_sample(axes, masses.reshape(grid.shape), max(size, 2**12))
        return Sample(place(dense.values), dense.weights)

    return Quadrature(grid, masses, smooth), log_total


def against_lower_orders(
    target: Target, fine: Moments, nodes: int, lower: Sequence[int], rule: Callable[..., Quadrature]
) -> tuple[list[str], dict[str, float]]:
    """Doubts and diagnostics from `rule` at the `lower` orders: two, as one can agree by chance."""
    if nodes < FEWEST_CHECKED_NODES:
        return [f"Fewer than {FEWEST_CHECKED_NODES} nodes leave no order to check against."], {}
    between = f"between {min(lower)} and {nodes} nodes"
    try:
        change = max(checks.change(target, rule(order).moments(target), fine) for order in lower)
    except NotApplicable:
        return [f"The rule finds no mass at an order {between}."], {}
    return checks.unsettled(change, between), {"change_between_orders": change.size}


def reordered(frame: Frame, order: Array) -> Frame:
    """The same Gaussian with its coordinates in `order`, each conditional on those before it."""
    # QR gives the Cholesky factor without squaring the condition number.
    lower = np.linalg.qr(frame.scale[order].T, mode="r").T
    return Frame(frame.centre[order], lower * np.sign(np.diag(lower)))
