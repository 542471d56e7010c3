"""Brings chains from dispersed starts to the posterior's bulk, and weighs those that stay away.

This is the chains' search for modes. Each settles in the basin where it starts, so one that ends
apart from the rest has found another mode, or is lost where there is no mass.
"""

from typing import Any, NamedTuple

import numpy as np

from bayesbench.core.layout import Layout
from bayesbench.integrate.chains.climbing import climb
from bayesbench.integrate.chains.dynamics import CHAINS, Dynamics, Window
from bayesbench.integrate.chains.fitting import balanced_scale, fit_linear
from bayesbench.integrate.chains.transport import Transport
from bayesbench.integrate.modes import finite_starts
from bayesbench.numerics import Array

ITERATIONS, FIRST_LEAPS, MOST_LEAPS = 8, 4, 64
# Rounds in which each chain has its own scales, and in which all share a linear map.
OWN_ROUNDS, MOST_OWN_ROUNDS, MOST_SHARED_ROUNDS = 2, 6, 24
SETTLING_ROUNDS = 3
# Shared rounds for which too few chains in the bulk are reason enough to go on.
PATIENCE = 12
# How fast a step follows its acceptance, in those two stages.
FAST, SLOW = 2.0, 0.8
# A region whose log mass is so far below the best, after its distance is counted, moves no moment.
NEGLIGIBLE = 8.0
# A climb by this much beyond the leaders leads out of an arm, and not far into a funnel.
OVERSHOOT = 12.0
# In sds from the leaders, along any coordinate.
FAR = 6.0
# So many chains must reach the bulk by themselves. With fewer, a better one may have been missed.
QUORUM = CHAINS // 4
# A chain is stuck if it accepts less than this share of its moves.
STUCK = 0.25
# One that can walk all but this share of the way to the bulk is in no mode of its own.
LEFT_OF_THE_WAY = 0.25


