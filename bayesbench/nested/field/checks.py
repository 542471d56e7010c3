"""Checks of a latent field at one outer point, and of the draws behind its moments."""

from collections.abc import Iterator

import numpy as np

from bayesbench.core.findings import Check, Finding
from bayesbench.integrate.modes import USUAL_STARTS
from bayesbench.nested.blocks import FieldSummits
from bayesbench.nested.field.draws import FieldPosterior
from bayesbench.nested.field.marginal import FieldMarginal
from bayesbench.nested.groups.checks import NO_INNER_MODE, RIVAL_TOLERANCE
from bayesbench.nested.marginal import FOR_DERIVATIVES, Precision
from bayesbench.nested.outer_search import climbed
from bayesbench.numerics import Array, product
from bayesbench.numerics.coupled_quantiles import TAIL_SCORE
from bayesbench.numerics.pareto import pareto_k
from bayesbench.numerics.weighted import Moments
from bayesbench.verdict import thresholds as limit
from bayesbench.verdict.comparison import largest, promised, worst_of
from bayesbench.verdict.quantiles import coupled_error
from bayesbench.verdict.rays import NOTHING, log_variance_density, share_beyond

# Doubles in one batch of rays.
BATCH_ELEMENTS = 2**20
NOISIEST_SCALARS = 16


def net_of_noise(sizes: Array, noise: Array) -> Array:
    """The largest of many noisy figures is a few standard errors, however good the answer.

    A figure beyond those is no chance, and the full allowance would hide most of it.
    """
    errors = max(limit.COUPLED_NOISE_ALLOWED, np.sqrt(2 * np.log(sizes.size)) - 0.5)
    allowed = np.where(sizes > errors * noise, limit.NOISE_OF_REAL_GAP * errors, errors)
    return sizes - np.minimum(allowed * noise, limit.MOST_COUPLED_NOISE)


def field_modes(marginal: FieldMarginal, home: FieldSummits) -> Finding:
    """Climbs from a spread of starts, and from the mode's mirror images, should all meet."""
    if np.isinf(home.heights[0]):
        return NO_INNER_MODE
    if marginal.split.quadratic:
        return Finding(Check.INNER_MODE, 0)
    field, centre = marginal.field, home.centres
    starts = field.part_of(marginal.full.starts[1 : USUAL_STARTS - 2])
    starts, followed = np.concatenate([starts, -centre, centre[:, ::-1]]), centre

    def is_new(centres: Array) -> bool:
        """In conditional sds, which are the shortest: a climb that only stopped early is nearer."""
        gaps = (np.square(centres - followed) * home.bends).max(axis=1)
        return bool((gaps > limit.RIVAL_DISTANCE**2).all())

    for rows in marginal.batches(len(starts)):
        outer = np.repeat(home.outer, len(starts[rows]), axis=0)
        others = field.summits(outer, starts[rows], RIVAL_TOLERANCE, -np.inf)
        for row in np.argsort(-others.log_integrals):
            if not (np.isfinite(others.log_integrals[row]) and is_new(others.centres[row])):
                continue
            rival = field.summits(home.outer, others.centres[[row]], RIVAL_TOLERANCE**4, -np.inf)
            if not is_new(rival.centres):
                continue
            least = home.log_integrals[0] - limit.RIVAL_DEPTH
            if max(others.log_integrals[row], rival.log_integrals[0]) > least:
                return Finding(Check.INNER_MODE, 1)
            if marginal.dim and len(followed) <= limit.FOLLOWED_RIVALS:
                followed = np.concatenate([followed, rival.centres])
                if _heavy_elsewhere(marginal, rival, least):
                    return Finding(Check.INNER_MODE, 1)
    return Finding(Check.INNER_MODE, 0)


def _heavy_elsewhere(marginal: FieldMarginal, rival: FieldSummits, least: float) -> bool:
    """A summit that is light here may be heavy at other outer points, as when labels swap."""
    branch = FieldMarginal(marginal.full, marginal.split, Precision(), lambda _: rival.centres)
    top = climbed(branch, rival.outer[0])
    if not top.values[0] > least:
        return False
    there = top.points if marginal.warp is None else marginal.warp.scores(top.points)
    [usual] = marginal.summits(there, FOR_DERIVATIVES).log_integrals
    return bool(abs(top.values[0] - usual) > limit.SAME_BRANCH)


def field_tails(marginal: FieldMarginal, probes: FieldSummits, moments: Moments) -> Finding:
    """The share of a variance that lies beyond the reach of the draws.

    The first of the `probes` is at the outer mode. A tail there may be far heavier where an sd is
    larger, so the longest are followed again at the others, which lie out along each outer axis.
    """
    among = promised(marginal.full, moments) & (marginal.split.scalar_groups >= 0)
    chosen = _suspects(marginal, probes[:1])
    central, depths = _missed(marginal, probes[:1], chosen, moments, among)
    missed, longest = central.copy(), chosen[np.argsort(-depths)[: limit.LONGEST_TAILS]]
    if central.max() > limit.SLIGHT_TAIL:
        for row in np.flatnonzero(np.isfinite(probes.heights))[1:]:
            there, _ = _missed(marginal, probes[row : row + 1], longest, moments, among)
            missed += limit.PROBE_MASS * np.maximum(there - central, 0)
    return worst_of(Check.INNER_TAILS, marginal.full, missed, among)


