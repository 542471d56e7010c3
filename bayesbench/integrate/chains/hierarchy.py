"""The layer of a map that undoes a hierarchy's funnels, whether it is written centred or not.

In centred coordinates, the precision of the effects given their log scales s is
Q + sum_k (exp(rate_k s_k) - 1) P_k. The matrices come from differences of gradients, so they hold
deep in a neck, where no draw has been. One basis makes them all diagonal, or nearly so.
"""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
import scipy

from bayesbench.core.layout import Layout
from bayesbench.numerics import Array

# A dense basis in more dimensions would cost more than most densities.
LARGEST_DIMENSION = 512
# For a bounded variable and an unbounded one: the most entries of a scale, and the least that an
# sd of it changes the precision by, in Frobenius norm. So many directions estimate that.
LONGEST_SCALES, LEAST_EFFECTS, PROBES = (8, 4), (0.01, 0.5), 4
MOST_SCALES, TINY = 8, 1e-100
# Effects are non-centred in a scale if they explain all but this share of its gradient.
UNEXPLAINED = 0.05
# In sds: the steps of the differences in the effects and in the scales.
SHORT, LONG = 1e-3, 0.25
# A precision goes as the -2nd power of an sd, and as the first of a precision.
RATES = 0.2, 5.0
# Smaller shares of a precision are rounding, or come from matrices that do not quite commute.
LEAST_SHARE = 1e-3
# The least singular value of directions that count as independent.
INDEPENDENT = 0.3
# A precision whose log has a smaller sd is too well known to reach its neck.
NECK = 0.4

type Gradients = Callable[[Array], Array]


class Hierarchy(NamedTuple):
    """x = exp(-s centring) (centre + basis (pull(s) / precision(s) + v / sqrt(precision(s)))).

    `reader` picks the scales out of a point, and the layer leaves them as they are.
    """

    reader: Array
    means: Array
    rates: Array
    shares: Array
    pulls: Array
    pull: Array
    basis: Array
    inverse_basis: Array
    centre: Array
    centring: Array
    log_determinant: Array

    @classmethod
    def none(cls, dim: int) -> "Hierarchy":
        each, rows, zeros = np.zeros(MOST_SCALES), np.zeros((MOST_SCALES, dim)), np.zeros(dim)
        basis = np.eye(dim * (dim <= LARGEST_DIMENSION))
        unit = zeros, basis, basis, zeros, rows, np.zeros(())
        return cls(rows.T.copy(), each, each, rows, rows, *unit)

    @property
    def is_used(self) -> Any:
        return self.reader.any()

    def _given(self, points: Any) -> tuple[Any, Any, Any, Any]:
        """Each scale's factor; and each coordinate's precision, mean and log centring."""
        xp, scales = points.__array_namespace__(), points @ self.reader - self.means
        factors = xp.exp(self.rates * scales)
        precision = 1 + (factors - 1) @ self.shares
        mean = (self.pull + (factors - 1) @ self.pulls) / precision
        return factors, precision, mean, scales @ self.centring

    def forward(self, v: Any) -> Any:
        xp, (_, precision, mean, logs) = v.__array_namespace__(), self._given(v)
        return (self.centre + (mean + v / xp.sqrt(precision)) @ self.basis.T) * xp.exp(-logs)

    def log_volume(self, points: Any) -> Any:
        xp, (_, precision, _, logs) = points.__array_namespace__(), self._given(points)
        return self.log_determinant - (xp.log(precision) / 2 + logs).sum(axis=-1)

    def inverse(self, x: Array) -> Array:
        _, precision, mean, logs = self._given(x)
        centred = x * np.exp(logs) - self.centre
        return (centred @ self.inverse_basis.T - mean) * np.sqrt(precision)

    def pull_back(self, v: Any, x: Any, gradients: Any) -> Any:
        """The gradient of the log density of v, from that of x."""
        xp, (factors, precision, mean, logs) = v.__array_namespace__(), self._given(v)
        slopes, root = gradients * xp.exp(-logs) @ self.basis, xp.sqrt(precision)
        narrowing = (slopes * (mean + v / root / 2) + 0.5) / precision
        by_factor = slopes / precision @ self.pulls.T - narrowing @ self.shares.T
        by_scale = by_factor * self.rates * factors - (x * gradients + 1) @ self.centring.T
        return slopes / root + by_scale @ self.reader.T


def hierarchies(
    points: Array, gradients: Array, layout: Layout, transformed: Array, gradients_at: Gradients
) -> Iterator[Hierarchy]:
    """With the bounded scales alone, and with the unbounded ones too, which may be intercepts."""
    if (dim := points.shape[1]) <= LARGEST_DIMENSION:
        scales = _scales(points, gradients, layout, transformed, gradients_at)
        for chosen in {len(each): each for each in (scales[transformed[scales]], scales)}.values():
            if 0 < len(chosen) < dim and (
                layer := _fitted(points, gradients, layout, chosen, gradients_at)
            ):
                yield layer


