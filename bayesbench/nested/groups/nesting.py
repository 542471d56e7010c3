"""Independent groups: adaptive Gauss-Hermite quadrature within each, at each outer point."""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from bayesbench.core.findings import Check, Finding
from bayesbench.core.posteriors import Posterior, Quadrature
from bayesbench.integrate.propriety import require_falling
from bayesbench.model.target import Target
from bayesbench.nested.blocks import GroupSummits
from bayesbench.nested.groups.checks import group_modes, group_tails, require_independent
from bayesbench.nested.groups.draws import GroupedPosterior
from bayesbench.nested.groups.marginal import GroupMarginal
from bayesbench.nested.inner import Nesting
from bayesbench.nested.joint import JointPosterior
from bayesbench.nested.marginal import FOR_NODES, TO_ROUNDING, Precision
from bayesbench.nested.marginalise import marginalise
from bayesbench.nested.outer import PROBE_RADIUS, axis_probes
from bayesbench.nested.split import Split
from bayesbench.numerics import Array, weighted
from bayesbench.numerics.weighted import Sample
from bayesbench.verdict.weights import Scatter

# Nodes for each axis, by the size of a group.
ORDERS = {1: (5, 8, 12, 18, 27, 40, 60, 90), 2: (4, 6, 9, 13, 19), 3: (3, 5, 7, 10), 4: (3, 4, 6)}
# Where a pass over the data is this wide, the lower of two orders that agree is the one used.
COSTLY = 5_000
# A probe this far below the highest has no mass, and its inner integral does not matter.
DEAD = 30.0
# In sds. A tilt of the marginal above this moves its mode enough to look for it again.
LARGE_TILT = 0.3
# Draws, and the numbers in them, for scalars that depend on several groups.
FIRST_DRAWS, MOST_DRAWS, MOST_ELEMENTS = 2**12, 2**16, 2**24


class _Outcome(NamedTuple):
    log_marginal: Array
    means: Array
    sds: Array


class _Given(Posterior):
    def __init__(self, sample: Sample) -> None:
        self._sample = sample

    def sample(self, target: object) -> Sample:
        return self._sample


