"""Looks beyond a run's draws, by the density alone: for another mode, a long tail or a wall.

Chains agree with each other just as well where all of them miss the same mass.
"""

from dataclasses import dataclass, replace
from itertools import chain, zip_longest
from typing import NamedTuple

import numpy as np

from bayesbench.core.density import Density
from bayesbench.core.findings import Check, Finding
from bayesbench.integrate.chains import scouts
from bayesbench.integrate.chains.posterior import ChainDraws
from bayesbench.integrate.importance.defensive import WideSample, defended
from bayesbench.integrate.importance.student_mixture import Proposal
from bayesbench.numerics import Array, weighted
from bayesbench.numerics.elliptical import Frame
from bayesbench.verdict import thresholds as limit
from bayesbench.verdict.comparison import promised, worst_of
from bayesbench.verdict.mass.cross_check import cross_check, wide_sample_size
from bayesbench.verdict.mass.rays import NOTHING, integral_along, log_variance_density

# In sds. A mode's own side of the valley before it is wider than one of these steps.
SCAN_RADII = 1.55 ** np.arange(15) * 2
RAY_RADII = np.r_[0, 2.0 ** np.arange(-1, 13)]
# A variable's entries are scanned in so many sets, each of which moves as one.
SETS, MOST_BRACKETS, HALVINGS = 16, 128, 14
# Rays follow so many tails, from this many of the farthest draws. The next few show the slope.
FOLLOWED, ORIGINS, SPACED = 24, 3, 16
# In up to so many dimensions, a wide sample has weights that are even enough to tell.
EVENLY_WEIGHED = 6
LONGEST_SCALE = 4
SIDES = np.array([-1.0, 1.0])


class Scan(NamedTuple):
    """Each coordinate's outward slope for each sd, by side and radius, from one draw."""

    base: Array
    height: float
    mean: Array
    sd: Array
    slopes: Array


def scan(draws: ChainDraws) -> Scan:
    """One gradient gives the slopes of many entries, as far as the rest leave those independent."""
    density, base = draws.dynamics.density, draws.points.values[-1]
    mean, sd = weighted.moments([draws.points])
    slopes = np.empty((2, len(SCAN_RADII), density.dim))
    for part in density.coordinates.slices.values():
        if not len(entries := np.arange(part.start, part.stop)):
            continue
        sets = (entries - part.start) % SETS
        points = np.tile(base, (2, len(SCAN_RADII), min(SETS, len(entries)), 1))
        offsets = np.multiply.outer(np.outer(SIDES, SCAN_RADII), sd[entries])
        points[:, :, sets, entries] = mean[entries] + offsets
        heights, gradients = draws.dynamics.slopes(points.reshape(-1, density.dim))
        found = (
            gradients.reshape(points.shape)[:, :, sets, entries]
            * SIDES[:, None, None]
            * sd[entries]
        )
        # Rounding swamps the slopes where another entry of the set has overflowed.
        alive = (heights > -1e15).reshape(points.shape[:3])[:, :, sets]
        slopes[:, :, entries] = np.where(alive | (found != 0), found, -1e15)
    return Scan(base, density.log_density(base[None])[0], mean, sd, slopes)


def other_modes_along(draws: ChainDraws, scanned: Scan) -> Finding:
    """The share of a variance that a peak along one coordinate, beyond the draws, would add."""
    base, _, mean, sd, slopes = scanned
    sides, places, entries = np.nonzero((slopes[:, :-1] > 0) & (slopes[:, 1:] <= 0))
    values, layout = draws.points.values, draws.dynamics.density.coordinates
    reach = np.abs([values.min(axis=0) - mean, values.max(axis=0) - mean]) / sd
    order = np.argsort(places, stable=True)
    order = order[SCAN_RADII[places[order] + 1] > reach[sides[order], entries[order]]][
        :MOST_BRACKETS
    ]
    sides, entries, ends = (
        sides[order],
        entries[order],
        SCAN_RADII[[places[order], places[order] + 1]],
    )

    def along(radii: Array) -> tuple[Array, Array]:
        points, rows = np.tile(base, (len(radii), 1)), np.arange(len(radii))
        points[rows, entries] = mean[entries] + SIDES[sides] * sd[entries] * radii
        heights, gradients = draws.dynamics.slopes(points)
        return heights, gradients[rows, entries] * SIDES[sides] * sd[entries]

    if len(entries):
        real = along(ends[0])[1] > 0
        sides, entries, ends = sides[real], entries[real], ends[:, real]
    if not len(entries):
        return Finding(Check.OTHER_MODE, 0.0)
    for _ in range(HALVINGS):
        middle = ends.mean(axis=0)
        ends = np.where(along(middle)[1] > 0, [middle, ends[1]], [ends[0], middle])
    (heights, inner), (_, outer) = along(ends[0]), along(ends[1])
    with np.errstate(all="ignore"):
        # The main mode is taken as one sd wide, and no higher than the draw.
        widths = np.fmin(np.sqrt((ends[1] - ends[0]) / (inner - outer)), ends[0])
        masses = np.exp(np.minimum(heights - scanned.height, 50)) * widths
    shares = np.where(ends[0] > reach[sides, entries], masses * (1 + ends[0] ** 2), 0)
    worst = int(np.argmax(shares))
    how = f"{100 * masses[worst] / (1 + masses[worst]):.2g}%"
    return Finding(Check.OTHER_MODE, float(shares[worst]), layout.labels[entries[worst]], how)