class Standings(NamedTuple):
    """The log mass about each chain, by how much that is too heavy to drop, and if it is far."""

    masses: Array
    margins: Array
    far: Array

    @classmethod
    def of(cls, window: Window, layout: Layout) -> "Standings":
        masses, noise = log_masses(window, layout), noise_of(window)
        leaders = np.argsort(-masses)[:QUORUM]
        distances = _distances(window.points.mean(axis=0), window.points[:, leaders])
        # The highest of many noisy masses is too high.
        best = max(masses[leaders].mean(), masses.max() - 2 * noise)
        margins = masses - best + 2 * np.log1p(distances) + NEGLIGIBLE + 2 * noise
        # Along a funnel the masses are rougher still, and a chain so near will come by itself.
        margins += (distances <= FAR) * (NEGLIGIBLE + 2 * noise)
        return cls(masses, margins, distances > FAR)

    @property
    def kept(self) -> Array:
        return self.margins >= 0

    @property
    def in_bulk(self) -> Array:
        """A light chain among the leaders is only warmer than they are."""
        return self.kept | ~self.far

    @property
    def level(self) -> float:
        return float(np.sort(self.masses)[-QUORUM // 2 :].mean())


def _distances(points: Array, bulk: Array) -> Array:
    """In the bulk's sds, along each point's farthest coordinate."""
    low, middle, high = np.quantile(bulk, [0.16, 0.5, 0.84], axis=(0, 1))
    with np.errstate(all="ignore"):
        return np.fmin(np.abs(2 * (points - middle) / (high - low + 1e-100)).max(axis=1), 1e4)


def in_necks(dynamics: Dynamics, window: Window, rng: np.random.Generator) -> Array:
    """The chains that are stuck far from the rest, with no valley in between.

    A chain's mass is too rough to tell a funnel's neck from a narrow mode. So copies of it move on
    their own scales, and each round goes on from the one nearest to the bulk. That walks out of a
    neck, and gets nowhere in a mode.
    """
    stuck, in_bulk = window.acceptance.mean(axis=0) < STUCK, np.zeros(CHAINS, bool)
    if not 0 < stuck.sum() <= QUORUM:
        return in_bulk
    bulk = window.points[:, ~stuck]
    distances = _distances(window.points[-1], bulk)
    near = np.quantile(distances[~stuck], 0.9)
    if not len(strays := np.flatnonzero(stuck & (distances > max(near, FAR)))):
        return in_bulk
    owners = strays[np.arange(CHAINS) % len(strays)]
    points, before, steps = window.points[-1, owners], distances[owners], np.full(CHAINS, 0.25)
    scales = np.fmin(1 / (1e-100 + np.abs(window.gradients[-1, owners])), bulk.std(axis=(0, 1)))
    goals = np.maximum(near, before * LEFT_OF_THE_WAY)
    for number in range(MOST_SHARED_ROUNDS):
        moved, scales = _on_own_scales(dynamics, points, scales, steps, rng)
        now = _distances(moved.points[-1], bulk)
        best = np.where(owners[:, None] == owners, now, np.inf).argmin(axis=1)
        points, steps, now = moved.points[-1, best], moved.steps[-1, best], now[best]
        scales, in_bulk[owners[now <= goals]] = scales[best], True
        if number >= SETTLING_ROUNDS and (in_bulk[owners] | (now >= before)).all():
            break
        before = np.minimum(before, now)
    return in_bulk


def descend(dynamics: Dynamics, rng: np.random.Generator, budget: int) -> tuple[Window, int]:
    """The last draws of the chains that carry mass, and how many chains found the bulk."""
    layout, window = dynamics.density.coordinates, _from_starts(dynamics, rng)
    now, noise = Standings.of(window, layout), noise_of(window)
    steps, leaps = np.full(CHAINS, 0.2), FIRST_LEAPS
    rise = np.median((window.heights[-1] - window.heights[0])[now.kept])
    for number in range(MOST_SHARED_ROUNDS):
        best = np.argsort(-now.masses)[:QUORUM]
        leading = ~now.far & (now.masses > now.masses[best].mean() - 2 * noise)
        fitted = np.flatnonzero(leading) if leading.sum() >= QUORUM // 2 else best
        transport = fit_linear(*window.at(chains=fitted).rows)
        # Those behind climb to just above the leaders. While those rise, half go far beyond.
        height = np.median(window.heights[-1, best[now.kept[best]]])
        ceilings = np.where(leading & now.kept, -np.inf, height + min(layout.size / 2, OVERSHOOT))
        if rise > noise:
            ceilings[1::2] = np.maximum(ceilings[1::2], height + 2 * rise)
        points = _climbed(dynamics, transport, window.points[-1], ceilings)
        if rise > noise:  # a chain that is left cold, at a peak, would seem to have a vast mass
            units = np.tile(transport.linear.scale, (CHAINS, 1))
            points = settled(dynamics, points, units, rng).points[-1]
        step = np.median(steps[fitted])
        steps = np.where(ceilings > -np.inf, step, steps)
        leaps = int(np.clip(np.pi / 2 / step, 2, min(1.5 * leaps, MOST_LEAPS)))
        lengths, learning = np.full(ITERATIONS, leaps), SLOW + 1 / (1 + number)
        window = dynamics.run(transport, points, steps, lengths, rng, learning)
        before, now, steps = now, Standings.of(window, layout), window.steps[-1]
        rise, spent = now.level - before.level, dynamics.density.context.evaluations
        if spent > budget or (rise < noise and not _worth_waiting(before, now, noise, number)):
            break
    return window.at(chains=now.kept), int(now.in_bulk.sum())


def _worth_waiting(before: Standings, now: Standings, noise: float, number: int) -> bool:
    """For chains that close the gap at a fair pace, or for those in a long arm.

    A map that is fitted to the bulk would leave these stuck there.
    """
    coming = ~now.in_bulk & (now.masses - before.masses > np.maximum(-now.margins / 3, noise))
    there, strays = now.in_bulk.sum(), (now.far & now.kept).sum()
    fewer = 0 < strays < (before.far & before.kept).sum() or (strays and number < 3)
    return bool(fewer or coming.sum() > there // 8 or (there < QUORUM and number < PATIENCE))


def _from_starts(dynamics: Dynamics, rng: np.random.Generator) -> Window:
    """They lie too far apart for one map to suit them all."""
    starts = finite_starts(dynamics.density, CHAINS)
    points, steps, level = starts[np.arange(CHAINS) % len(starts)], np.full(CHAINS, 0.25), -np.inf
    scales = np.clip(np.abs(dynamics.slopes(points)[1]), 1, 1e100) ** -0.5
    for number in range(1, MOST_OWN_ROUNDS + 1):
        window, scales = _on_own_scales(dynamics, points, scales, steps, rng)
        points, steps = window.points[-1], window.steps[-1]
        level, before = np.quantile(window.heights[-1], 0.75, method="lower"), level
        if number >= OWN_ROUNDS and level - before < 10 + 2 * points.shape[1]:
            break
    return window


def settled(
    dynamics: Dynamics, points: Array, scales: Array, rng: np.random.Generator, held: Any = None
) -> Window:
    """Chains that have had time to settle where they are. The `held` entries keep their scales."""
    steps, given = np.full(CHAINS, 0.25), scales
    for _ in range(SETTLING_ROUNDS):
        window, scales = _on_own_scales(dynamics, points, scales, steps, rng)
        points, steps = window.points[-1], window.steps[-1]
        if held is not None:
            scales[held] = given[held]
    return window


def _on_own_scales(
    dynamics: Dynamics, points: Array, scales: Array, steps: Array, rng: np.random.Generator
) -> tuple[Window, Array]:
    """A round in which each chain tunes its own step, and the scales that its draws suggest."""
    lengths = np.full(ITERATIONS, FIRST_LEAPS)
    window = dynamics.run(Transport.diagonal(points, scales), points, steps, lengths, rng, FAST)
    found = balanced_scale(window.points, window.gradients)
    return window, np.where(np.isfinite(found), np.clip(found, scales / 30, scales * 30), scales)


def _climbed(dynamics: Dynamics, transport: Transport, points: Array, ceilings: Array) -> Array:
    linear, points = transport.linear, points.copy()

    def slopes(standard: Array) -> tuple[Array, Array]:
        heights, gradients = dynamics.slopes(linear.forward(standard))
        return heights, linear.pull_back(gradients)

    if (rows := ceilings > -np.inf).any():
        points[rows] = linear.forward(climb(slopes, linear.inverse(points[rows]), ceilings[rows]))
    return points


def noise_of(window: Window) -> float:
    """The sd of a chain's log mass, if its log density forgets itself in a few iterations."""
    iterations, _, dim = window.points.shape
    return float(np.sqrt(1 + 4 * dim / iterations))


def log_masses(window: Window, layout: Layout) -> Array:
    """Of the region about each chain, whose volume shows in each variable's gradient."""
    with np.errstate(all="ignore"):
        heights, squares = window.heights.mean(axis=0), np.square(window.gradients).mean(axis=0)
        usual = np.median(squares[np.argsort(-heights)[:QUORUM]], axis=0) + 1e-200
        masses, squares = heights - np.log(usual).sum() / 2, (squares + 1e-200) / usual
        for part in layout.slices.values():
            # A gradient that nearly vanishes, as on a plateau, does not show how far that goes.
            count = part.stop - part.start
            masses -= (
                np.log(np.maximum(squares[:, part].sum(axis=1) / max(count, 1), 1e-6)) * count / 2
            )
    return np.nan_to_num(masses, nan=-1e300, neginf=-1e300)