def _missed(
    marginal: FieldMarginal, home: FieldSummits, chosen: Array, moments: Moments, among: Array
) -> tuple[Array, Array]:
    """Each scalar's share, and for each chosen coordinate the height of its tails.

    Two rays follow a coordinate each way: alone, and with the others' conditional means.
    """
    field, full = marginal.field, marginal.full
    level = full.log_density(field.join(home.outer, home.centres))

    def profile(offsets: Array) -> Array:
        points = field.join(home.outer, home.centres + offsets)
        heights = full.log_density(points) - level
        logs = np.full((len(points), len(among)), NOTHING)
        if (alive := heights > NOTHING).any():
            with np.errstate(all="ignore"):
                squares = np.square((full.scalars(points[alive]) - moments.mean) / moments.sd)
            logs[alive] = log_variance_density(heights[alive, None], squares, among)
        return logs

    missed, size, depths = np.zeros(len(among)), home.centres.shape[1], []
    for part in product.batches(len(chosen), max(16, BATCH_ELEMENTS // size)):
        axes = (chosen[part, None] == np.arange(size)) * 1.0
        columns = field.dispersed(home, axes)[0]
        sds = np.sqrt((columns * axes).sum(axis=1, keepdims=True))
        rays = np.concatenate([columns / sds, -columns / sds, axes * sds, -axes * sds])
        heights = profile(limit.FIRST_LOOK * rays).max(axis=1)
        depths.append(heights.reshape(4, -1).max(axis=0))
        found = share_beyond(profile, rays[heights > limit.FADED], limit.FIELD_REACH, len(among))
        missed = np.maximum(missed, found)
    return missed, np.concatenate(depths)


def _suspects(marginal: FieldMarginal, home: FieldSummits) -> Array:
    """Every coordinate, or in a large field those whose curvature falls most away from the mode.

    A ray costs a pass over the whole field, while one pass shows the curvature of all of them.
    """
    field, size = marginal.field, home.centres.shape[1]
    if size <= limit.ALL_RAYS:
        return np.arange(size)
    noise = np.random.default_rng(marginal.context.stream(7)).choice([-1, 1], (2, size))
    moves = field.dispersed(home, noise * np.sqrt(home.bends))[0]
    moves = np.multiply.outer(limit.SCREENING_RADII, np.concatenate([moves, -moves]))
    bends = field.bends_at(home.outer, home.centres + moves.reshape(-1, size))
    falls = np.where(bends == 0, 1, bends / home.bends).min(axis=0)
    return np.argsort(falls, kind="stable")[: limit.SUSPECT_RAYS]


def anchor_quantiles(posterior: FieldPosterior) -> Finding:
    """The anchors' quantiles are moved to fit the known moments, which mends only a small miss."""
    full, known, drawn = posterior.marginal.full, posterior.estimate.moments, posterior.drawn
    with np.errstate(all="ignore"):
        gaps = np.abs(drawn.mean - known.mean) + TAIL_SCORE * np.abs(drawn.sd - known.sd)
        errors = limit.UNMENDED_SHARE * gaps / known.sd
    return worst_of(Check.QUANTILES, full, errors, _with_quantiles(posterior))


def drawn_quantiles(posterior: FieldPosterior) -> Finding:
    """The noise of the draws, for the scalars whose moments rest most on them."""
    full, found, (known, _, of_draws) = posterior.marginal.full, posterior.tally, posterior.estimate
    among, errors = _with_quantiles(posterior), np.zeros(len(of_draws))
    chosen = np.argsort(-np.where(among, np.nan_to_num(of_draws), 0))[:NOISIEST_SCALARS]
    draws = found.draws[chosen].reshape(len(chosen), -1)
    companions = found.companions[chosen] + found.means.T[chosen, :, None]
    with np.errstate(all="ignore"):
        errors[chosen] = coupled_error(draws, companions.reshape(draws.shape)) / known.sd[chosen]
    return worst_of(Check.QUANTILES, full, errors, among)


def _with_quantiles(posterior: FieldPosterior) -> Array:
    full = posterior.marginal.full
    return promised(full, posterior.estimate.moments) & ~posterior.is_outer & ~full.layout.is_whole


def field_scatter(posterior: FieldPosterior) -> Iterator[Finding]:
    full, (moments, errors, _) = posterior.marginal.full, posterior.estimate
    among = promised(full, moments) & ~posterior.is_outer
    multiple = limit.TRUSTED_ERROR / limit.TRUSTED_STANDARD_ERROR
    yield worst_of(
        Check.DRAWS, full, multiple * errors, among, f"which is {multiple:g} standard errors"
    )

    yield largest([anchor_quantiles(posterior), drawn_quantiles(posterior)])

    # The Pareto shape of the terms of the variance that rests most on one draw.
    found = posterior.tally
    count = found.draws[0].size
    with np.errstate(all="ignore"):
        farthest = np.maximum(found.draws.max(axis=2), -found.draws.min(axis=2)).astype(float)
        shares = (farthest**2 * found.weights).max(axis=1) / found.draws.shape[2] / moments.sd**2
        suspect = int(np.argmax(np.where(among, np.nan_to_num(shares), 0)))
        terms = 2 * np.log(np.abs(found.draws[suspect])) + np.log(found.weights)[:, None]
    telling = among[suspect] and shares[suspect] > max(
        2 * limit.TELLING_SHARE, limit.TELLING_SQUARE / count
    )
    shape = pareto_k(terms.astype(float).ravel()) if telling else -np.inf
    yield Finding(Check.FAR_POINTS, shape, full.labels[suspect])
