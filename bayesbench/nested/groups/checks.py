"""Checks of independent groups at one outer point, which serve all the groups at once."""

import numpy as np

from bayesbench.core.errors import NotApplicable
from bayesbench.core.findings import Check, Finding
from bayesbench.integrate.modes import USUAL_STARTS
from bayesbench.nested.blocks import GroupSummits
from bayesbench.nested.groups.marginal import GroupMarginal
from bayesbench.numerics import Array, hermite
from bayesbench.numerics.weighted import Moments
from bayesbench.verdict import thresholds as limit
from bayesbench.verdict.comparison import promised, worst_of
from bayesbench.verdict.rays import log_variance_density, share_beyond

RIVAL_TOLERANCE = 1e-2
NO_INNER_MODE = Finding.failed(
    Check.INNER_MODE, "The search for the mode of the latent variables failed."
)


def group_modes(marginal: GroupMarginal, home: GroupSummits) -> Finding:
    """Climbs from a spread of starts, and from the mode's mirror images, should all meet."""
    if np.isinf(home.heights[0]):
        return NO_INNER_MODE
    if marginal.split.quadratic:
        return Finding(Check.INNER_MODE, 0)
    blocks, point, centre = marginal.groups, home.outer, home.centres
    starts = marginal.full.starts[1 : USUAL_STARTS - 2][:, marginal.split.blocks]
    starts = np.concatenate([starts, -centre, centre[..., ::-1]])
    others = blocks.summits(np.repeat(point, len(starts), axis=0), starts, RIVAL_TOLERANCE, -np.inf)
    others = others[np.isfinite(others.heights)]
    gaps = np.einsum("gji,ngj->ngi", home.factors[0], others.centres - centre)
    heights = blocks.values(point, np.concatenate([centre, others.centres])[None])[0, :, :-1]
    masses = heights + np.concatenate([home.log_volumes, others.log_volumes])
    rivals = (np.square(gaps).sum(axis=2) > limit.RIVAL_DISTANCE**2) & (
        masses[1:] > masses[0] - limit.RIVAL_DEPTH
    )
    return Finding(Check.INNER_MODE, rivals.any(axis=0).sum())


def group_tails(marginal: GroupMarginal, home: GroupSummits, moments: Moments) -> Finding:
    """Rays along every latent coordinate."""
    blocks, split, point, roots = marginal.groups, marginal.split, home.outer, home.roots[0]
    size, owners = roots.shape[-1], np.maximum(split.scalar_groups, 0)
    covariance = roots @ roots.swapaxes(1, 2)
    sd = np.sqrt(np.einsum("gii->gi", covariance))[..., None]
    rays = covariance / sd if size == 1 else np.hstack([covariance / sd, np.eye(size) * sd])
    rays = np.concatenate([rays, -rays], axis=1).swapaxes(0, 1)
    level = blocks.values(point, home.centres[None])[0]
    among = promised(marginal.full, moments) & (split.scalar_groups >= 0)

    def profile(offsets: Array) -> Array:
        latent = (home.centres + offsets)[None]
        with np.errstate(all="ignore"):
            heights = (blocks.values(point, latent)[0] - level)[:, owners]
            squares = np.square((blocks.scalars(point, latent)[0] - moments.mean) / moments.sd)
        return log_variance_density(heights, squares, among)

    reach = hermite.reach(marginal.precision.nodes)
    missed = share_beyond(profile, rays, reach, len(among))
    return worst_of(Check.INNER_TAILS, marginal.full, missed, among)


def require_independent(marginal: GroupMarginal, home: GroupSummits) -> None:
    """Confirms at the mode what was found at the start: moving some groups leaves the others be."""
    groups, size = marginal.split.blocks.shape
    moved = np.random.default_rng(marginal.context.stream(7)).random(groups) < 0.5
    offsets = np.stack([np.zeros((groups, size)), np.outer(moved, np.ones(size))])
    before, after = marginal.groups.values(home.outer, home.place(offsets))[0]
    still = np.append(~moved, True)
    if np.isfinite(after).all() and not np.allclose(after[still], before[still], 1e-9, 1e-9):
        raise NotApplicable("The groups seemed independent at the start, and are not at the mode.")
