"""Fits a map to draws and their gradients, one layer after another.

Each layer lowers the Fisher divergence from a standard normal, E |z + grad log p(z)|^2, as in
nutpie (Seyboldt, Carlson and Carpenter). For a Gaussian that has no sampling noise, and does not
need the chains to have converged.
"""

from typing import NamedTuple

import numpy as np

from bayesbench.core.layout import Layout
from bayesbench.integrate.chains.hierarchy import Gradients, Hierarchy, hierarchies
from bayesbench.integrate.chains.transport import (
    KNEE,
    MOST_DIRECTIONS,
    MOST_SCALE_VARIABLES,
    Curving,
    Linear,
    Scaling,
    Skew,
    Transport,
    curves,
)
from bayesbench.numerics import Array

# Beyond this dimension, correlations are sought among the principal components alone.
LARGEST_DENSE = 3 * MOST_DIRECTIONS
SKEWS = (0.25, 0.5, 0.7, 0.85)
# A layer is kept only where it lowers the divergence to this share, as noise would not.
WORTH_IT = 0.95
# With this share of the divergence left, a hierarchy has no rival.
DECISIVE = 0.2
# Successive draws are alike, so this many count as one; and the t statistic of a real effect.
DRAWS_EACH, SIGNIFICANT = 2.0, 3.5
# The change in `_imbalance` for a unit change in a normal variable's log scale.
RESPONSE = 0.65
# A scale variable is transformed, or is one of so few entries. There are at most so many.
LONGEST_UNBOUNDED_SCALE, MOST_CANDIDATES = 4, 256


class Fitted(NamedTuple):
    """`spread` is each coordinate's sd in z: one for a Gaussian, and more where the map is poor.

    `divergence` is the mean square of the force that the map leaves to the integrator.
    """

    transport: Transport
    spread: Array
    divergence: float


class _Start(NamedTuple):
    """The draws and their gradients inside a hierarchy, and the linear layer that suits them."""

    hierarchy: Hierarchy
    points: Array
    gradients: Array
    linear: Linear
    divergence: float


def fit_transport(
    points: Array,
    gradients: Array,
    layout: Layout,
    transformed: Array,
    gradients_at: Gradients,
    hierarchical: bool | None = None,
) -> Fitted:
    """With a hierarchy or without one, whichever fits better, unless that is known."""
    none = Hierarchy.none(points.shape[1])
    best = plain = _Start(none, points, gradients, *_fit_linear(points, gradients))
    layers = hierarchies(points, gradients, layout, transformed, gradients_at)
    with np.errstate(all="ignore"):
        for layer in () if hierarchical is False else layers:
            v = layer.inverse(points)
            pulled = v, layer.pull_back(v, points, gradients)
            if np.isfinite(np.square(pulled).sum()):
                best = min(best, _Start(layer, *pulled, *_fit_linear(*pulled)), key=_divergence)
    # A hierarchy's basis mixes the coordinates, which the other layers treat one by one.
    is_close = DECISIVE * plain.divergence < best.divergence < plain.divergence
    starts = [best, plain] if is_close and not hierarchical else [best]
    return min((_finished(start, layout, transformed) for start in starts), key=_divergence)


def _divergence(fitted: Fitted | _Start) -> float:
    return fitted.divergence


def _finished(start: _Start, layout: Layout, transformed: Array) -> Fitted:
    hierarchy, points, gradients, linear, divergence = start
    scaling, u, slopes = Scaling.none(points.shape[1]), points, gradients
    for other in _scalings(points, gradients, layout, transformed):
        pulled = other.inverse(points), other.pull_back(points, gradients)
        if np.isfinite(pulled).all() and (found := _fit_linear(*pulled))[1] < WORTH_IT * divergence:
            scaling, (linear, divergence), (u, slopes) = other, found, pulled
    curving = Curving.none(points.shape[1])
    if bent := _curving(u, linear):
        v = bent.inverse(u)
        pulled = v, bent.pull_back(v, slopes)
        if (found := _fit_linear(*pulled))[1] < WORTH_IT * divergence:
            curving, (linear, divergence), (u, slopes) = bent, found, pulled
    w = linear.inverse(u)
    spread = np.maximum(w.std(axis=0), 1e-3)
    slopes = linear.pull_back(slopes) * spread
    skew, offset, width = _fit_skew(w / spread, slopes)
    linear = linear._replace(offset=offset * spread, spread=width * spread)
    z = skew.inverse((w / spread - offset) / width)
    divergence = float((z + skew.pull_back(z, slopes * width)).var(axis=0).sum())
    return Fitted(Transport(skew, linear, curving, scaling, hierarchy), z.std(axis=0), divergence)