def _fitted(
    points: Array, gradients: Array, layout: Layout, scales: Array, gradients_at: Gradients
) -> Hierarchy | None:
    dim, spread = points.shape[1], points.std(axis=0)
    effects, count = np.setdiff1d(np.arange(dim), scales), len(scales)
    layer = Hierarchy(*(part.copy() for part in Hierarchy.none(dim)))
    layer.reader[scales, np.arange(count)] = 1
    layer.means[:count] = np.median(points[:, scales], axis=0)
    layer.centring[:count] = _centring(points, gradients, layout, scales)
    centred = layer.inverse(points)
    centre = centred.mean(axis=0)
    centre[scales] = layer.means[:count]
    units = _units(centred, layer.pull_back(centred, points, gradients))[effects]

    def quadratic(scale: int, shift: float, along: Array) -> tuple[Array, Array]:
        """The gradient in the effects, and their precision times each row of `along`."""
        at = np.tile(centre, (1 + len(along), 1))
        at[1:, effects] += SHORT * along * units
        at[:, scale] += shift
        x = layer.forward(at)
        slopes = layer.pull_back(at, x, gradients_at(x))[:, effects] * units
        return slopes[0], (slopes[0] - slopes[1:]) / SHORT

    every = np.eye(len(effects))
    pull, precision = quadratic(0, 0, every)
    steps = LONG * spread[scales]
    moved = [quadratic(scale, step, every) for scale, step in zip(scales, steps, strict=True)]
    if not (np.isfinite(precision).all() and all(np.isfinite(each).all() for _, each in moved)):
        return None
    whitening = _whitening(precision, centred[:, effects] / units)
    parts = []
    for k, (scale, step, (new_pull, new)) in enumerate(zip(scales, steps, moved, strict=True)):
        change = whitening @ ((new + new.T) - (precision + precision.T)) @ whitening / 2
        sizes, vectors = np.linalg.eigh(change)
        top = whitening @ vectors[:, np.abs(sizes).argmax()]
        ahead = top @ (new - precision) @ top
        behind = top @ (precision @ top - quadratic(scale, -step, top[None])[1][0])
        # An exponential's steps grow by its own factor.
        rate = np.log(ahead / behind) if ahead / behind > 0 else 0.0
        layer.rates[k] = rate / step * (RATES[0] < abs(rate / step) < RATES[1])
        gain = 1 / np.expm1(rate) if layer.rates[k] else 0.0
        shares = np.where(sizes * gain > LEAST_SHARE, sizes * gain, 0)
        parts.append((vectors * np.sqrt(shares), (new_pull - pull) @ whitening * gain))

    axes, shares = _axes([root for root, _ in parts], np.abs(layer.rates[:count]) * spread[scales])
    # The effects are typical of their prior, which bounds how hard it pulls.
    most = np.sqrt(shares * dim)
    layer.shares[:count, effects] = shares
    layer.pulls[:count, effects] = np.clip([each @ axes for _, each in parts], -most, most)
    layer.pull[effects], layer.centre[effects] = pull @ whitening @ axes, centre[effects]
    layer.basis[np.ix_(effects, effects)] = units[:, None] * whitening @ np.linalg.inv(axes.T)
    layer.inverse_basis[:] = (
        np.linalg.inv(layer.basis / (sizes := np.abs(layer.basis).max(axis=1))[:, None]) / sizes
    )
    layer.log_determinant[()] = np.linalg.slogdet(layer.basis)[1]
    return layer if layer.shares.any() or layer.centring.any() else None


def _axes(roots: list[Array], widths: Array) -> tuple[Array, Array]:
    """The whitened directions that the layer scales, and each scale's share of their precisions.

    A scale keeps its own directions to itself, though they be oblique to another's. Else it would
    shrink the wrong ones deep in its neck, and so make a funnel where the model has none. The
    scales that vary most choose first. The others, such as a noise, share in every direction.
    """
    size = len(roots[0])
    axes, owners, others = np.zeros((size, 0)), list[int](), list[int]()
    for k in np.argsort(-widths).tolist():
        lengths = np.linalg.norm(roots[k], axis=0)
        wider = np.hstack([axes, roots[k][:, lengths > 0] / lengths[lengths > 0]])
        fits = 0 < wider.shape[1] <= size and (widths[k] > NECK or not owners)
        if fits and scipy.linalg.svdvals(wider)[-1] > INDEPENDENT:
            axes, owners = wider, owners + [k] * np.count_nonzero(lengths)
        else:
            others.append(k)
    # Of the rest, the directions that a scale governs most fully are kept the most exactly.
    rest = scipy.linalg.qr(axes)[0][:, len(owners) :]
    governed = [rest.T @ roots[k] * np.linalg.norm(roots[k], axis=0) for k in others]
    if governed:
        rest = rest @ scipy.linalg.qr(np.hstack(governed), pivoting=True)[0]
    axes, owner = np.hstack([axes, rest]), np.r_[owners, np.full(rest.shape[1], -1)]
    shares = np.array([np.square(axes.T @ root).sum(axis=1) for root in roots])
    shares *= [(owner == k) | (k in others) for k in range(len(roots))]
    return axes, np.where(shares > LEAST_SHARE, shares, 0) / np.maximum(shares.sum(axis=0), 1)


