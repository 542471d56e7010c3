"""Looks for other conditional modes of the latent variables, in a field of any size or in groups.

A light mode of one latent variable, or of a few neighbours, may hold much of their variance. A
climb from far away finds many such modes at once, and so ends where there is no mass at all. So its
end is taken apart, into clusters that share no term, and each is put into the main mode by itself.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy import sparse
from scipy.interpolate import CubicSpline

from bayesbench.core.findings import Check, Finding
from bayesbench.integrate.modes import USUAL_STARTS
from bayesbench.nested.inner import Inner, Modes
from bayesbench.nested.structure import LONGEST_OUTER_VECTOR
from bayesbench.numerics import Array, product
from bayesbench.verdict import thresholds as limit

# A start lies this many of the prior's sds out. It is drawn in until each coordinate that it moves
# costs the log density less than this, from where a climb takes few steps.
FAR, DEEPEST_START, HALVINGS = 5.0, 1e7, 8
STRETCHES = (4.0, 2.5, 1.6)
# Squared distances at which a first climb stops, and that of a rival.
ROUGH, FINE = 1e-2, 1e-8
# Up to this work, every start is tried even if the first ones all return.
CHEAP = 200_000
# Shares of the way to the end of a climb, and the steepest slope that counts along it.
PATH, STEEPEST = np.linspace(0, 1.25, 51), 1e12
FROM_EACH_END, MOST_RIVALS = 4, 24
# In sds: a rival counts as at least this far away, since it moves the outer variables too.
LEAST_DISTANCE = 5.0
# Laplace's mass of a light mode can be several times too low, and others may share its scalar.
LARGEST_SHARE = limit.TRUSTED_MODE_SHARE / 5

type Start = tuple[int, Array, Array]


def rival_modes(inner: Inner, homes: Modes, sds: Array) -> Finding:
    """`homes` are at the outer mode and around it, and `sds` are the scalars' at the first."""
    target = inner.target
    target.context.announce("searching for modes of the latent variables")
    first, further = _starts(inner, homes[:1])
    ends = _strays(inner, homes, first)
    if ends or target.rugged or inner.work <= CHEAP:
        ends += _strays(inner, homes, further + _brought_back(inner, homes))
    couplings = inner.coupling(homes[:1]) if ends else None
    pieces = [piece for row, end in ends for piece in _pieces(inner, homes, row, end, couplings)]
    distinct = {key: rest for key, *rest in sorted(pieces, key=lambda piece: piece[1])}
    best = sorted(distinct.values(), key=lambda piece: -piece[0])[:MOST_RIVALS]

    [usual] = target.scalars(inner.join(homes.outer[:1], homes.centres[:1]))
    for _, row, (moved, place) in best:
        start = homes.centres[row].copy()
        start[moved] = place
        rival = inner.climb(homes.outer[[row]], start, FINE)
        if not (rival.found[0] and _apart(rival.centres[0], homes[row : row + 1])):
            continue
        [there] = target.scalars(inner.join(rival.outer, rival.centres))
        with np.errstate(all="ignore"):
            distances = np.nan_to_num(np.abs(there - usual) / sds) * target.covered
        leverage = 2 * np.log(max(distances.max(), LEAST_DISTANCE))
        least = homes.log_integrals[0] + np.log(LARGEST_SHARE) - leverage
        if rival.log_integrals[0] > least:
            return Finding(Check.INNER_MODE, 1, target.labels[distances.argmax()])
    return Finding(Check.INNER_MODE, 0)


def _starts(inner: Inner, home: Modes) -> tuple[list[Start], list[Start]]:
    """The first ones and the further ones, each with its home and what it leaves pinned.

    What the others hang on, such as a coefficient, stays put while they move. It would give way.
    """
    target, owners, centre = inner.target, inner.owners, home.centres[0]
    given, rng = inner.part_of(target.starts), np.random.default_rng(target.context.stream(9))
    far = FAR * np.ptp(np.quantile(given, [0.1, 0.9], axis=0), axis=0) / 2
    long, nothing = np.bincount(owners)[owners] > LONGEST_OUTER_VECTOR, np.zeros(inner.size, bool)
    names = list(target.coordinates.shapes)
    variables = [owners == names.index(name) for name in inner.split.curved]
    # The members of a group may have to move together, and each its own way.
    free = long if long.any() else ~nothing
    mixed = rng.choice([-1, 1], (3, inner.size)) * rng.uniform(0.5, 1, (3, inner.size)) * free

    def either_way(moves: Any) -> list[Start]:
        ways = [side * far * move for move in moves for side in (1, -1)]
        return [(0, _drawn_in(inner, home, way), way == 0) for way in ways]

    own = 2 + len(target.initvals)
    first = [(0, start, nothing) for start in (*given[1:own], given[0], -centre)]
    further = [(0, start, nothing) for start in (*given[own : USUAL_STARTS - 2], centre[::-1])]
    return first + either_way([*variables, mixed[0]]), further + either_way(mixed[1:])


