"""The verdict on supplied conditional results, which may simply be wrong."""

import numpy as np
import scipy

from bayesbench.latent.mixed_posterior import MixedPosterior
from bayesbench.numerics import Array, weighted
from bayesbench.numerics.stretched import StretchedGrid
from bayesbench.verdict import checks

# An error of 0.1 sd in a conditional mean shows as a gap of about 0.1 in the log density.
LARGEST_GAP = 0.01
# Nodes on each axis, by the number of auxiliary dimensions.
AUXILIARY_NODES = {0: 1, 1: 25, 2: 25, 3: 17}


def verdict(posterior: MixedPosterior) -> tuple[list[str], dict[str, float]]:
    """Doubts and diagnostics."""
    changes = posterior.changes()
    how = max(changes, key=lambda how: changes[how].size)
    gaps = density_gaps(posterior)
    gap = float(np.abs(gaps).max())
    doubts = [
        f"{name!r} has another transform in the supplied results, so its support may differ."
        for name in posterior.parts.differently_constrained()
    ]
    if np.isnan(gap):
        doubts.append("The supplied results could not be compared with the model's density.")
    elif gap > LARGEST_GAP and np.isfinite(gap) and np.ptp(gaps) < LARGEST_GAP:
        doubts.append(
            f"The supplied log density is the model's plus {gaps.mean():.4g}: "
            "a constant is missing, or a support differs."
        )
    elif gap > LARGEST_GAP:
        doubts.append(
            f"The supplied results are not this model's: the log densities differ by {gap:.2g}."
        )
    doubts += posterior.outer_rule.doubts + checks.unsettled(changes[how], how)
    return doubts, {"density_gap": gap, "change_between_orders": changes[how].size}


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
    outer_points = rule.points[weighted.resample(np.sqrt(rule.weights), count)]
    points = posterior.draw(outer_points, np.random.default_rng(0).random((count, natural.dim)))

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
            if not np.isfinite(totals).all() or np.abs(totals - before).max() < LARGEST_GAP / 4:
                break
            weights = scipy.special.softmax(logs, axis=1)
            centres = np.einsum("nm,nmi->ni", weights, placed)
            offsets = placed - centres[:, None]
            covariances = (
                np.einsum("nm,nmi,nmj->nij", weights, offsets, offsets) + covariances / 100
            )
        return totals - natural.log_density(points)