class Groups(Nesting[GroupMarginal]):
    def __init__(
        self, full: Target, split: Split, tolerance: float, budget: int, inner_nodes: int | None
    ) -> None:
        marginal = marginalise(full, split, Precision())
        assert isinstance(marginal, GroupMarginal)
        super().__init__(marginal, tolerance, budget)
        full.context.announce("choosing the rule within groups")
        laplace = self.marginal.summits(axis_probes(self.search)).log_integrals
        finding, outcome = self._settle(inner_nodes)
        with np.errstate(invalid="ignore"):
            if self.marginal.dim and _tilt(outcome.log_marginal - laplace) > LARGE_TILT:
                self.recentre()
                finding, _ = self._settle(inner_nodes)
        self.findings.append(finding)
        home = self.marginal.summits(self.centre)
        require_independent(self.marginal, home)
        if not self.sound and finding.label is not None:
            whole = self.marginal.groups.join(home.outer, home.centres)[0]
            group = split.scalar_groups[full.labels.index(finding.label)]
            require_falling(full, whole, split.blocks[group])
        groups, size = split.blocks.shape
        nodes = self.marginal.precision.nodes
        self.diagnostics |= {
            "inner": "quadrature",
            "groups": groups,
            "group_size": size,
            "inner_nodes": nodes,
        }

    def _settle(self, fixed: int | None) -> tuple[Finding, _Outcome]:
        """Raises the order until a higher one changes nothing, near the outer modes.

        Small errors in each group add up, so the marginal density decides, and no single group.
        """
        others = [mode.frame.centre[None] for mode in self.search.modes[1:4]]
        points = np.concatenate([axis_probes(self.search), *others])
        orders = ORDERS[self.marginal.split.blocks.shape[1]]
        if fixed:
            orders = (fixed, max(3, -(-3 * fixed // 2)))
        converged = TO_ROUNDING if fixed == 1 else FOR_NODES
        summits = self.marginal.summits(points, converged)
        rough = self._outcome(summits, orders[0])
        alive = rough.log_marginal > rough.log_marginal.max() - DEAD
        for low, high in pairwise(orders):
            fine = self._outcome(summits, high)
            finding = self._change(
                rough, fine, alive, f"between {low} and {high} nodes in each group"
            )
            if finding.size <= self.tolerance / 2:
                break
            rough = fine
        costly = self.full.cost * high ** (self.marginal.split.blocks.shape[1] - 1) >= COSTLY
        nodes = low if fixed or (costly and finding.size <= self.tolerance / 2) else high
        self.marginal = self.marginal.at(nodes=nodes, converged=converged)
        return finding, _Outcome(*(part[: len(points) - len(others)] for part in fine))

    def _outcome(self, summits: GroupSummits, nodes: int) -> _Outcome:
        marginal = self.marginal.at(nodes=nodes)
        parts = [marginal.integrals(summits[rows]) for rows in marginal.batches(len(summits.outer))]
        log_marginal, means, variances = map(np.concatenate, zip(*parts, strict=True))
        return _Outcome(log_marginal, means, np.sqrt(variances))

    def _change(self, rough: _Outcome, fine: _Outcome, alive: Array, how: str) -> Finding:
        """The larger of the changes in the outer density and in a scalar."""
        with np.errstate(all="ignore"):
            gaps = (fine.log_marginal - rough.log_marginal)[alive]
            outer = max(_tilt(gaps), abs(gaps[0]) / 2) if len(gaps) else np.inf
            moves = (
                np.maximum(np.abs(fine.means - rough.means), np.abs(fine.sds - rough.sds))
                / fine.sds
            )
            moves[(fine.sds <= 1e-12 * np.abs(fine.means)) | ~self.full.covered] = 0
            moves = np.nan_to_num(moves[alive], nan=np.inf).max(axis=0, initial=0)
        worst = int(np.argmax(moves))
        size = max(float(np.nan_to_num(outer, nan=np.inf)), float(moves[worst]))
        label = self.full.labels[worst] if moves[worst] > size / 10 else None
        return Finding(Check.INNER_ERROR, size, label, how)

    def joint(self, outer: Quadrature) -> JointPosterior:
        return GroupedPosterior(self.marginal, outer, FIRST_DRAWS)

    def scatter(self, posterior: GroupedPosterior) -> Iterator[Finding]:
        if not posterior.shared.any():
            yield Finding(Check.DRAWS, 0.0)
            return
        sample = posterior.shape_sample
        moments = weighted.moments([sample])
        # A zero sd leaves out the scalars that do not rest on the draws.
        moments = moments._replace(sd=np.where(posterior.shared, moments.sd, 0))
        scatter = Scatter.of(self.full, _Given(sample), moments, np.ones(len(sample.weights), bool))
        yield scatter.error(Check.DRAWS)
        yield scatter.far_points()

    def enlarged(self, posterior: GroupedPosterior, factor: float) -> JointPosterior | None:
        rows = 2 * posterior.rows
        left = self.budget - self.full.evaluations
        if rows > min(
            MOST_DRAWS,
            MOST_ELEMENTS // self.full.layout.size,
            left // self.marginal.evaluations_each,
        ):
            return None
        return GroupedPosterior(self.marginal, posterior.outer, rows)

    def around(self, posterior: GroupedPosterior) -> Iterator[Finding]:
        home = self.marginal.summits(self.centre)
        yield group_modes(self.marginal, home)
        yield group_tails(self.marginal, home, posterior.moments(self.full))


def _tilt(gaps: Array) -> float:
    """A tilt of the log density by t for each sd moves a mean by t sds."""
    return float(np.ptp(gaps)) / PROBE_RADIUS