def _brought_back(inner: Inner, homes: Modes) -> list[Start]:
    """Modes that are followed home from far beyond each of the other `homes`.

    Where an sd is very large, the latent variables follow the data, and may stay with them.
    """
    centre, latent, free = homes.outer[:1], homes.centres[1:], np.zeros(inner.size, bool)
    for stretch in STRETCHES if len(latent) else ():
        latent = inner.climb(centre + stretch * (homes.outer[1:] - centre), latent, ROUGH).centres
    return [(row, start, free) for row, start in enumerate(latent, 1)]


def _drawn_in(inner: Inner, home: Modes, move: Array) -> Array:
    points = home.centres + np.r_[0, 0.5 ** np.arange(HALVINGS)][:, None] * move
    top, *heights = inner.target.log_density(inner.join(home.outer, points))
    fitting = np.array(heights) > top - DEEPEST_START * np.count_nonzero(move)
    return points[1 + fitting.argmax()] if fitting.any() else points[-1]


def _apart(centre: Array, home: Modes) -> bool:
    """In conditional sds, which are the shortest."""
    squares = np.square(centre - home.centres) * home.curvatures
    return bool(squares.max() > limit.RIVAL_DISTANCE**2)


def _strays(inner: Inner, homes: Modes, starts: list[Start]) -> list[tuple[int, Array]]:
    """The ends of those climbs that do not return home, whether or not they have come to rest."""
    rows, points, pinned = map(np.array, zip(*starts, strict=True))
    strays = []
    for part in inner.batches(len(rows)):
        ends = inner.climb(homes.outer[rows[part]], points[part], ROUGH, pinned=pinned[part])
        pairs = zip(rows[part], ends.centres, strict=True)
        strays += [(row, end) for row, end in pairs if _apart(end, homes[row : row + 1])]
    return strays


def _pieces(inner: Inner, homes: Modes, row: int, end: Array, couplings: Any) -> Iterator[Any]:
    """The clusters of `end` that promise most: a key, the log of a share, the home, and the move.

    Clusters share no term, so the gradient along one straight path gives the height of each.
    """
    centre, move = homes.centres[row], end - homes.centres[row]
    squares = np.square(move) * homes.curvatures[row]
    moved = np.flatnonzero(squares > 1)
    count, clusters = sparse.csgraph.connected_components(couplings[moved][:, moved], False)
    members = sparse.csr_array((move[moved], (moved, clusters)), (inner.size, count))
    slopes = np.empty((len(PATH), count))
    for part in product.batches_of(len(PATH), inner.size):
        path = centre + np.outer(PATH[part], move * (squares > 1))
        slopes[part] = inner.gradients(homes.outer[row], path) @ members
    heights, places = _highest_peaks(np.nan_to_num(slopes).clip(-STEEPEST, STEEPEST))
    shares = heights + np.log(np.bincount(clusters, squares[moved]))
    shares += (depth := homes.log_integrals[row] - homes.log_integrals[0])
    if count > 1:  # a mixture ties its coordinates together only in the valley between its modes
        heights = inner.target.log_density(inner.join(homes.outer[row], np.array([centre, end])))
        whole = np.nan_to_num(np.diff(heights)[0], nan=-np.inf) + np.log(squares.sum()) + depth
        yield (squares.argmax(), round(np.log(squares.sum()))), whole, row, (moved, end[moved])
    for cluster in np.argsort(-shares)[: min(FROM_EACH_END, np.isfinite(shares).sum())]:
        own = moved[clusters == cluster]
        leader, step = own[squares[own].argmax()], places[cluster] * move[own]
        distance = round(np.log(squares[leader] * places[cluster] ** 2))
        key = leader, move[leader] > 0, distance, len(own).bit_length()
        yield key, shares[cluster], row, (own, centre[own] + step)


def _highest_peaks(slopes: Array) -> tuple[Array, Array]:
    """The height and the place of each column's, beyond a valley. A climb may have stopped before
    its peak, or after it. Where there is no valley, the height is minus infinity."""
    heights, rising = CubicSpline(PATH, slopes).antiderivative()(PATH), slopes > 0
    rising[0] = False
    # From a node at which it rises, up to where the slope passes zero.
    falls = np.vstack([slopes[:-1] - slopes[1:], slopes[-1:]])
    ahead = PATH[1] * slopes / np.maximum(falls, np.abs(slopes) + 1e-300)
    heights = np.where(rising, heights + ahead * slopes / 2, -np.inf)
    best = heights.argmax(axis=0), np.arange(slopes.shape[1])
    return heights[best], PATH[best[0]] + ahead[best]
