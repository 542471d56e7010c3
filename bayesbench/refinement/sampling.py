"""Draws from warm chains until their errors meet a tolerance, or clearly will not."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import numpy as np

from bayesbench.core.answer import Answer
from bayesbench.core.density import Compilable
from bayesbench.core.errors import NotApplicable
from bayesbench.core.findings import Check, Finding, Form
from bayesbench.integrate.chains.adaptation import HIGHEST_ACCEPTANCE, Run, advance, step_cost
from bayesbench.integrate.chains.dynamics import CHAINS, DRAWS, WINDOW, Dynamics, Window
from bayesbench.integrate.chains.posterior import ChainDraws
from bayesbench.integrate.chains.tally import Tally
from bayesbench.integrate.chains.tilt import Tilt, tails_behind
from bayesbench.integrate.modes import ModeSearch
from bayesbench.numerics import Array
from bayesbench.numerics.sizes import power_of_two
from bayesbench.refinement.warm_up import warm_up
from bayesbench.verdict import thresholds as limit
from bayesbench.verdict.comparison import worst_of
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
from bayesbench.verdict.trust import failed, fails

# The search and one window of warm-up take about so many evaluations.
LEAST_BUDGET = 20_000
# A scalar has a long tail if its kurtosis is this high. It is dear if it needs this many times the
# draws that the others do.
LONG_TAIL, DEARER = 12.0, 2.0
# What a scalar costs for each draw, in entries of the density.
SCALAR_COST, MOST_THINNING = 5, 3
MOST_TILTS, MOST_SUSPECTS = 4, 64
# The density is looked at beyond the draws once no more than this many times them are needed.
NEARLY_DONE, LONG_RUN = 1.3, 4.0
SLIGHT_SHARE = limit.TRUSTED_TAIL_SHARE / 4
# Up to this share of a variance beyond the draws may be reached by doubling them, so many times.
WITHIN_REACH, MOST_DOUBLINGS = 0.3, 2
# From so many draws on, a forecast of those still needed is good enough to give up by.
TELLING_DRAWS = 16 * DRAWS


def sampled(
    density: Compilable, tolerance: float, budget: int, known: ModeSearch | None = None
) -> Iterator[float | Answer]:
    """Yields the evaluations that it still expects to need, time after time, and then the answer.

    So a caller may leave off when the cost looks too high, and take the run up again later.
    `known` is another search for modes, all of which the chains must visit.
    """
    if budget - density.context.evaluations < LEAST_BUDGET:
        raise NotApplicable(f"Chains need at least {LEAST_BUDGET:,} evaluations (max_evaluations).")
    dynamics, rng = Dynamics.of(density), np.random.default_rng(density.context.stream(40))
    run, modes = yield from warm_up(dynamics, rng, budget)
    yield from _Sampling(dynamics, rng, tolerance, budget, known, modes, run).until_done()


@dataclass
class _Sampling:
    """`modes` are the findings about modes, which more draws would not change."""

    dynamics: Dynamics
    rng: np.random.Generator
    tolerance: float
    budget: int
    known: ModeSearch | None
    modes: list[Finding]
    run: Run
    tilts: int = 0
    looks: int = 0
    doublings: int = 0
    next_look: int = 0
    in_every_tail: bool = False
    far: FarTails | None = None
    crossed: list[Finding] = field(default_factory=list)
    tally: Tally = field(init=False)
    withheld: Array = field(init=False)

    @property
    def density(self) -> Compilable:
        return self.dynamics.density

    def until_done(self) -> Iterator[float | Answer]:
        context, windows = self.density.context, 2
        self.tally, self.withheld = self._new_tally(), np.zeros(self.density.layout.size, bool)
        while True:
            self._draw(windows)
            precision, doomed = Precision.of(self.tally), any(map(fails, self.modes))
            if not doomed and (tails := self._tails_to_enter(precision)) is not None:
                self._tilt(tails)
                windows = 3
                continue
            caution = precision.weight_of_divergences(self.withheld)
            self.run = replace(self.run, tuning=replace(self.run.tuning, caution=caution))
            answer, wanted = self._answer(precision), self._wanted(precision)
            if precision.errors.mean[precision.among].max(initial=0) < limit.GROUNDED:
                context.keep(answer)
            if (
                wanted <= 1
                or any(map(fails, self.modes))
                or not self._affords(MOST_THINNING * DRAWS)
            ):
                yield self._finished(answer, precision)
                return
            yield self.run.cost((wanted - 1) * self.tally.count)
            windows = int(np.ceil(np.clip(0.9 * wanted - 1, 0.08, 1) * self.tally.count / DRAWS))

    def _affords(self, draws: float) -> bool:
        return self.density.context.evaluations + self.run.cost(draws) <= self.budget

    def _new_tally(self) -> Tally:
        window, weights = self.run.window, self.run.weights
        points = window.points.reshape(weights.size, -1)
        tally = Tally(self.density, self.density.sample_at(points, weights.ravel() / weights.sum()))
        tally.add(window, weights)
        return tally

    def _draw(self, windows: int) -> None:
        self.density.context.announce(f"drawing {self.tally.count + windows * DRAWS:,} points")
        for _ in range(windows):
            # Where scalars cost more than steps, fewer draws that are less alike are cheaper.
            steps = self.run.tuning.leaps * step_cost(self.density)
            thinning = int(
                np.clip(SCALAR_COST * self.density.layout.size / steps, 1, MOST_THINNING)
            )
            if self._affords(thinning * DRAWS):
                made = []
                for _ in range(thinning):
                    self.run = advance(self.dynamics, self.run, self.rng)
                    made.append(self.run.window)
                window = Window.joined(made).at(slice(thinning - 1, None, thinning))
                self.tally.add(window, np.exp(-self.run.tuning.tilt.log_gain(window.points)))

    def _needs(self, precision: Precision) -> tuple[Array, float, Array]:
        """In multiples of the draws so far: each scalar's, and the most of any with short tails.

        And the scalars whose long tails make them dear, the dearest first.
        """
        needs = precision.shortfalls(self.tolerance, self.withheld)
        long = ~(precision.errors.kurtosis <= LONG_TAIL)
        others = needs[~long].max(initial=0)
        dear = np.flatnonzero(long & ~self.withheld & (needs > DEARER * max(1, others)))
        return needs, others, dear[np.argsort(-needs[dear])]

    def _wanted(self, precision: Precision) -> float:
        """How many times the present draws to aim for. One or less ends the run."""
        needs, others, _ = self._needs(precision)
        if self.far is None:  # the long tails may yet be withheld
            needs = np.minimum(needs, max(others, NEARLY_DONE))
        mixing, diverging, *_ = map(fails, precision.findings(self.withheld))
        # R-hat's excess over one falls as one over the draws.
        unmixed = (precision.r_hat_of_tilt - 1) / (limit.TRUSTED_R_HAT - 1)
        wanted = max(needs.max(), unmixed * (self.tolerance <= limit.TRUSTED_ERROR))
        wanted = max(wanted, self.next_look / self.tally.count)
        if self.tally.count >= TELLING_DRAWS and not self._affords(wanted * self.tally.count / 2):
            # The scalars that the budget cannot serve must not cost the others their trust.
            left = self.budget - self.density.context.evaluations
            served = needs < 2 * left / self.run.cost(self.tally.count)
            wanted = 0 if mixing else max(needs[served].max(initial=0), 1.1 * (self.far is None))
        elif self.tolerance <= limit.TRUSTED_ERROR:
            shorter = diverging and self.run.tuning.acceptance < HIGHEST_ACCEPTANCE
            wanted = max(wanted, 1.5 * (mixing or shorter))
        return float(wanted)

    def _tails_to_enter(self, precision: Precision) -> Array | None:
        """Those behind the dear scalars, or those that rays find."""
        needs, others, dear = self._needs(precision)
        if len(dear) and self.tilts < MOST_TILTS - 1:
            points = self.tally.points
            if self._may_enter(tails_behind(self.density, points, dear[:MOST_SUSPECTS])):
                # Each new tilt starts the draws again, so it takes in all that may need it.
                long = np.flatnonzero(precision.errors.kurtosis > LONG_TAIL)
                long = np.union1d(
                    dear[:MOST_SUSPECTS], long[np.argsort(-needs[long])[:MOST_SUSPECTS]]
                )
                return tails_behind(self.density, points, long)
        if self.tally.count < self.next_look:
            return None
        telling = self.tally.count >= TELLING_DRAWS
        if self.far is None:
            hopeless = telling and not self._affords(others * self.tally.count / 2)
            due = others <= NEARLY_DONE or hopeless
        else:  # again at the end, unless there was next to nothing
            left = self.far.shares[~self.withheld].max(initial=0) > SLIGHT_SHARE
            due = needs.max() <= 1 and (left or fails(self.far.mass))
        # A long run is looked beyond early too, since a tilt would start it again.
        early = telling and others > LONG_RUN and not self.looks
        return self._look_beyond(precision, dear, due) if due or early else None

    def _look_beyond(self, precision: Precision, dear: Array, due: bool) -> Array | None:
        """The tails to enter, if any. A look that is `due` also settles `far` and `withheld`."""
        draws, self.looks = self._draws(precision), self.looks + 1
        self.density.context.announce("checking the tails")
        scanned = scan(draws)
        self.modes = [*self.modes, other_modes_along(draws, scanned)]
        if self.looks == 1:
            self.modes.append(local_modes(draws, self.rng))
        if self.known:
            self.modes.append(unvisited_modes(self.known, draws.points.values))
        far = far_tails(draws, scanned)
        worth_a_visit = (far.shares > limit.TRUSTED_TAIL_SHARE / 2) & (
            far.shares < limit.BEYOND_REACH
        )
        missed = (far.shares > limit.TRUSTED_TAIL_SHARE) & ~self.withheld
        if self._may_enter(tails := far.tails[worth_a_visit & ~self.withheld]):
            return tails
        if not due:
            return None
        near = missed.any() and far.shares[missed].max() < WITHIN_REACH
        if near and self.doublings < MOST_DOUBLINGS and self._affords(2 * self.tally.count):
            self.far, self.doublings, self.next_look = (
                None,
                self.doublings + 1,
                2 * self.tally.count,
            )
            return None
        self.far = far
        # Mass that the draws give no hint of is no long tail, but something that they have missed.
        self.withheld = self.withheld | (missed & ~(precision.errors.kurtosis <= LONG_TAIL))
        self.withheld[resting_on_far_points(self.density, draws, dear)] = True
        self.crossed = widely_weighed(draws, self.withheld, self.in_every_tail)
        if any(map(fails, self.crossed)) and self._may_enter(
            tails := np.arange(2 * self.density.dim)
        ):
            self.in_every_tail = True
            return tails
        # Draws far out in a tail with no variance serve nothing. It is worth starting again early.
        if self.tally.count < TELLING_DRAWS and self._tilts_in_vain().any():
            return np.zeros(0, int)
        return None

    def _tilts_in_vain(self) -> Array:
        """Whether the chains are drawn into each tail for the sake of a withheld scalar."""
        vain = np.zeros(2 * self.density.dim, bool)
        if len(withheld := np.flatnonzero(self.withheld)[:MOST_SUSPECTS]):
            vain[tails_behind(self.density, self.tally.points, withheld)] = True
        return vain & (self.run.tuning.tilt.chosen.ravel() > 0) & (self.tilts < MOST_TILTS)

    def _may_enter(self, tails: Array) -> bool:
        new = not self.run.tuning.tilt.chosen.ravel()[tails].all()
        return new and self.tilts < MOST_TILTS and self._affords(16 * DRAWS)

    def _tilt(self, tails: Array) -> None:
        """The draws so far are left behind, since a few far ones among them would set the error."""
        chosen = self.run.tuning.tilt.chosen > 0
        chosen.ravel()[self._tilts_in_vain()] = False
        chosen.ravel()[tails] = True
        self.run = self.run.tilted(Tilt.towards(chosen, self.tally.points))
        for _ in range(2):
            self.run = advance(self.dynamics, self.run, self.rng)
        self.tally, self.tilts = self._new_tally(), self.tilts + 1
        self.far, self.next_look = None, 0

    def _draws(self, precision: Precision) -> ChainDraws:
        error = precision.errors.mean[precision.among & ~self.withheld].max(initial=1e-9)
        effective = min(float(np.nan_to_num(error**-2)), self.tally.count)
        thinning = power_of_two(int(1.5 * self.tally.count / max(effective, 1)), 1, WINDOW // 2)
        estimates = precision.moments, precision.quantiles, effective, thinning
        return ChainDraws(self.dynamics, self.run.tuning, self.tally.points, *estimates)

    def _answer(self, precision: Precision) -> Answer:
        draws, tuning, labels = self._draws(precision), self.run.tuning, self.density.layout.labels
        beyond = (
            [*self.far.findings(self.density, self.withheld), *self.crossed] if self.far else []
        )
        return Answer(
            draws,
            forms=[Form.CHAINS],
            findings=[*self.modes, *precision.findings(self.withheld), *beyond],
            withheld=tuple(labels[column] for column in np.flatnonzero(self.withheld)),
            diagnostics={
                "chains": CHAINS,
                "draws": self.tally.count,
                "ess": draws.effective,
                "divergences": self.tally.divergences,
                "step": tuning.step,
                "steps_a_draw": tuning.leaps,
            },
        )

    def _finished(self, answer: Answer, precision: Precision) -> Answer:
        """An answer that passes its checks may still fall short of a finer tolerance."""
        errors, among = precision.errors.mean, precision.among & ~self.withheld
        error = worst_of(Check.TOLERANCE, self.density, errors, among, f"{self.tolerance:g}")
        return (
            answer.noting(error) if error.size > self.tolerance and not failed(answer) else answer
        )
