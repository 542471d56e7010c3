"""Looks for a field's variance where its draws seldom go: along rays, and in curved arms."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import scipy

from bayesbench.integrate.importance.defensive import WideSample, widened_copies
from bayesbench.nested.inner import Modes
from bayesbench.nested.structure import LONGEST_OUTER_VECTOR
from bayesbench.numerics import Array, product
from bayesbench.numerics.elliptical import Frame, squared_norm
from bayesbench.numerics.weighted import Moments
from bayesbench.verdict import thresholds as limit
from bayesbench.verdict.mass.cross_scores import LARGEST_SQUARE
from bayesbench.verdict.mass.rays import NOTHING, log_variance_density, share_beyond

if TYPE_CHECKING:
    from bayesbench.nested.field.integral import Field

# Of the search for arms: its points, and in a large field its dimensions and its scalars.
FIRST_POINTS, ROUNDS = 1024, 3
SLICE_DIMENSIONS, SLICE_SCALARS = 12, 256

type Shares = list[Array]


@dataclass(frozen=True)
class _Around:
    """A field at offsets from one conditional mode. `among` are the scalars that matter."""

    field: "Field"
    home: Modes
    moments: Moments
    among: Array

    def heights(self, offsets: Array) -> Array:
        return self.field.target.log_density(self._points(offsets))

    @np.errstate(all="ignore")
    def scores(self, offsets: Array, columns: Array | slice = slice(None)) -> Array:
        scalars = self.field.target.scalars(self._points(offsets))[:, columns]
        return (scalars - self.moments.mean[columns]) / self.moments.sd[columns]

    def columns(self, chosen: Array) -> Array:
        """Of the dispersion."""
        axes = chosen[:, None] == np.arange(self.field.size)
        return self.field.dispersed(self.home, axes * 1.0)

    def _points(self, offsets: Array) -> Array:
        return self.field.join(self.home.outer, self.home.centres + offsets)


def field_tails(field: "Field", homes: Modes, moments: Moments, among: Array) -> Iterator[Shares]:
    """Rays at the first of the `homes`, and then arms at each."""
    centre, *others = (_Around(field, homes[[row]], moments, among) for row in range(len(homes)))
    shares, depths = _along_rays(centre, suspects := _suspects(centre))
    yield [shares]
    longest = suspects[np.argsort(-depths)[: limit.LONGEST_TAILS]]
    yield [_in_arms(around, longest) for around in (centre, *others)]


def _suspects(around: _Around) -> Array:
    """The coordinates, or in a large field those whose curvature falls most away from the mode:
    a ray costs a pass over the whole field, while one pass shows every curvature."""
    field, home = around.field, around.home
    if field.size <= limit.ALL_RAYS:
        return np.arange(field.size)
    noise = np.random.default_rng(field.target.context.stream(7)).choice([-1, 1], (2, field.size))
    moves = field.dispersed(home, noise * np.sqrt(home.curvatures))
    moves = np.multiply.outer(limit.SCREENING_RADII, np.concatenate([moves, -moves]))
    points = home.centres + moves.reshape(-1, field.size)
    curvatures = field.climb(np.repeat(home.outer, len(points), axis=0), points, 1e300).curvatures
    falls = np.where(curvatures == 0, 1, curvatures / home.curvatures).min(axis=0)
    return np.argsort(falls, kind="stable")[: limit.SUSPECT_RAYS]


def _along_rays(around: _Around, chosen: Array) -> tuple[Array, Array]:
    """Each scalar's share, and for each chosen coordinate the height of its tails.

    Two rays follow a coordinate each way: alone, and with the others' conditional means.
    """
    size, among = around.field.size, around.among
    [level] = around.heights(np.zeros((1, size)))

    def profile(offsets: Array) -> Array:
        heights = around.heights(offsets) - level
        logs = np.full((len(offsets), len(among)), NOTHING)
        if (alive := heights > NOTHING).any():
            with np.errstate(over="ignore"):
                squares = np.square(around.scores(offsets[alive]))
            logs[alive] = log_variance_density(heights[alive, None], squares, among)
        return logs

    missed, depths = np.zeros(len(among)), []
    for part in product.batches_of(len(chosen), 4 * size):
        axes, columns = chosen[part, None] == np.arange(size), around.columns(chosen[part])
        sds = np.sqrt(columns[axes])[:, None]
        rays = np.concatenate([columns / sds, -columns / sds, axes * sds, axes * -sds])
        depths.append(around.heights(limit.FIRST_LOOK * rays).reshape(4, -1).max(axis=0))
        missed = np.maximum(missed, share_beyond(profile, rays, limit.FIELD_REACH, len(among)))
    return missed, np.concatenate(depths)


@dataclass(frozen=True)
class _Slice:
    """The field along some `directions`, on which its Gaussian is standard."""

    around: _Around
    directions: Array

    def log_density(self, points: Array) -> Array:
        return self.at(points, self.around.heights)

    def at(self, points: Array, function: Callable[[Array], Array]) -> Array:
        parts = product.batches_of(len(points), self.directions.shape[1])
        return np.concatenate([function(points[rows] @ self.directions) for rows in parts])


def _slice_of(around: _Around, longest: Array) -> _Slice:
    """All of a small field. In a large one weights are too uneven, so it takes the short variables,
    as of a nonlinear predictor, and the longest tails with what is most correlated with them."""
    field, chosen = around.field, np.arange(around.field.size)
    if field.size > limit.LARGEST_WEIGHED_FIELD:
        ties = np.abs(around.columns(longest)) * np.sqrt(around.home.curvatures)
        short = np.bincount(field.owners)[field.owners] <= LONGEST_OUTER_VECTOR
        tied = np.argsort(-ties * ~short, axis=1)[:, :3]
        chosen = np.union1d(chosen[short][:SLICE_DIMENSIONS], np.r_[longest, tied.ravel()])
    columns = around.columns(chosen)
    sds = np.sqrt(np.diagonal(columns[:, chosen]))
    values, vectors = np.linalg.eigh(columns[:, chosen] / np.outer(sds, sds))
    kept = values > 1e-12
    return _Slice(around, (vectors[:, kept] / np.sqrt(values[kept])).T @ (columns / sds[:, None]))


def _in_arms(around: _Around, longest: Array) -> Array:
    """The share of each variance that is added by the mass outside the Gaussian's reach."""
    density, stream = _slice_of(around, longest), around.field.target.context.stream
    size, shares = len(density.directions), np.zeros(len(around.among))
    ends = 3 * np.vstack([density.directions, -density.directions])
    changes = np.ptp(around.scores(ends), axis=0)
    columns = np.argsort(-np.where(around.among, np.nan_to_num(changes), -1))[:SLICE_SCALARS]
    reach = scipy.stats.chi2.isf(2 * scipy.stats.norm.sf(limit.FIELD_REACH), size)
    wide = widened_copies(Frame(np.zeros(size), np.eye(size)))
    count = FIRST_POINTS // (1 if size == around.field.size else 4)
    sample = WideSample.drawn(density, wide, count, stream(120))
    for number in range(ROUNDS + 1):
        weights = np.where(sample.weights > limit.NEGLIGIBLE_WEIGHT, sample.weights, 0)
        far = squared_norm(sample.points) > reach
        scores = density.at(sample.points, lambda offsets: around.scores(offsets, columns))
        with np.errstate(all="ignore"):
            squares = np.where(np.isfinite(scores), np.minimum(scores**2, LARGEST_SQUARE), 0)
            usual = weights[~far] @ squares[~far] / weights[~far].sum()
        found = np.where(around.among[columns], weights[far] @ (squares[far] - usual), 0)
        if number == ROUNDS or not found.max() > limit.SLIGHT_TAIL:
            break
        terms = weights * far * squares[:, (suspect := found.argmax())]
        sides = [terms * (sign * scores[:, suspect] > 0) for sign in (1, -1)]
        emphases = [side for side in sides if side.sum() > 0]
        sample = sample.towards(density, emphases, count // 2, stream(121 + number))
    shares[columns] = found
    return shares
