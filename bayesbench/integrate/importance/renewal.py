"""Fresh weighted points for a posterior that a rule has integrated."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from bayesbench.integrate.importance.student_mixture import Proposal, adapt
from bayesbench.numerics import Array, weighted
from bayesbench.numerics.elliptical import Frame
from bayesbench.numerics.weighted import Sample

# Fewer points than this are not worth the fitting of a proposal.
FEWEST_FOR_FITTING, PILOT, ROUNDS = 1024, 4096, 8
# The widths and shares of copies of the rule's own frame, which bound the weights in the tails.
WIDTHS, WIDE_SHARES = (1.0, 2.5), (0.15, 0.1)
# Far out a marginal density can be all rounding error, as where a scale is 1e-8. A point with so
# many times the usual weight is moved by so many sds, which must not change its log density so far.
SUSPECT_WEIGHT, NUDGE, LARGEST_JUMP = 3.0, 1e-5, 0.1


@dataclass(frozen=True)
class Renewal:
    """The density itself weighs the points: an interpolant through a few nodes can misplace a
    step or a far quantile. A curved posterior gets a mixture, which is fitted when first needed.
    """

    log_density: Callable[[Array], Array]
    frame: Frame

    def __call__(self, count: int, seed: int) -> Sample:
        proposal = self._plain if count < FEWEST_FOR_FITTING else self._fitted
        points, log_proposal = proposal.draw(count, seed)
        return weighted.from_logs(points, self._steady(points) - log_proposal)

    def _steady(self, points: Array) -> Array:
        """The log density, but none at a heavy point whose height a nudge does not reproduce."""
        heights = np.array(self.log_density(points))
        log_ratios = heights - self._plain.log_density(points)
        usual = np.quantile(log_ratios, 0.9, method="lower")
        if len(heavy := np.flatnonzero(log_ratios > usual + np.log(SUSPECT_WEIGHT))):
            again = self.log_density(points[heavy] + NUDGE * self.frame.sd)
            heights[heavy[~(np.abs(again - heights[heavy]) < LARGEST_JUMP)]] = -np.inf
        return heights

    @property
    def _plain(self) -> Proposal:
        return Proposal((self.frame,), np.ones(1), 3.0 + len(self.frame.centre))

    @cached_property
    def _fitted(self) -> Proposal:
        core = adapt(self._steady, self._plain, PILOT, ROUNDS, 0)
        frames = core.frames + tuple(map(self.frame.widened, WIDTHS))
        shares = np.r_[(1 - sum(WIDE_SHARES)) * core.shares, WIDE_SHARES]
        return replace(core, frames=frames, shares=shares, dof=min(core.dof, self._plain.dof))
