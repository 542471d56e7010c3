"""Fresh weighted points for a posterior that a rule has integrated."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from bayesbench.importance.student_mixture import Proposal, adapt
from bayesbench.numerics import Array, weighted
from bayesbench.numerics.elliptical import Frame
from bayesbench.numerics.weighted import Sample

# Fewer points than this are not worth the fitting of a proposal.
FEWEST_FOR_FITTING, PILOT, ROUNDS = 1024, 4096, 8
# The widths and shares of copies of the rule's own frame, which bound the weights in the tails.
WIDTHS, WIDE_SHARES = (1.0, 2.5), (0.15, 0.1)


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
        return weighted.from_logs(points, self.log_density(points) - log_proposal)

    @property
    def _plain(self) -> Proposal:
        return Proposal((self.frame,), np.ones(1), 3.0 + len(self.frame.centre))

    @cached_property
    def _fitted(self) -> Proposal:
        core = adapt(self.log_density, self._plain, PILOT, ROUNDS, 0)
        frames = core.frames + tuple(map(self.frame.widened, WIDTHS))
        shares = np.r_[(1 - sum(WIDE_SHARES)) * core.shares, WIDE_SHARES]
        return replace(core, frames=frames, shares=shares, dof=min(core.dof, self._plain.dof))
