"""The checks that every answer needs: of what lies where its method has no points."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from bayesbench.core.density import Density
from bayesbench.core.findings import Finding
from bayesbench.core.posteriors import Posterior
from bayesbench.integrate.importance.defensive import WideSample, defended
from bayesbench.integrate.importance.student_mixture import Proposal, proposal_at
from bayesbench.integrate.modes import Mode, ModeSearch
from bayesbench.numerics.elliptical import Frame
from bayesbench.verdict.mass.cross_check import cross_check, wide_sample_size
from bayesbench.verdict.mass.rays import Reach, tails
from bayesbench.verdict.mass.walls import wall
from bayesbench.verdict.modes import other_modes, search_coverage


@dataclass(frozen=True)
class Surroundings:
    """Iterating makes the findings, the cheapest first.

    The method has points out to `reach` sds, and leaves out the modes `left_out`. `shape` is its
    own best picture of the posterior, if that is better than the modes.
    """

    density: Density
    search: ModeSearch
    posterior: Posterior
    reach: Reach
    left_out: Sequence[Mode]
    shape: Proposal | Frame | None = None
    answer_points: int = 0

    def __iter__(self) -> Iterator[Finding]:
        density, modes = self.density, self.search.modes
        yield other_modes(modes[0], self.left_out)
        yield search_coverage(self.search)
        density.context.announce("checking the tails")
        core = self.shape or proposal_at(density, modes)
        if isinstance(core, Frame):
            core = Proposal((core,), np.ones(1))
        yield tails(density, core.main_frame, self.posterior.moments(density), self.reach)
        size = wide_sample_size(density.dim, self.answer_points)
        wide = defended(density, core, modes)
        wider = WideSample.drawn(density, wide, size, density.context.stream(100))
        yield wall(density, core.main_frame, wider.points, wider.heights)
        yield cross_check(density, self.posterior, wider)[0]