def fit_linear(points: Array, gradients: Array) -> Transport:
    """It is safe far from the draws, where the other layers are not."""
    linear = _fit_linear(points, gradients)[0]
    return Transport.diagonal(linear.centre, linear.scale)._replace(linear=linear)


def balanced_scale(points: Array, gradients: Array) -> Array:
    """The unit in which each coordinate and its gradient have one variance. NaN if it is still."""
    with np.errstate(all="ignore"):
        scale = np.sqrt(points.std(axis=0) / gradients.std(axis=0))
    return np.where((scale > 1e-100) & (scale < 1e100), scale, np.nan)


def _fit_linear(points: Array, gradients: Array) -> tuple[Linear, float]:
    """The metric M with M Cov(g) M = Cov(x), and the divergence that is left."""
    (count, dim), centre = points.shape, points.mean(axis=0)
    # A coordinate whose gradient never varies, as under a uniform density, goes by its draws.
    scale = balanced_scale(points, gradients)
    scale = np.where(np.isnan(scale), np.maximum(points.std(axis=0), 1e-100), scale)
    x, g = (points - centre) / scale, (gradients - gradients.mean(axis=0)) * scale
    basis = _principal_span(x, g) if dim > LARGEST_DENSE else None
    parts = (x, g) if basis is None else (x @ basis, g @ basis)
    # Few draws show spurious directions, so it leans on the diagonal until there are many.
    ratio = parts[0].shape[1] / count
    ridge = max(min(ratio, ratio**4), 1e-12) * np.eye(parts[0].shape[1])
    of_x, of_g = (part.T @ part / count + ridge for part in parts)
    sizes, vectors = np.linalg.eigh(of_g)
    root = vectors * np.sqrt(np.maximum(sizes, ridge[0, 0]))
    sizes, vectors = np.linalg.eigh(root.T @ of_x @ root)
    factor = root / np.square(root).sum(axis=0) @ vectors * np.maximum(sizes, 1e-24) ** 0.25
    sizes, vectors = np.linalg.eigh(factor @ factor.T)
    stretches = np.sqrt(np.maximum(sizes, 1e-15 * sizes[-1]))
    kept = np.argsort(-np.abs(np.log(stretches)))[:MOST_DIRECTIONS]
    directions = vectors[:, kept] if basis is None else basis @ vectors[:, kept]
    linear = Linear(np.zeros(dim), np.ones(dim), directions, stretches[kept], centre, scale)
    along = [((of - ridge) @ vectors * vectors).sum(axis=0)[kept] for of in (of_x, of_g)]
    gain = along[0] @ (1 - linear.stretches**-2) + along[1] @ (1 - linear.stretches**2)
    return linear, max(float(np.vdot(both := x + g, both) / count - gain), 0.0)


