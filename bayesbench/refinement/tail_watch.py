"""Decides when to look beyond the chains' draws, and which tails to draw the chains into."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from bayesbench.core.density import Compilable
from bayesbench.core.findings import Finding
from bayesbench.integrate.chains.dynamics import DRAWS
from bayesbench.integrate.chains.posterior import ChainDraws
from bayesbench.integrate.chains.tilt import tails_behind
from bayesbench.integrate.modes import ModeSearch
from bayesbench.numerics import Array
from bayesbench.verdict import thresholds as limit
from bayesbench.verdict.effort.chains import Precision
from bayesbench.verdict.mass.beyond_chains import (
    FarTails,
    far_tails,
    other_modes_along,
    scan,
    widely_weighed,
)
from bayesbench.verdict.mass.heavy_tails import resting_on_far_points
from bayesbench.verdict.mass.local_modes import local_modes
from bayesbench.verdict.modes import unvisited_modes
from bayesbench.verdict.trust import fails

# A scalar has a long tail if its kurtosis is this high. It is dear if it needs this many times the
# draws that the others do.
LONG_TAIL, DEARER = 12.0, 2.0
MOST_TILTS, MOST_SUSPECTS = 4, 64
# The density is looked at beyond the draws once no more than this many times them are needed.
NEARLY_DONE, LONG_RUN = 1.3, 4.0
SLIGHT_SHARE = limit.TRUSTED_TAIL_SHARE / 4
# Up to this share of a variance beyond the draws may be reached by doubling them, so many times.
WITHIN_REACH, MOST_DOUBLINGS = 0.3, 2
# From so many draws on, a forecast of those still needed is good enough to give up by.
TELLING_DRAWS = 16 * DRAWS


class Needs(NamedTuple):
    """In multiples of the number `drawn` so far, what `each` scalar needs.

    `long` marks those with long tails.
    """

    drawn: int
    each: Array
    long: Array

    @classmethod
    def of(cls, drawn: int, precision: Precision, tolerance: float, withheld: Array) -> "Needs":
        long = ~(precision.errors.kurtosis <= LONG_TAIL)
        return cls(drawn, precision.shortfalls(tolerance, withheld), long)

    @property
    def usual(self) -> float:
        """The most of any scalar with short tails."""
        return float(self.each[~self.long].max(initial=0))

    def ranked(self, among: Array) -> Array:
        columns = np.flatnonzero(among)
        return columns[np.argsort(-self.each[columns])]


@dataclass
class TailWatch:
    """What is known so far of the mass beyond a run's draws. `affords` is of further draws.

    `modes` are the findings about modes, which more draws would not change. `known` is another
    search for modes, all of which the chains must visit. `far` is None until a look has settled it.
    """

    density: Compilable
    rng: np.random.Generator
    affords: Callable[[float], bool]
    known: ModeSearch | None
    modes: list[Finding]
    withheld: Array
    tilts: int = 0
    looks: int = 0
    doublings: int = 0
    next_look: int = 0
    far: FarTails | None = None
    crossed: list[Finding] = field(default_factory=list)

    @property
    def doomed(self) -> bool:
        return any(map(fails, self.modes))

    @property
    def findings(self) -> list[Finding]:
        return [*self.far.findings(self.density, self.withheld), *self.crossed] if self.far else []

    def new_tilt(self, draws: ChainDraws, needs: Needs) -> Array | None:
        """The tails to draw the chains into from now on, unless those stay as they are."""
        if self.doomed:
            return None
        dear = self._behind_dear_scalars(draws, needs)
        more = dear if self._may_enter(draws, dear) else self._looked_for(draws, needs)
        if more is None:
            return None
        chosen = (draws.tuning.tilt.chosen.ravel() > 0) & ~self._in_vain(draws)
        chosen[more] = True
        self.tilts, self.far, self.next_look = self.tilts + 1, None, 0
        return chosen.reshape(2, -1)

    def _dear(self, needs: Needs) -> Array:
        """The scalars whose long tails make them dear, the dearest first."""
        is_dear = needs.each > DEARER * max(1, needs.usual)
        return needs.ranked(needs.long & ~self.withheld & is_dear)

    def _behind_dear_scalars(self, draws: ChainDraws, needs: Needs) -> Array:
        dear = self._dear(needs)[:MOST_SUSPECTS]
        if not len(dear) or self.tilts >= MOST_TILTS - 1:
            return dear[:0]
        if not self._may_enter(draws, tails_behind(self.density, draws.points, dear)):
            return dear[:0]
        # Each new tilt starts the draws again, so it takes in all that may need it.
        long = np.union1d(dear, needs.ranked(needs.long)[:MOST_SUSPECTS])
        return tails_behind(self.density, draws.points, long)

    def _looked_for(self, draws: ChainDraws, needs: Needs) -> Array | None:
        if needs.drawn < self.next_look:
            return None
        telling = needs.drawn >= TELLING_DRAWS
        if self.far is None:
            hopeless = telling and not self.affords(needs.usual * needs.drawn / 2)
            due = needs.usual <= NEARLY_DONE or hopeless
        else:  # again at the end, unless there was next to nothing
            left = self.far.shares[~self.withheld].max(initial=0) > SLIGHT_SHARE
            due = needs.each.max() <= 1 and (left or fails(self.far.mass))
        # A long run is looked beyond early too, since a tilt would start it again.
        if not due and not (telling and needs.usual > LONG_RUN and not self.looks):
            return None
        far = self._look(draws)
        if self._may_enter(draws, tails := far.worth_a_visit(self.withheld)):
            return tails
        return self._settle(draws, needs, far) if due else None

    def _look(self, draws: ChainDraws) -> FarTails:
        self.density.context.announce("checking the tails")
        scanned, self.looks = scan(draws), self.looks + 1
        self.modes = [*self.modes, other_modes_along(draws, scanned)]
        if self.looks == 1:
            self.modes.append(local_modes(draws, self.rng))
        if self.known:
            self.modes.append(unvisited_modes(self.known, draws.points.values))
        return far_tails(draws, scanned)

    def _settle(self, draws: ChainDraws, needs: Needs, far: FarTails) -> Array | None:
        """Sets `far` and `withheld`, unless more draws would reach what is missed."""
        missed, dear = (far.shares > limit.TRUSTED_TAIL_SHARE) & ~self.withheld, self._dear(needs)
        near = missed.any() and far.shares[missed].max() < WITHIN_REACH
        if near and self.doublings < MOST_DOUBLINGS and self.affords(2 * needs.drawn):
            self.far, self.doublings, self.next_look = None, self.doublings + 1, 2 * needs.drawn
            return None
        # Mass that the draws give no hint of is no long tail, but something that they have missed.
        self.far, self.withheld = far, self.withheld | (missed & needs.long)
        self.withheld[resting_on_far_points(self.density, draws, dear)] = True
        self.crossed, every = widely_weighed(draws, self.withheld), np.arange(2 * self.density.dim)
        if any(map(fails, self.crossed)) and self._may_enter(draws, every):
            return every
        # Draws far out in a tail with no variance serve nothing. It is worth starting again early.
        return every[:0] if needs.drawn < TELLING_DRAWS and self._in_vain(draws).any() else None

    def _in_vain(self, draws: ChainDraws) -> Array:
        """Whether the chains are drawn into each tail for the sake of a withheld scalar."""
        vain = np.zeros(2 * self.density.dim, bool)
        if len(withheld := np.flatnonzero(self.withheld)[:MOST_SUSPECTS]):
            vain[tails_behind(self.density, draws.points, withheld)] = True
        return vain & (draws.tuning.tilt.chosen.ravel() > 0) & (self.tilts < MOST_TILTS)

    def _may_enter(self, draws: ChainDraws, tails: Array) -> bool:
        new = not draws.tuning.tilt.chosen.ravel()[tails].all()
        return new and self.tilts < MOST_TILTS and self.affords(16 * DRAWS)