@dataclass(frozen=True)
class FarTails:
    """What lies beyond the farthest draws: a mass, and a share of each scalar's variance.

    A tail is side * dim + coordinate. `tails` gives for each scalar the one that holds its share.
    `by_scouts` has a row of shares for each of the `scouted` ones.
    """

    mass: Finding
    wall: Finding
    shares: Array
    tails: Array
    scouted: Array
    by_scouts: Array

    def worth_a_visit(self, withheld: Array) -> Array:
        """A regime of the whole model lies in many tails, and scouts see only a part in each."""
        wanted, total = ~withheld & (self.shares < limit.BEYOND_REACH), self.by_scouts.sum(axis=0)
        parts = (self.by_scouts > total / len(self.scouted)) & (total > limit.SCOUTED_SHARE)
        alone = self.tails[wanted & (self.shares > limit.TRUSTED_TAIL_SHARE / 2)]
        return np.union1d(alone, self.scouted[(parts & wanted).any(axis=1)])

    def findings(self, density: Density, withheld: Array) -> list[Finding]:
        shares = worst_of(Check.TAILS, density, self.shares, ~withheld, confine=True)
        return [self.mass, shares, self.wall]


def widely_weighed(draws: ChainDraws, withheld: Array) -> list[Finding]:
    """The other methods' cross-check."""
    density, known = draws.dynamics.density, draws.known
    if density.dim > EVENLY_WEIGHED:
        return []
    mean, covariance = weighted.covariance(draws.points)
    root = np.linalg.cholesky(covariance + np.diag(1e-9 * np.diag(covariance) + 1e-300))
    wide = defended(density, Proposal((Frame(mean, root),), np.ones(1)), [])
    size = wide_sample_size(density.dim, len(draws.points.weights))
    points = WideSample.drawn(density, wide, size, density.context.stream(100))
    # A zero sd leaves a scalar out.
    checked = replace(draws, known=known._replace(sd=np.where(withheld, 0, known.sd)))
    return [cross_check(density, checked, points)[0]]


def _by_scouts(draws: ChainDraws, tails: Array) -> Array:
    """For each tail, the share of each scalar's variance."""
    points, logs = scouts.scouted(draws.dynamics, draws.points, draws.tuning.units, tails)
    logs = _log_variance_densities(draws, points, logs.clip(NOTHING))
    # Up to the first scout the chains have been too, and beyond the last nothing is known.
    logs = np.concatenate([logs[1:], np.full(logs[:1].shape, NOTHING)])
    return integral_along(np.r_[scouts.DISTANCES[1:], 2 * scouts.DISTANCES[-1]], logs)


def _log_variance_densities(draws: ChainDraws, points: Array, logs: Array) -> Array:
    """For each scalar, along a last axis, from the log marginal densities at these points."""
    density, moments = draws.dynamics.density, draws.known
    squares = np.zeros((*logs.shape, density.layout.size))
    # Beyond the first few radii, most rays have nothing left to weigh.
    if (alive := logs > NOTHING / 10).any():
        with np.errstate(all="ignore"):
            rows = density.sample_at(points[alive], np.ones(alive.sum()))
            squares[alive] = rows.squared_offsets(moments.mean) / moments.sd**2
    return log_variance_density(logs[..., None], squares, promised(density, moments))


