"""Looks for variance beyond the rules of independent groups, in all the groups at once."""

from collections.abc import Callable, Iterator

import numpy as np

from bayesbench.core.findings import Check, Finding
from bayesbench.integrate.importance.defensive import widened_copies
from bayesbench.nested.groups import rules
from bayesbench.nested.inner import BATCH_ELEMENTS, Inner, Modes
from bayesbench.numerics import Array, product
from bayesbench.numerics.elliptical import Frame
from bayesbench.numerics.weighted import Moments
from bayesbench.verdict.comparison import promised, worst_of
from bayesbench.verdict.mass.rays import log_variance_density, share_beyond
from bayesbench.verdict.thresholds import FIELD_REACH

WIDE_POINTS = 2048

type AtPoints = Callable[[Array, Array], Array]


def group_tails(
    groups: Inner, values: AtPoints, scalars: AtPoints, home: Modes, moments: Moments, reach: float
) -> Iterator[Finding]:
    """Along rays, and then in any curved arm. The rule reaches `reach` sds along each axis."""
    target, [roots], scalar_groups = groups.target, rules.roots_of(home), groups.split.scalar_groups
    size, owners = roots.shape[-1], np.maximum(scalar_groups, 0)
    centres = home.centres.reshape(1, 1, -1, size)
    level, among = values(home.outer, centres)[0], promised(target, moments) & (scalar_groups >= 0)

    def heights_and_squares(latent: Array) -> tuple[Array, Array]:
        with np.errstate(all="ignore"):
            squares = np.square((scalars(home.outer, latent)[0] - moments.mean) / moments.sd)
            return (values(home.outer, latent)[0] - level)[:, owners], squares

    def profile(offsets: Array) -> Array:
        return log_variance_density(*heights_and_squares(centres + offsets), among)

    covariance = roots @ roots.swapaxes(1, 2)
    sd = np.sqrt(np.einsum("gii->gi", covariance))[..., None]
    rays = covariance / sd if size == 1 else np.hstack([covariance / sd, np.eye(size) * sd])
    rays = np.concatenate([rays, -rays], axis=1).swapaxes(0, 1)
    yield worst_of(Check.INNER_TAILS, target, share_beyond(profile, rays, reach, len(among)), among)
    if size == 1 or groups.split.quadratic:
        return

    wide = widened_copies(Frame(np.zeros(size), np.eye(size)))
    points, log_proposal = wide.draw(WIDE_POINTS, target.context.stream(120))
    far = np.abs(points).max(axis=1) > max(reach, FIELD_REACH)
    points, log_proposal, shares = points[far], log_proposal[far], np.zeros(len(among))
    # The weights are over the mass of the Gaussian.
    log_proposal = log_proposal + np.log(WIDE_POINTS) + size / 2 * np.log(2 * np.pi)
    for rows in product.batches(len(points), max(1, BATCH_ELEMENTS // len(among))):
        heights, squares = heights_and_squares(rules.place(home, points[rows, None]))
        logs = log_variance_density(heights - log_proposal[rows, None], squares, among)
        shares += np.exp(np.minimum(logs, 0)).sum(axis=0)
    yield worst_of(Check.INNER_TAILS, target, shares, among)
