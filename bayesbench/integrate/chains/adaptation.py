"""Chains that go on tuning their map, their step and their trajectories between windows.

All chains share one tuning, which no single draw can sway, and it settles as the run grows.
"""

from dataclasses import dataclass, replace

import numpy as np

from bayesbench.core.density import Compilable
from bayesbench.integrate.chains.dynamics import (
    CHAINS,
    LONGEST_STEP,
    WINDOW,
    Dynamics,
    Window,
)
from bayesbench.integrate.chains.fitting import balanced_scale, fit_transport
from bayesbench.integrate.chains.tilt import Tilt
from bayesbench.integrate.chains.transport import Transport
from bayesbench.numerics import Array

WANTED_ACCEPTANCE, MOST_LEAPS = 0.8, 512
# In entries of the density: what a coordinate costs in a step, and in each row of a fit.
MAP_COST, FIT_COST = 5, 80
# The work of a fit that does not grow with its rows, in windows.
FACTORISATIONS = 2
# A new map saves about this share of the steps beyond the first, over at least so many windows.
SAVING, USUAL_WINDOWS = 0.15, 32
# From so many windows on, it is known whether a hierarchy suits the posterior.
EXPLORING = 4
# Doubles in the draws that a map is fitted to, and the draws for each dimension that are plenty.
FITTED_ELEMENTS, PLENTY = 2**21, 24
# Trajectories are long enough when no coordinate remembers more than this of its last draw.
WANTED_MEMORY = 0.4
# Lengths vary by this share. So many coordinates judge them, and a draw costs so many steps more.
LENGTH_SPREAD, SLOWEST, DRAW_COST = 0.5, 3, 3.0
# With a lower acceptance, trajectories run into walls or jumps, and shorter ones would not.
WALLED_IN = 0.35
# Divergences beyond this share of the transitions call for shorter steps, up to this acceptance.
TOLERATED_DIVERGENCES, HIGHEST_ACCEPTANCE = 0.0018, 0.99
# So many beyond that raise the alarm. A calm stretch earns credit, up to so many.
ALARM, MOST_CREDIT = 2.5, 10.0


@dataclass(frozen=True)
class Tuning:
    """`time` is the length of a trajectory. A Gaussian turns once in 2 pi.

    `units` suit a chain that has no map.
    """

    transport: Transport
    units: Array
    tilt: Tilt
    step: float
    time: float = np.pi / 2
    longest_time: float = np.pi / 2
    acceptance: float = WANTED_ACCEPTANCE
    # A step this short suits the usual forces. Rejections that remain are at walls or jumps.
    safe_step: float = 0.0
    # What one divergence counts for.
    caution: float = 1.0

    @property
    def leaps(self) -> float:
        return float(np.clip(min(self.time, self.longest_time) / self.step, 1, MOST_LEAPS))

    def lengths(self, rng: np.random.Generator, count: int) -> Array:
        """They vary, so that no direction always comes back to its start, and to show what pays."""
        shares = 1 + LENGTH_SPREAD * rng.permutation(np.linspace(-1, 1, count + 2)[1:-1])
        return np.maximum(np.floor(self.leaps * shares + rng.random(count)), 1).astype(int)

    def run(
        self, dynamics: Dynamics, points: Array, rng: np.random.Generator, lengths: Array
    ) -> Window:
        steps = np.full(len(points), self.step)
        return dynamics.run(self.transport, points, steps, lengths, rng, tilt=self.tilt)


