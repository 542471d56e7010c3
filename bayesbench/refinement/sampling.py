"""Draws from warm chains until their errors meet a tolerance, or clearly will not."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from bayesbench.core.answer import Answer
from bayesbench.core.density import Compilable
from bayesbench.core.errors import NotApplicable
from bayesbench.core.findings import Check, Form
from bayesbench.integrate.chains.adaptation import HIGHEST_ACCEPTANCE, Run, advance, step_cost
from bayesbench.integrate.chains.dynamics import CHAINS, DRAWS, WINDOW, Dynamics, Window
from bayesbench.integrate.chains.posterior import ChainDraws
from bayesbench.integrate.chains.tally import Tally
from bayesbench.integrate.chains.tilt import Tilt
from bayesbench.integrate.modes import ModeSearch
from bayesbench.numerics.sizes import power_of_two
from bayesbench.numerics.weighted import Sample
from bayesbench.refinement.tail_watch import NEARLY_DONE, TELLING_DRAWS, Needs, TailWatch
from bayesbench.refinement.warm_up import warm_up
from bayesbench.verdict import thresholds as limit
from bayesbench.verdict.comparison import worst_of
from bayesbench.verdict.effort.chains import Precision
from bayesbench.verdict.trust import failed, fails

# The search and one window of warm-up take about so many evaluations.
LEAST_BUDGET = 20_000
# What a scalar costs for each draw, in entries of the density.
SCALAR_COST, MOST_THINNING = 5, 3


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
    sampling = _Sampling(dynamics, rng, tolerance, budget, run, _first_tally(density, run))
    withheld = np.zeros(density.layout.size, bool)
    yield from sampling.until_done(
        TailWatch(density, rng, sampling.affords, known, modes, withheld)
    )


def _first_tally(density: Compilable, run: Run) -> Tally:
    window, weights = run.window, run.weights
    points = window.points.reshape(weights.size, -1)
    tally = Tally(density, density.sample_at(points, weights.ravel() / weights.sum()))
    tally.add(window, weights)
    return tally


@dataclass
class _Sampling:
    dynamics: Dynamics
    rng: np.random.Generator
    tolerance: float
    budget: int
    run: Run
    tally: Tally

    @property
    def density(self) -> Compilable:
        return self.dynamics.density

    def affords(self, draws: float) -> bool:
        return self.density.context.evaluations + self.run.cost(draws) <= self.budget

    def until_done(self, tails: TailWatch) -> Iterator[float | Answer]:
        windows = 2
        while True:
            self._draw(windows)
            precision, points = Precision.of(self.tally), self.tally.points
            draws = self._draws(precision, tails, points)
            if (chosen := tails.new_tilt(draws, self._needs(precision, tails))) is not None:
                self._start_again(Tilt.towards(chosen, points))
                windows = 3
                continue
            caution = precision.weight_of_divergences(tails.withheld)
            self.run = replace(self.run, tuning=replace(self.run.tuning, caution=caution))
            answer = self._answer(precision, tails, self._draws(precision, tails, points))
            if precision.errors.mean[precision.among].max(initial=0) < limit.GROUNDED:
                self.density.context.keep(answer)
            wanted = self._wanted(precision, tails)
            if wanted <= 1 or tails.doomed or not self.affords(MOST_THINNING * DRAWS):
                yield self._finished(answer, precision, tails)
                return
            yield self.run.cost((wanted - 1) * self.tally.count)
            windows = int(np.ceil(np.clip(0.9 * wanted - 1, 0.08, 1) * self.tally.count / DRAWS))

    def _draw(self, windows: int) -> None:
        self.density.context.announce(f"drawing {self.tally.count + windows * DRAWS:,} points")
        for _ in range(windows):
            # Where scalars cost more than steps, fewer draws that are less alike are cheaper.
            steps = self.run.tuning.leaps * step_cost(self.density)
            thinning = int(
                np.clip(SCALAR_COST * self.density.layout.size / steps, 1, MOST_THINNING)
            )
            if self.affords(thinning * DRAWS):
                made = []
                for _ in range(thinning):
                    self.run = advance(self.dynamics, self.run, self.rng)
                    made.append(self.run.window)
                window = Window.joined(made).at(slice(thinning - 1, None, thinning))
                self.tally.add(window, self.run.tuning.tilt.weights(window.points))

    def _needs(self, precision: Precision, tails: TailWatch) -> Needs:
        return Needs.of(self.tally.count, precision, self.tolerance, tails.withheld)

    def _wanted(self, precision: Precision, tails: TailWatch) -> float:
        """How many times the present draws to aim for. One or less ends the run."""
        count, needs, _ = known = self._needs(precision, tails)
        if tails.far is None:  # the long tails may yet be withheld
            needs = np.minimum(needs, max(known.usual, NEARLY_DONE))
        mixing, diverging, *_ = map(fails, precision.findings(tails.withheld))
        # R-hat's excess over one falls as one over the draws.
        unmixed = (precision.r_hat_of_tilt - 1) / (limit.TRUSTED_R_HAT - 1)
        wanted = max(needs.max(), unmixed * (self.tolerance <= limit.TRUSTED_ERROR))
        wanted = max(wanted, tails.next_look / count)
        if count >= TELLING_DRAWS and not self.affords(wanted * count / 2):
            # The scalars that the budget cannot serve must not cost the others their trust.
            left = self.budget - self.density.context.evaluations
            served = needs < 2 * left / self.run.cost(count)
            wanted = 0 if mixing else max(needs[served].max(initial=0), 1.1 * (tails.far is None))
        elif self.tolerance <= limit.TRUSTED_ERROR:
            shorter = diverging and self.run.tuning.acceptance < HIGHEST_ACCEPTANCE
            wanted = max(wanted, 1.5 * (mixing or shorter))
        return float(wanted)

    def _start_again(self, tilt: Tilt) -> None:
        """The draws so far are left behind, since a few far ones among them would set the error."""
        self.run = self.run.tilted(tilt)
        for _ in range(2):
            self.run = advance(self.dynamics, self.run, self.rng)
        self.tally = _first_tally(self.density, self.run)

    def _draws(self, precision: Precision, tails: TailWatch, points: Sample) -> ChainDraws:
        error = precision.errors.mean[precision.among & ~tails.withheld].max(initial=1e-9)
        effective = min(float(np.nan_to_num(error**-2)), self.tally.count)
        thinning = power_of_two(int(1.5 * self.tally.count / max(effective, 1)), 1, WINDOW // 2)
        estimates = precision.moments, precision.quantiles, effective, thinning
        return ChainDraws(self.dynamics, self.run.tuning, points, *estimates)

    def _answer(self, precision: Precision, tails: TailWatch, draws: ChainDraws) -> Answer:
        labels = self.density.layout.labels
        return Answer(
            draws,
            forms=[Form.CHAINS],
            findings=[*tails.modes, *precision.findings(tails.withheld), *tails.findings],
            withheld=tuple(labels[column] for column in np.flatnonzero(tails.withheld)),
            diagnostics={
                "chains": CHAINS,
                "draws": self.tally.count,
                "ess": draws.effective,
                "divergences": self.tally.divergences,
                "step": draws.tuning.step,
                "steps_a_draw": draws.tuning.leaps,
            },
        )

    def _finished(self, answer: Answer, precision: Precision, tails: TailWatch) -> Answer:
        """An answer that passes its checks may still fall short of a finer tolerance."""
        errors, among = precision.errors.mean, precision.among & ~tails.withheld
        error = worst_of(Check.TOLERANCE, self.density, errors, among, f"{self.tolerance:g}")
        return (
            answer.noting(error) if error.size > self.tolerance and not failed(answer) else answer
        )
