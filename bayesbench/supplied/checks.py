"""The verdict on supplied conditional results, which may simply be wrong."""

from collections.abc import Iterator
from dataclasses import replace
from typing import cast

import numpy as np
import scipy

from bayesbench.core.answer import Answer
from bayesbench.core.density import Density
from bayesbench.core.findings import Check, Finding
from bayesbench.core.posteriors import Quadrature
from bayesbench.numerics import Array, weighted
from bayesbench.numerics.weighted import Moments, Sample
from bayesbench.supplied.closed_forms import mix
from bayesbench.supplied.marginal import SuppliedMarginal
from bayesbench.supplied.posterior import MixedPosterior
from bayesbench.supplied.stretched import StretchedGrid
from bayesbench.verdict.comparison import largest, promised, shift, worst_of
from bayesbench.verdict.mass.surroundings import Surroundings
from bayesbench.verdict.thresholds import HEAVIEST_FACE, LARGEST_DENSITY_GAP, LIMITS
from bayesbench.verdict.trust import examined

# Nodes on each axis, by the number of auxiliary dimensions.
AUXILIARY_NODES = {0: 1, 1: 25, 2: 25, 3: 17}


def checked(answer: Answer, posterior: MixedPosterior) -> Answer:
    """`answer`, with the findings on the conditional results that it rests on."""
    rule, gaps = posterior.outer_rule, density_gaps(posterior)
    order = largest(_rougher(posterior))
    answer = answer.noting(
        *_differences(posterior, gaps),
        Finding(Check.EDGE, LIMITS[Check.EDGE] * rule.face_share / HEAVIEST_FACE, how="the rule"),
        order,
        density_gap=float(np.abs(gaps).max()),
        change_between_orders=order.size,
    )
    marginal, nodes = (
        cast(Density, SuppliedMarginal(posterior)),
        Quadrature(rule.points, rule.weights),
    )
    return examined(
        answer, Surroundings(marginal, rule.search, nodes, rule.reach, rule.search.others)
    )


def _differences(posterior: MixedPosterior, gaps: Array) -> Iterator[Finding]:
    for name in posterior.parts.differently_constrained():
        defect = (
            f"{name!r} has another transform in the supplied results, so its support may differ."
        )
        yield Finding.failed(Check.SUPPLIED, defect, name)
    finding = Finding(Check.SUPPLIED, float(np.abs(gaps).max()))
    if np.isnan(finding.size):
        defect = "The supplied results could not be compared with the model's density."
        finding = replace(finding, defect=defect)
    elif np.isfinite(finding.size) and np.ptp(gaps) < LARGEST_DENSITY_GAP:
        defect = (
            f"The supplied log density is the model's plus {gaps.mean():.4g}: "
            "a constant is missing, or a support differs."
        )
        finding = replace(finding, defect=defect)
    yield finding


def _rougher(posterior: MixedPosterior) -> Iterator[Finding]:
    """How far the moments move under each rougher way to compute them."""
    target, rule, known = posterior.parts.target, posterior.outer_rule, posterior.known
    fine = mix(rule.weights, posterior.given)
    for how, weights in rule.subsets().items():
        with np.errstate(invalid="ignore"):
            rough = mix(weights, posterior.given)
        yield shift(Check.ORDER, target, rough, fine, how)

    def moved(columns: Array, values: Array, weights: Array, how: str) -> Finding:
        rough = Moments(known.mean.copy(), known.sd.copy())
        rough.mean[columns], rough.sd[columns] = weighted.moments(
            [Sample(values, weights / weights.sum())]
        )
        return shift(Check.ORDER, target, rough, known, how)

    if posterior.fixed.any():
        dense = posterior.between_nodes
        yield moved(posterior.fixed, dense.values, dense.weights, "between the nodes")
    if (sampled := posterior.sampled).any():
        joint, half = posterior.joint, len(posterior.joint.weights) // 2
        yield moved(
            sampled, joint.values[:half, sampled], joint.weights[:half], "on half of the points"
        )
        # A variance that one point carries is that of a tail which the points do not reach.
        with np.errstate(all="ignore"):
            terms = joint.weights[:, None] * joint.squared_offsets(known.mean) / known.sd**2
        among = sampled & promised(target, known)
        shares = np.nan_to_num(terms).max(axis=0)
        yield worst_of(Check.ORDER, target, shares, among, "with its farthest point")


def density_gaps(posterior: MixedPosterior) -> Array:
    """The supplied log density less the model's, at draws from the supplied posterior."""
    parts, rule, natural = posterior.parts, posterior.outer_rule, posterior.natural
    axes = parts.outer.coordinates
    auxiliary = np.flatnonzero([axes.name_at(axis) not in parts.own for axis in range(axes.size)])
    if len(auxiliary) not in AUXILIARY_NODES:
        return np.array([np.nan])
    nodes = AUXILIARY_NODES[len(auxiliary)] ** len(auxiliary)
    count = int(np.clip(2**20 // (nodes * parts.row_size()), 4, 64 if len(auxiliary) else 256))
    # The root sends more of the points to the tails.
    outer_points = rule.points[weighted.resample(np.sqrt(rule.weights), count, posterior.seed)]
    cube = np.random.default_rng(posterior.seed).random((count, natural.dim))
    points = posterior.draw(outer_points, cube)

    def supplied(outer_rows: Array) -> Array:
        """(count, n, outer dim) -> (count, n), with the inner variables held at their draws."""
        density, forms = parts.given(outer_rows.reshape(-1, axes.size))
        for name, form in forms.items():
            values = points[:, natural.coordinates.slices[name]]
            density = density + form.log_density(values.repeat(outer_rows.shape[1], axis=0))
        return np.where(np.isnan(density), -np.inf, density).reshape(count, -1)

    with np.errstate(all="ignore"):
        if not len(auxiliary):
            return supplied(outer_points[:, None])[:, 0] - natural.log_density(points)

        # The auxiliary variables are integrated out at each draw, by a rule that is refitted to
        # its own weights: given the inner variables they may be far better known.
        reach = np.full((2, len(auxiliary)), 12.0)
        standard, log_weights = StretchedGrid.reaching(
            reach, AUXILIARY_NODES[len(auxiliary)]
        ).rule()
        centres = outer_points[:, auxiliary]
        covariances = np.tile(rule.frame.covariance[np.ix_(auxiliary, auxiliary)], (count, 1, 1))
        rows = outer_points[:, None].repeat(nodes, axis=1)
        totals = np.full(count, np.inf)
        for _ in range(8):
            scales = np.linalg.cholesky(covariances)
            rows[..., auxiliary] = placed = centres[:, None] + standard @ scales.swapaxes(1, 2)
            logs = supplied(rows) + log_weights + np.linalg.slogdet(scales)[1][:, None]
            totals, before = scipy.special.logsumexp(logs, axis=1), totals
            if (
                not np.isfinite(totals).all()
                or np.abs(totals - before).max() < LARGEST_DENSITY_GAP / 4
            ):
                break
            weights = scipy.special.softmax(logs, axis=1)
            centres = np.einsum("nm,nmi->ni", weights, placed)
            offsets = placed - centres[:, None]
            covariances = (
                np.einsum("nm,nmi,nmj->nij", weights, offsets, offsets) + covariances / 100
            )
        return totals - natural.log_density(points)