def _principal_span(x: Array, g: Array) -> Array:
    """Of the widest directions and the stiffest, by power iteration from the first rows."""
    spans = []
    for rows in (x, g):
        span = rows[:: max(1, len(rows) // MOST_DIRECTIONS)][:MOST_DIRECTIONS].T
        span = np.pad(span, ((0, 0), (0, MOST_DIRECTIONS - span.shape[1])))
        for _ in range(2):
            span = np.linalg.qr(rows.T @ (rows @ span))[0]
        spans.append(span)
    return np.linalg.qr(np.hstack(spans))[0]


def _fit_skew(w: Array, gradients: Array) -> tuple[Skew, Array, Array]:
    """For standardised w: the best skew of each coordinate, and the offset and width after it."""
    normal, weights = np.polynomial.hermite_e.hermegauss(16)
    weights = weights / weights.sum()
    zeros, ones = np.zeros(w.shape[1]), np.ones(w.shape[1])
    best = np.array([zeros, np.nan_to_num(balanced_scale(w, gradients), nan=1), zeros, zeros, ones])
    # The variance of a coordinate times that of its gradient is one for a normal, and else more.
    least = gradients.var(axis=0)
    least = least * (1 - SIGNIFICANT / np.sqrt(len(w) * DRAWS_EACH) / 2)
    lean = np.sign((w * w * w).mean(axis=0))
    for size in SKEWS:
        image = normal + size * np.sqrt(normal**2 + KNEE**2)
        width = (weights @ image**2 - (weights @ image) ** 2) ** -0.5
        skew, offset = Skew(zeros, ones, size * lean), -lean * width * (weights @ image)
        y = skew.inverse((w - offset) / width)
        slopes = skew.pull_back(y, gradients * width)
        divergence = y.var(axis=0) * slopes.var(axis=0)
        better = divergence < least
        least = np.where(better, divergence, least)
        found = [y.mean(axis=0), balanced_scale(y, slopes), skew.skew, offset, width * ones]
        best = np.where(better & np.isfinite(found[1]), found, best)
    return Skew(*best[:3]), best[3], best[4]


def _curving(points: Array, linear: Linear) -> Curving | None:
    """Regresses all coordinates on each curve alike, so that its noise lies along their ridges."""
    v, dim = points - points.mean(axis=0), points.shape[1]
    w = linear.inverse(points)
    w = (w - w.mean(axis=0)) / (spread := np.maximum(w.std(axis=0), 1e-3))
    noise = 2 * dim * DRAWS_EACH
    least = noise * (1 + SIGNIFICANT / np.sqrt(dim))

    def bases(columns: Array) -> tuple[Array, Array]:
        """For each: what its curves have that no line does, as the two factors of its QR."""
        scores = v[:, columns].T[..., None] / (v[:, columns].std(axis=0)[:, None, None] + 1e-100)
        basis, triangle = np.linalg.qr(np.concatenate([scores**0, scores, curves(scores)], axis=2))
        return basis[..., 2:], triangle[:, 2:, 2:]

    # Curved ridges are found among the coordinates that are themselves furthest from normal.
    candidates = np.argsort(-np.abs((w * w * w).mean(axis=0)))[: MOST_CANDIDATES // 4]
    gains = np.square(bases(candidates)[0].swapaxes(1, 2) @ w).sum(axis=(1, 2))
    curving, chosen = Curving.none(dim), list[int]()
    for column in candidates[np.argsort(-gains)][: np.count_nonzero(gains > least)]:
        [basis], [triangle] = bases(np.array([column]))
        if (gain := np.square(basis.T @ w).sum()) < least or len(chosen) == len(curving.means):
            continue
        place, sd = len(chosen), v[:, column].std()
        chosen.append(column)
        slopes = np.linalg.lstsq(triangle, (1 - noise / gain) * basis.T @ v, rcond=1e-4)[0]
        slopes[:, chosen] = 0
        features = curves(v[:, [column]] / sd)
        curving.reader[column, place], curving.means[place] = 1 / sd, points[:, column].mean() / sd
        curving.slopes[place :: len(curving.means)] = slopes
        curving.level[:] += features.mean(axis=0) @ slopes
        features -= features.mean(axis=0)
        v -= features @ slopes
        w -= features @ ((linear.inverse(linear.centre + slopes)) / spread)
    return curving if chosen else None


def _imbalance(x: Array, g: Array) -> Array:
    """Bounded, and positive where a coordinate is wide and its gradient is small."""
    x, g = (np.square(rows) / np.maximum(np.square(rows).mean(axis=0), 1e-300) for rows in (x, g))
    imbalance = (x - g) / (2 + x + g)
    return imbalance - imbalance.mean(axis=0)


def _scalings(points: Array, gradients: Array, layout: Layout, transformed: Array) -> list[Scaling]:
    """Coordinates may spread about their means, or about an origin, as non-centred ones do."""
    count, dim = points.shape
    lengths = np.array([part.stop - part.start for part in layout.slices.values()])
    variables = np.repeat(np.arange(len(lengths)), lengths)
    mean, sd = points.mean(axis=0), np.maximum(points.std(axis=0), 1e-100)
    x, g = (points - mean) / sd, gradients - gradients.mean(axis=0)
    candidates = np.flatnonzero(transformed | (lengths[variables] <= LONGEST_UNBOUNDED_SCALE))
    candidates = candidates[np.argsort(lengths[variables[candidates]], stable=True)]
    if not (
        chosen := _scale_variables(x, _imbalance(x, g), candidates[:MOST_CANDIDATES], variables)
    ):
        return []
    empty, used = Scaling.none(dim), np.arange(len(chosen))
    reader, means = empty.reader.copy(), empty.means.copy()
    reader[chosen, used], means[used] = 1 / sd[chosen], (mean / sd)[chosen]
    used = np.r_[used, len(means) + used]
    features = empty._replace(reader=reader, means=means).features(points)[:, used]
    basis, triangle = np.linalg.qr(features - features.mean(axis=0))
    straight = basis[:, : len(chosen)]
    x, g = (rows - straight @ (straight.T @ rows) for rows in (x, g))
    effects = np.zeros((len(used), dim))
    for _ in range(3):
        scales = np.exp(basis @ effects)
        steps = _imbalance(x / scales, g * scales) / RESPONSE
        noise = DRAWS_EACH * steps.var(axis=0) + 1e-12
        effects = _shrunk(effects + basis.T @ steps, noise, variables)
        effects[:, chosen] = 0
    slopes = empty.slopes.copy()
    slopes[used] = np.linalg.lstsq(triangle, effects, rcond=1e-3)[0]
    eta = (features - features.mean(axis=0)) @ slopes[used]
    scaling = Scaling(reader, means, slopes, features.mean(axis=0) @ slopes[used], mean)
    follows = (eta * (points - mean)).sum(axis=0) / (np.square(eta).sum(axis=0) + 1e-3 * count)
    return [scaling, scaling._replace(origin=mean - follows)]


def _scale_variables(x: Array, imbalance: Array, candidates: Array, variables: Array) -> list[int]:
    """One after another, those that best explain the spread of the other coordinates."""
    chosen: list[int] = []
    noise = DRAWS_EACH * imbalance.var(axis=0) + 1e-12
    scores, members = x[:, candidates], _members(variables)
    while len(chosen) < min(MOST_SCALE_VARIABLES, len(candidates)):
        units = scores / np.sqrt(np.square(scores).sum(axis=0) + 1e-3 * len(x))
        effects = units.T @ imbalance
        effects[np.arange(len(candidates)), candidates] = effects[:, chosen] = 0
        pooled = np.square(effects @ members) / (noise @ members)
        alone = np.maximum(np.square(effects) / noise - SIGNIFICANT**2, 0) @ members
        gains = np.maximum(alone, pooled - SIGNIFICANT**2).sum(axis=1)
        if not gains[best := int(np.argmax(gains))] > SIGNIFICANT**2:
            break
        chosen.append(int(candidates[best]))
        scores = scores - np.outer(units[:, best], units[:, best] @ scores)
        scores[:, best] = 0
    return chosen


def _members(variables: Array) -> Array:
    return (variables[:, None] == np.arange(variables[-1] + 1)) * 1.0


def _shrunk(effects: Array, noise: Array, variables: Array) -> Array:
    """Entries of one variable tend to share an effect, which each alone is too noisy to show."""
    members = _members(variables)
    sizes = members.sum(axis=0)
    shared, shared_noise = effects @ members / sizes, noise @ members / sizes**2
    shared = np.where(np.square(shared) > SIGNIFICANT**2 * shared_noise, shared, 0)[:, variables]
    squares = np.square(effects - shared) / noise
    excess = np.maximum(squares @ members / sizes, 1e-12)
    real = np.clip(1 - (1 + SIGNIFICANT * np.sqrt(2 / sizes)) / excess, 0, 1)[:, variables]
    return shared + np.where(squares > SIGNIFICANT**2, 1, real) * (effects - shared)