def _scales(
    points: Array, gradients: Array, layout: Layout, transformed: Array, gradients_at: Gradients
) -> Array:
    """The entries of short variables that most change the curvature in the other coordinates."""
    lengths = [part.stop - part.start for part in layout.slices.values()]
    short = np.repeat(lengths, lengths) <= np.where(transformed, *LONGEST_SCALES)
    bounded, candidates = short & transformed, np.flatnonzero(short)
    centre = points.mean(axis=0)
    # An intercept changes the curvature too, but not once the effects have made up for it.
    free = points - centre
    free -= free[:, bounded] @ np.linalg.lstsq(free[:, bounded], free)[0]
    moves = (
        free[:, candidates].T @ free / (len(free) * free[:, candidates].std(axis=0)[:, None] + TINY)
    )
    moves = np.where(bounded[candidates, None], np.diag(points.std(axis=0))[candidates], moves)
    units = _units(points, gradients) * ~bounded
    signs = np.where(points[-PROBES:] > points[:PROBES], 1, -1)
    at = (
        centre
        + LONG * np.vstack([0 * centre, moves])[:, None]
        + SHORT * np.vstack([0 * centre, signs * units])
    )
    slopes = gradients_at(at.reshape(-1, len(centre))).reshape(at.shape) * units
    products = (slopes[:, 1:] - slopes[:, :1]) / SHORT
    effects = np.sqrt(np.square(products[1:] - products[0]).sum(axis=(1, 2)) / PROBES) / LONG
    effects = np.nan_to_num(effects) / np.where(bounded[candidates], *LEAST_EFFECTS)
    return np.sort(candidates[np.argsort(-effects)[: min(MOST_SCALES, (effects > 1).sum())]])


def _units(points: Array, gradients: Array) -> Array:
    """About each coordinate's conditional sd."""
    return np.minimum(points.std(axis=0), 1 / (np.median(np.abs(gradients), axis=0) + TINY)) + TINY


def _centring(points: Array, gradients: Array, layout: Layout, scales: Array) -> Array:
    """For each scale, the power of it that multiplies each effect.

    Where a likelihood sees only z exp(s), its slope in s is z times its slope in z. That is
    regressed for whole variables, and for the rows and columns of those that have few.
    """
    dim, members = points.shape[1], []
    for name in layout.slices:
        columns = layout.columns(name)
        members.append(np.isin(np.arange(dim), columns))
        for axis in range(columns.ndim if columns.ndim > 1 else 0):
            if columns.shape[axis] <= MOST_SCALES:
                members += [np.isin(np.arange(dim), line) for line in columns.swapaxes(0, axis)]
    groups = np.array(members).T * ~np.isin(np.arange(dim), scales)[:, None]
    groups = groups[:, groups.sum(axis=0) > 1]
    found = np.zeros((len(scales), dim))
    for powers, scale in zip(found, scales, strict=True):
        s = (points[:, [scale]] - points[:, scale].mean()) / points[:, scale].std()
        priors = [points * points @ groups, s, np.hypot(1, s - np.arange(-2, 3))]
        features = np.hstack([points * gradients @ groups, *priors, gradients[:, [scale]]])
        features -= features.mean(axis=0)
        sizes = features.std(axis=0) + 1e-300
        features /= sizes
        slopes = np.linalg.lstsq(features[:, :-1], features[:, -1], rcond=1e-6)[0]
        if np.var(features[:, -1] - features[:, :-1] @ slopes) < UNEXPLAINED:
            powers[:] = groups @ (slopes * sizes[-1] / sizes[:-1])[: groups.shape[1]]
    return found


def _whitening(precision: Array, draws: Array) -> Array:
    """No direction is taken to be much wider than the draws, as the density may not be concave."""
    sizes, vectors = np.linalg.eigh((precision + precision.T) / 2)
    sizes = np.maximum(np.abs(sizes), 0.1 / (draws @ vectors).var(axis=0))
    return vectors / np.sqrt(sizes) @ vectors.T
