"""Quadrature over the few outer variables that supplied conditional results leave."""

from dataclasses import dataclass

import numpy as np

from bayesbench.core.errors import NotApplicable
from bayesbench.core.limits import require_affordable
from bayesbench.integrate.modes import ModeSearch, find_modes
from bayesbench.model.target import Target
from bayesbench.numerics import Array, weighted
from bayesbench.numerics.elliptical import Frame
from bayesbench.numerics.weighted import Sample
from bayesbench.supplied.stretched import StretchedGrid, stretch

DEFAULT_NODES = {1: 49, 2: 33, 3: 21, 4: 15}
FEWEST_DEFAULT_NODES = 11
RADII = 2 * 1.15 ** np.arange(45)
MOST_WIDENINGS = 4
# Doubles in the table of every scalar at every node.
LARGEST_TABLE = 2**25


@dataclass(frozen=True)
class OuterRule:
    """`points` and `weights` leave out the nodes of `grid` that have no mass (`kept` is False)."""

    outer: Target
    frame: Frame
    grid: StretchedGrid
    kept: Array
    points: Array
    weights: Array
    log_evidence: float
    search: ModeSearch
    # The largest share of the mass on a face of the grid.
    face_share: float

    def reach(self, rays: Array) -> Array:
        """How many of its own lengths each ray from the mode runs before it leaves the grid."""
        standard, ends = rays @ self.frame.inverse.T, stretch(self.grid.steps[:, [0, -1]])
        with np.errstate(divide="ignore"):
            return np.abs(np.where(standard < 0, *ends.T) / standard).min(axis=1)

    def spread(self, cube: Array) -> Sample:
        """Weighted points between the nodes, since the nodes alone give no smooth quantiles."""
        weights = np.zeros(len(self.kept))
        weights[self.kept] = self.weights
        standard, log_proposal = self.grid.spread(weights, cube)
        points = self.frame.place(standard)
        weights, _ = weighted.normalise(self.outer.log_density(points) - log_proposal)
        return Sample(points, weights)

    def subsets(self) -> dict[str, Array]:
        """Weights of rougher rules on the same points, by what sets each apart."""
        digits, last = self.grid.digits[self.kept], self.grid.steps.shape[1] - 1
        chosen = {
            "on every other node": (digits % 2 == 0).all(axis=1),
            "without the outermost nodes": ((digits > 0) & (digits < last)).all(axis=1),
        }
        with np.errstate(invalid="ignore"):
            return {
                how: self.weights * rows / (self.weights @ rows) for how, rows in chosen.items()
            }


def outer_rule(outer: Target, nodes: int | None, row_size: int, limit: int) -> OuterRule:
    nodes = nodes or DEFAULT_NODES.get(outer.dim, FEWEST_DEFAULT_NODES)
    require_affordable(nodes**outer.dim, limit)
    if nodes**outer.dim * row_size > LARGEST_TABLE:
        raise NotApplicable(
            f"{nodes**outer.dim:,} nodes with {row_size:,} numbers at each pass the limit of "
            f"{LARGEST_TABLE:,} numbers. Use fewer nodes, or fewer outer variables."
        )
    search = find_modes(outer)
    mode = search.smooth_mode()
    # The fall in log density that the rule spans: few nodes are better spent near the mode.
    fall = float(np.clip(0.7 * nodes, 9, 40))
    rays = np.stack([-mode.frame.scale.T, mode.frame.scale.T])
    far = mode.frame.centre + RADII[:, None, None, None] * rays
    heights = outer.log_density(far.reshape(-1, outer.dim)).reshape(far.shape[:-1])
    within = np.where(heights > mode.log_density - fall, RADII[:, None, None], RADII[0])
    reach = 1.15 * within.max(axis=0)

    for _ in range(MOST_WIDENINGS + 1):
        grid = StretchedGrid.reaching(reach, nodes)
        standard, log_weights = grid.rule()
        points = mode.frame.place(standard)
        weights, log_total = weighted.normalise(outer.log_density(points) + log_weights)
        if not np.isfinite(log_total):
            raise NotApplicable("The supplied density is zero at every node.")
        # A curved ridge leaves the axes, and shows only as mass on a face of the grid.
        crowded = np.exp(-0.75 * fall) < grid.margins(weights)[:, [0, -1]].T
        if not crowded.any():
            break
        reach = np.where(crowded, 1.6 * reach, reach)

    kept = weights > 1e-30
    log_evidence = log_total + mode.frame.log_volume
    face = float(grid.margins(weights)[:, [0, -1]].max())
    points, weights = points[kept], weights[kept]
    return OuterRule(outer, mode.frame, grid, kept, points, weights, log_evidence, search, face)