def far_tails(draws: ChainDraws, scanned: Scan) -> FarTails:
    """Follows each suspect coordinate alone, and with the others as the map would move them.

    The ratio of densities along a ray from a draw is an unbiased estimate of the ratio of the
    coordinate's marginal densities, in any dimension.
    """
    density = draws.dynamics.density
    labels = density.coordinates.labels
    suspects = _suspects(density, scanned)
    by_scouts = _by_scouts(draws, scouted := suspects[: scouts.MOST_TAILS])
    shares, tails = by_scouts.max(axis=0), scouted[by_scouts.argmax(axis=0)]
    mass, wall = Finding(Check.TAILS, 0.0), Finding(Check.WALL, 0.0)
    for tail in suspects:
        side, entry = divmod(int(tail), density.dim)
        points, logs = _rays(draws, entry, SIDES[side], scanned.sd[entry])
        logs, cut = _heights(density, points, logs)
        live = slice(2 + np.flatnonzero(logs.max(axis=1) > NOTHING / 10).max(initial=0))
        densities = _log_variance_densities(draws, points[live], logs[live])
        # The median of the origins, and the larger of the two kinds of ray.
        found, beyond = (
            np.median(integral_along(RAY_RADII[live], each).reshape(2, ORIGINS, -1), axis=1).max(
                axis=0
            )
            for each in (densities, logs[live, :, None])
        )
        tails, shares = np.where(found > shares, tail, tails), np.maximum(found, shares)
        if (size := beyond[0] * limit.TRUSTED_TAIL_SHARE / limit.MOST_UNREACHED) > mass.size:
            mass = Finding(Check.TAILS, float(size), labels[entry])
        scores = (
            np.where(cut[1:], points[:-1, :, entry] - scanned.mean[entry], 0) / scanned.sd[entry]
        )
        at_wall = np.where(cut[1:], np.exp(np.minimum(logs[:-1], 0)) * (1 + scores**2), 0)
        if (size := np.sqrt(2 * np.pi) * at_wall.max()) > wall.size:
            wall = Finding(Check.WALL, float(size), labels[entry])
    return FarTails(mass, wall, shares, tails, scouted, by_scouts)


def _suspects(density: Density, scanned: Scan) -> Array:
    """The tails that fall most slowly, in turn with those of the likely scale variables."""
    slopes = np.minimum(scanned.slopes, 0)
    falls = -np.sum((slopes[:, 1:6] + slopes[:, :5]) * np.diff(SCAN_RADII[:6])[:, None], axis=1)
    slowest = np.argsort(falls.ravel())
    lengths = [part.stop - part.start for part in density.coordinates.slices.values()]
    short = np.repeat(lengths, lengths) <= np.where(density.transformed, LONGEST_SCALE, 1)
    scales = slowest[np.tile(short, 2)[slowest]]
    turns = chain.from_iterable(zip_longest(scales[:FOLLOWED], slowest[: FOLLOWED // 2]))
    return np.array([tail for tail in dict.fromkeys(turns) if tail is not None])


def _rays(draws: ChainDraws, entry: int, side: float, sd: float) -> tuple[Array, Array]:
    """(radii, rays) points, and the log of what turns their density into the marginal one."""
    transport, values = draws.tuning.transport, draws.points.values
    # A chain that has stayed put counts once.
    scores, rows = np.unique(-side * values[:, entry] / sd, return_index=True)
    scores, rows = -scores[:SPACED], rows[:SPACED]
    beyond = draws.points.weights[side * values[:, entry] / sd >= scores[-1]].sum()
    length = max((scores - scores[-1]).mean(), 1e-3)
    # The marginal density at the farthest draws, were the tail exponential up to them.
    origins = values[rows[:ORIGINS]]
    level = np.log(beyond / length / (len(scores) / np.arange(1, ORIGINS + 1)))[: len(origins)]
    alone = (
        origins
        + np.multiply.outer(side * sd * RAY_RADII, np.arange(values.shape[1]) == entry)[:, None]
    )
    direction = side * transport.direction(entry)
    with np.errstate(all="ignore"):
        z = transport.inverse(origins) + np.multiply.outer(RAY_RADII, direction)[:, None]
        mapped, log_volumes = transport.forward(z)
        # For each unit of z, the coordinate moves by so many sds.
        pace = np.log(np.abs(mapped[1, :, entry] - mapped[0, :, entry]) / (sd * RAY_RADII[1]))
    logs = [np.broadcast_to(level, alone.shape[:2]), level + pace + log_volumes - log_volumes[0]]
    return np.concatenate([alone, mapped], axis=1), np.concatenate(logs, axis=1)


def _heights(density: Density, points: Array, logs: Array) -> tuple[Array, Array]:
    """Adds the change in log density along each ray, until it fades. And where it is cut off."""
    heights, cut = np.full(logs.shape, -np.inf), np.zeros(logs.shape, bool)
    going = np.isfinite(points).all(axis=2)
    for radii in (slice(0, 5), slice(5, None)):
        chosen = np.zeros(logs.shape, bool)
        chosen[radii] = going[radii]
        if chosen.any():
            heights[chosen] = density.log_density(points[chosen])
        with np.errstate(invalid="ignore"):
            found = np.nan_to_num(logs + heights - heights[0], nan=NOTHING).clip(NOTHING, 50)
        going &= found[4] > 2 * limit.LOST_IN_ROUNDING
    first = (
        (heights[1:] == -np.inf) & (found[:-1] > limit.FADED) & np.isfinite(points[1:]).all(axis=2)
    )
    if first.any():
        cut[1:][first] = density.cut_off(points[1:][first])
    return found, cut
