"""Runs chains until they have forgotten their starts, or until it is clear that they will not."""

from collections.abc import Generator
from typing import NamedTuple

import numpy as np

from bayesbench.core.findings import Check, Finding
from bayesbench.integrate.chains.adaptation import HIGHEST_ACCEPTANCE, Run, advance
from bayesbench.integrate.chains.descent import Standings, descend, in_necks
from bayesbench.integrate.chains.dynamics import DRAWS, WINDOW, Dynamics, Window
from bayesbench.numerics import Array
from bayesbench.verdict.effort.chains import starts_agree
from bayesbench.verdict.thresholds import TRUSTED_DIVERGENT_SHARE
from bayesbench.verdict.trust import fails

# Warm-up ends when no more than this share of a variance lies between the chains' recent means,
# and the mean of all has drifted by less than so many sds.
SETTLED, DRIFT = 0.4, 0.5
# From so many windows on, chains that stay so far apart, though each accepts this share of its
# moves, are in separate modes.
PATIENCE, APART, MOVING = 8, 0.6, 0.3
MOST_RESTARTS = 5
# The draws that a run typically needs, for each unit of autocorrelation time.
USUAL_DRAWS = 4000


class _Trace(NamedTuple):
    """Of each half of each window: the chains' means, their variance and their acceptance."""

    means: Array
    within: Array
    acceptance: Array

    @classmethod
    def of(cls, window: Window) -> "_Trace":
        points, acceptance = (
            part.reshape(2, WINDOW // 2, *part.shape[1:])
            for part in (window.points, window.acceptance)
        )
        return cls(points.mean(axis=1), points.var(axis=1).mean(axis=1), acceptance.mean(axis=1))

    def disagreement(self) -> tuple[Array, float]:
        """The share of each variance that lies between chains, and the largest drift in sds."""
        total = self.within.mean(axis=0) + self.means.var(axis=(0, 1)) + 1e-300
        early, late = (half.mean(axis=(0, 1)) for half in np.split(self.means, 2))
        return self.means.mean(axis=0).var(axis=0) / total, (abs(early - late) / total**0.5).max()

    def stay_apart(self, coordinate: int) -> bool:
        """Whether chains keep to places with a gap between them, and do not just wander slowly."""
        means = self.means[:, :, coordinate]
        spread, jumps = means.var(axis=0).mean(), np.square(np.diff(means, axis=0)).mean() / 2
        gap = np.diff(np.sort(means.mean(axis=0))).max()
        moving = self.acceptance.mean(axis=0).min() > MOVING
        return bool(moving and spread < 1.6 * jumps and gap > 4 * spread**0.5)


def warm_up(
    dynamics: Dynamics, rng: np.random.Generator, budget: int
) -> Generator[float, None, tuple[Run, list[Finding]]]:
    """Yields the evaluations that sampling is likely to take. Returns what it saw of the modes."""
    density, context = dynamics.density, dynamics.density.context
    context.announce("searching for modes")
    first, arrivals = descend(dynamics, rng, (context.evaluations + budget) // 2)
    search, run, restarts = starts_agree(arrivals), Run.after(first), 0
    context.announce("fitting a map")
    traces: list[_Trace] = []
    while True:
        run = advance(dynamics, run, rng)
        lost = ~Standings.of(run.window, density.coordinates).kept
        if restarts < MOST_RESTARTS and run.windows in (1, 2, 4, 8):
            lost |= in_necks(dynamics, run.window, rng)
        if 0 < lost.mean() < 0.5 and restarts < MOST_RESTARTS:
            run, restarts, traces = run.without(lost), restarts + 1, []
        traces.append(_Trace.of(run.window))
        left = budget - context.evaluations
        if fails(search) or left < run.cost(2 * DRAWS):
            return run, [search]
        if run.windows < 2:
            continue
        recent = _Trace(*map(np.concatenate, zip(*traces[run.windows // 2 :], strict=True)))
        apart, drift = recent.disagreement()
        worst, patient = int(np.argmax(apart)), run.windows < PATIENCE
        diverging = run.window.divergent.mean() > 4 * TRUSTED_DIVERGENT_SHARE
        if diverging and not patient and run.tuning.acceptance >= HIGHEST_ACCEPTANCE:
            return run, [search]
        if apart[worst] < SETTLED and drift < DRIFT and not diverging:
            return run, [search]
        if not patient and apart[worst] > APART and recent.stay_apart(worst):
            label = density.coordinates.labels[worst]
            defect = f"The chains stay in separate modes, which differ in {label}."
            return run, [search, Finding.failed(Check.OTHER_MODE, defect, label)]
        # The share between chains is about the autocorrelation time over their length.
        memory = len(recent.means) * WINDOW / 2 * apart[worst] / max(1 - apart[worst], 0.01)
        expected = run.cost(USUAL_DRAWS * memory)
        if expected > 4 * left and left < 0.9 * budget:
            return run, [search]
        if run.windows >= PATIENCE / 2:
            yield expected
