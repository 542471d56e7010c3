"""Chooses and checks the quadrature inside the groups."""

from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from bayesbench.core.errors import NotApplicable
from bayesbench.latent.collapsed import Collapsed
from bayesbench.numerics import Array, blocks
from bayesbench.numerics.elliptical import Frame
from bayesbench.search.modes import COSTLY, Mode
from bayesbench.search.propriety import require_falling
from bayesbench.verdict import checks

# Nodes for each axis, by the size of a group.
ORDERS = {1: (5, 8, 12, 18, 27, 40, 60, 90), 2: (4, 6, 9, 13, 19), 3: (3, 5, 7, 10), 4: (3, 4, 6)}
PROBE_RADIUS = 2.0


@dataclass(frozen=True)
class InnerOrder:
    modes: list[Mode]
    error: float
    doubts: list[str]


def settle(target: Collapsed, modes: list[Mode], tolerance: float, fixed: int | None) -> InnerOrder:
    """Raise `target.nodes` until a higher order changes nothing, near the outer mode.

    Small errors in each group add up, so the marginal density decides, not one group's integral.
    """
    points = _probes(modes)
    target.failures.clear()
    summits = target.summits(points)
    search = _outcome(target, points, summits, target.nodes)
    alive = search[0] > search[0].max() - 30
    orders = ORDERS[target.split.blocks.shape[1]]
    if fixed:
        orders = (fixed, max(3, -(-3 * fixed // 2)))
    rough = search
    for low, high in pairwise(orders):
        fine = _outcome(target, points, summits, high)
        error, worst = _error(rough, fine, alive)
        chosen, outcome = (low, rough) if fixed or target.cost >= COSTLY else (high, fine)
        if error <= tolerance / 2:
            break
        rough = fine
    target.use_nodes(chosen)

    doubts = checks.unsettled(
        checks.Change(error, target.labels[worst] if worst >= 0 else "The outer density"),
        f"between {low} and {high} nodes in each group",
    )
    doubts += _look_around(target, points[:1], summits)
    if doubts and worst >= 0:
        whole = target.density.join(points[:1], summits.centres[:1])[0]
        require_falling(target.full, whole, target.split.blocks[target.split.scalar_groups[worst]])
    return InnerOrder(_recentred(modes, outcome[0] - search[0]), error, doubts)


def _probes(modes: list[Mode]) -> Array:
    """The main mode, a point on each side of it along each axis, and the other modes."""
    if not modes:
        return np.empty((1, 0))
    axes = PROBE_RADIUS * np.eye(len(modes[0].frame.centre))
    around = modes[0].frame.place(np.concatenate([axes[:1] * 0, axes, -axes]))
    return np.concatenate([around, *(mode.frame.centre[None] for mode in modes[1:4])])


def _outcome(
    target: Collapsed, points: Array, summits: blocks.Summits, nodes: int
) -> tuple[Array, Array, Array]:
    target.use_nodes(nodes)
    parts = []
    for rows in target.batches(len(points)):
        some = blocks.Summits(summits.centres[rows], summits.roots[rows], summits.converged[rows])
        given = target.integrate(points[rows], some)
        parts.append((given.log_marginal, *target.moments_given(points[rows], given)))
    log_marginal, means, variances = map(np.concatenate, zip(*parts, strict=True))
    return log_marginal, means, np.sqrt(variances)


def _error(rough: tuple[Array, ...], fine: tuple[Array, ...], alive: Array) -> tuple[float, int]:
    """The larger of the changes in the outer density and in a scalar; and that scalar, or -1."""
    with np.errstate(all="ignore"):
        gaps = (fine[0] - rough[0])[alive]
        # A tilt of the log density by t for each sd moves a mean by t sds.
        outer = max(np.ptp(gaps) / PROBE_RADIUS, abs(gaps[0]) / 2) if len(gaps) else np.inf
        moves = np.maximum(np.abs(fine[1] - rough[1]), np.abs(fine[2] - rough[2])) / fine[2]
        moves[fine[2] <= 1e-12 * np.abs(fine[1])] = 0
        moves = np.nan_to_num(moves[alive], nan=np.inf).max(axis=0, initial=0)
    worst = int(np.argmax(moves))
    error = max(float(np.nan_to_num(outer, nan=np.inf)), float(moves[worst]))
    return error, worst if moves[worst] > error / 10 else -1


def _recentred(modes: list[Mode], gaps: Array) -> list[Mode]:
    """The search used the lowest order. The tilt that the chosen order adds moves the mode."""
    if not modes or modes[0].flaw or not np.isfinite(gaps).all():
        return modes
    frame = modes[0].frame
    ahead, behind = gaps[1 : 1 + 2 * len(frame.centre)].reshape(2, -1)
    centre = frame.place((ahead - behind) / (2 * PROBE_RADIUS))
    return [replace(modes[0], frame=Frame(centre, frame.scale)), *modes[1:]]


def _look_around(target: Collapsed, point: Array, summits: blocks.Summits) -> list[str]:
    """Look well beyond the nodes for a second mode in some group, and confirm the split."""
    groups, size = target.split.blocks.shape
    axes = np.concatenate([np.eye(size), -np.eye(size)])
    radii = np.array([5.0, 7, 10, 14, 20, 30, 50] if target.cost < COSTLY else [6.0, 12, 25])
    standard = np.concatenate(
        [np.zeros((1, size)), (radii[:, None, None] * axes).reshape(-1, size)]
    )
    half = np.random.default_rng(0).random(groups) < 0.5
    offsets = np.concatenate(
        [np.repeat(standard[:, None], groups, 1), [np.outer(half, np.ones(size))]]
    )
    first = blocks.Summits(summits.centres[:1], summits.roots[:1], summits.converged[:1])
    values = target.density.values(np.repeat(point, len(offsets), axis=0), first.place(offsets)[0])

    unmoved = np.append(~half, True)
    if np.isfinite(values[-1]).all() and not np.allclose(
        values[-1, unmoved], values[0, unmoved], 1e-9, 1e-9
    ):
        raise NotApplicable("The groups seemed independent at the start, and are not at the mode.")
    with np.errstate(all="ignore"):
        drops = np.nan_to_num(values[1:-1, :-1] - values[0, :-1], nan=-np.inf)
        drops = drops.reshape(len(radii), len(axes), groups)
        rises = (np.diff(drops, axis=0) > 0) & (drops[1:] > -30)
    return ["The density of some group has more than one mode."] if rises.any() else []