@dataclass(frozen=True)
class Run:
    """Chains after `windows` windows, of which `history` has the last few.

    `age` counts those under the present map, and `alarm` the divergences beyond the tolerated.
    The present tilt has held since window `tilted_at`.
    """

    tuning: Tuning
    history: tuple[Window, ...]
    windows: int = 0
    refit_at: int = 0
    age: int = 0
    alarm: float = 0.0
    tilted_at: int = 0

    @classmethod
    def after(cls, descent: Window) -> "Run":
        last = descent.points[-1, 0]
        unfitted, step = Transport.diagonal(last, last), float(np.median(descent.steps[-1]))
        return cls(Tuning(unfitted, np.ones(len(last)), Tilt.none(len(last)), step), (descent,))

    @property
    def window(self) -> Window:
        return self.history[-1]

    @property
    def recent(self) -> tuple[Window, ...]:
        return self.history[-max(1, -(-2 * self.windows // 3)) :]

    @property
    def weights(self) -> Array:
        return self.tuning.tilt.weights(self.window.points)

    def cost(self, draws: float) -> float:
        """In gradients."""
        return draws * (self.tuning.leaps + 1 / WINDOW)

    def without(self, lost: Array) -> "Run":
        """Copies of the other chains take their places, under a map that they have not spoilt."""
        kept = np.flatnonzero(~lost)
        chains = np.where(lost, kept[np.arange(CHAINS) % len(kept)], np.arange(CHAINS))
        return replace(self, history=(self.window.at(chains=chains),), windows=1, refit_at=1)

    def tilted(self, tilt: Tilt) -> "Run":
        """The map is fitted again once the chains have seen the new tails."""
        tuning = replace(self.tuning, tilt=tilt)
        return replace(
            self, tuning=tuning, refit_at=self.windows + 2, age=0, tilted_at=self.windows
        )


def advance(dynamics: Dynamics, run: Run, rng: np.random.Generator) -> Run:
    """By one window. A map is fitted each time that the run has doubled."""
    points = run.window.points[-1]
    points, tuning = points[np.arange(CHAINS) % len(points)], run.tuning
    if run.windows == run.refit_at:
        run = replace(run, refit_at=2 * run.windows - run.tilted_at + (run.windows != 1))
        if run.windows < 2 or _repays_fitting(dynamics, run):
            tuning, points = _with_step_found(_refitted(dynamics, run), dynamics, points, rng)
            run = replace(run, age=0, alarm=min(run.alarm, 0))
    lengths = tuning.lengths(rng, WINDOW)
    window = tuning.run(dynamics, points, rng, lengths)
    tolerated = TOLERATED_DIVERGENCES * window.divergent.size / tuning.caution
    alarm = max(-MOST_CREDIT, run.alarm + window.divergent.sum() - tolerated)
    if alarm > ALARM:
        cautious = min(1 - 0.6 * (1 - tuning.acceptance), HIGHEST_ACCEPTANCE)
        tuning, run, alarm = replace(tuning, acceptance=cautious), replace(run, age=0), 0.0
    dim, gain = dynamics.density.dim, (1 + run.age) ** -0.5
    held = max(1, min(max(PLENTY * dim, 4096), FITTED_ELEMENTS // dim) // (WINDOW * CHAINS))
    tuning = replace(
        tuning, step=_step_for(tuning, window, gain), time=_time_for(tuning, window, lengths, gain)
    )
    history, windows = (*run.history, window)[-held:], run.windows + 1
    return Run(tuning, history, windows, run.refit_at, run.age + 1, alarm, run.tilted_at)


def step_cost(density: Compilable) -> float:
    return density.cost + MAP_COST * density.dim


def _repays_fitting(dynamics: Dynamics, run: Run) -> bool:
    saved = SAVING * (run.tuning.leaps - 1) * max(run.windows, USUAL_WINDOWS)
    windows = len(run.recent) + FACTORISATIONS
    return saved * step_cost(dynamics.density) > FIT_COST * windows * dynamics.density.dim


def _refitted(dynamics: Dynamics, run: Run) -> Tuning:
    density, tuning = dynamics.density, run.tuning
    points, gradients = Window.joined(run.recent).rows
    transport, spread, divergence = fit_transport(
        points,
        gradients,
        density.coordinates,
        density.transformed,
        lambda at: dynamics.slopes(at)[1],
        bool(tuning.transport.hierarchy.is_used) if run.windows > EXPLORING else None,
    )
    # The first trajectories are short, since the first maps are soon replaced.
    longest = min(2 * np.pi * spread.max(), tuning.step * 12 * 2 ** min(run.windows, 10))
    # The new map may have undone what made the old one diverge.
    acceptance = max(1 - 1.5 * (1 - tuning.acceptance), WANTED_ACCEPTANCE)
    return replace(
        tuning,
        transport=transport,
        units=np.fmin(balanced_scale(points, gradients), points.std(axis=0) + 1e-100),
        longest_time=longest,
        acceptance=acceptance,
        safe_step=0.25 / np.sqrt(1 + divergence),
    )


def _with_step_found(
    tuning: Tuning, dynamics: Dynamics, points: Array, rng: np.random.Generator
) -> tuple[Tuning, Array]:
    """A new map may take steps of quite another length. Single iterations find it cheaply."""
    for _ in range(8):
        window = tuning.run(dynamics, points, rng, np.array([min(round(tuning.leaps), 6)]))
        points, change = window.points[-1], _step_for(tuning, window, 1.0) / tuning.step
        if abs(np.log(change)) < 0.25:
            break
        tuning = replace(tuning, step=change * tuning.step)
    return tuning, points


def _step_for(tuning: Tuning, window: Window, gain: float) -> float:
    """The share of rejections grows about as the square of the step."""
    rejected = np.clip(1 - window.acceptance.mean(), 0.1 * (1 - tuning.acceptance), 1)
    step = tuning.step * ((1 - tuning.acceptance) / rejected) ** (gain / 2.5)
    shortest = tuning.safe_step * (1 - tuning.acceptance) / (1 - WANTED_ACCEPTANCE)
    return float(np.clip(step, shortest, LONGEST_STEP))


def _time_for(tuning: Tuning, window: Window, lengths: Array, gain: float) -> float:
    """Longer while the slowest coordinates' jumps grow faster than their cost."""
    time = min(tuning.time, tuning.longest_time)
    if window.acceptance.mean() < WALLED_IN:
        return max(time * 0.7**gain, tuning.step)
    # Squared jumps over twice the variance, which are one between independent draws.
    jumps = np.square(np.diff(window.points, axis=0)).mean(axis=1)
    jumps /= 2 * window.points.var(axis=(0, 1)) + 1e-300
    jumps = jumps[:, np.argsort(jumps.mean(axis=0))[:SLOWEST]]
    # Of many coordinates, the slowest in one window is so partly by chance.
    chance = np.sqrt(2 * np.log(window.points.shape[2]) / window.acceptance.size)
    wanted = (1 - WANTED_MEMORY) / max(jumps[:, 0].mean() * (1 + chance), 1e-9)
    if wanted > 1 and np.ptp(logs := np.log(lengths[1:])):
        relative = (jumps / (jumps.mean(axis=0) + 1e-300)).mean(axis=1)
        power = np.cov(logs, relative, bias=True)[0, 1] / logs.var()
        wanted = min(wanted, np.exp(0.6 * (power - tuning.leaps / (tuning.leaps + DRAW_COST))))
    return max(time * np.clip(wanted, 0.7, 2) ** gain, min(1.2, 1.2 * time))
