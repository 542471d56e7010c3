"""Finds the scalars whose mean or sd does not exist, or rests on a tail that no sample reaches."""

import numpy as np

from bayesbench.core.density import Density
from bayesbench.core.posteriors import Posterior, most_rows
from bayesbench.integrate.modes import finite_starts
from bayesbench.numerics import Array, weighted
from bayesbench.numerics.pareto import pareto_k
from bayesbench.numerics.weighted import Sample
from bayesbench.verdict.thresholds import NO_VARIANCE, TRUSTED_PARETO_K

# Scalars whose terms are held at once.
AT_ONCE = 256
# The masses of three tails, each a fifth of the last, and enough rows for twenty in the third.
TAIL_MASSES, ROWS = np.array([0.03, 0.006, 0.0012]), 2**14
# The logs of the distances along a ray, and the coordinates that are followed.
FAR_LOGS, MOST_RAYS = np.array([12.0, 15.0, 18.0]), 200


def resting_on_far_points(density: Density, posterior: Posterior, columns: Array) -> list[int]:
    """Of these scalars, those whose variance has terms with a Pareto shape beyond the limit.

    More points would not help: the error of such a sum falls far more slowly than one over a root.
    """
    found: list[int] = []
    for start in range(0, len(columns), AT_ONCE):
        terms, centre, some = [], None, columns[start : start + AT_ONCE]
        for batch in posterior.rule(density):
            values = batch.values[:, some]
            # A mean that does not exist is no centre.
            centre = np.median(values, axis=0) if centre is None else centre
            with np.errstate(all="ignore"):
                terms.append(np.log(batch.weights)[:, None] + 2 * np.log(np.abs(values - centre)))
        shapes = np.array([pareto_k(each) for each in np.concatenate(terms).T])
        found += some[np.isfinite(shapes) & (shapes > TRUSTED_PARETO_K)].tolist()
    return found


def with_power_tails(density: Density, posterior: Posterior, columns: Array) -> Array:
    """Of these scalars, those whose quantiles keep growing as a power law's with no variance.

    Poor weights make these quantiles noisy, but unlike a sum's terms they do not make them grow.
    """
    count, columns = min(ROWS, most_rows(density)), columns[: 2 * AT_ONCE]
    values, weights = [], []
    for number in range(-(-ROWS // count) if len(columns) else 0):
        if rows := posterior.draws(density, count, density.context.stream(50 + number)):
            values.append(rows.values[:, columns])
            weights.append(rows.weights)
    if not values:
        return columns[:0]
    rows = Sample(np.concatenate(values), np.concatenate(weights) / len(weights))
    with np.errstate(all="ignore"):
        offsets = np.abs(rows.values - weighted.quantiles(rows, np.array([0.5])))
        sizes = weighted.quantiles(Sample(offsets, rows.weights), 1 - TAIL_MASSES)
        shapes = np.diff(np.log(sizes), axis=0) / np.log(5)
    enough = weighted.effective_size(rows.weights) > ROWS / 8
    return columns[(np.isfinite(shapes) & (shapes > NO_VARIANCE)).all(axis=0) & enough]


def diverging_along_rays(density: Density) -> Array:
    """The scalars whose square grows as fast as the density falls, far along some coordinate.

    That does not depend on where the ray starts, and shows that they have no variance.
    """
    lengths = [part.stop - part.start for part in density.coordinates.slices.values()]
    entries = np.argsort(np.repeat(lengths, lengths), stable=True)[:MOST_RAYS]
    # The initial point has exact zeros, which would hide a dependence.
    base = finite_starts(density, 4)[-1]
    logged = density.transformed[entries]
    distances = np.where(logged, FAR_LOGS[:, None], np.exp(FAR_LOGS[:, None]))
    diverging = np.zeros(density.layout.size, bool)
    for side in (-1, 1):
        points = np.tile(base, (*distances.shape, 1))
        points[:, np.arange(len(entries)), entries] += side * distances
        heights = density.log_density(points.reshape(-1, density.dim)).reshape(distances.shape)
        # For each unit of the log of the distance.
        heights = heights + np.where(logged, 0, FAR_LOGS[:, None])
        with np.errstate(all="ignore"):
            falls = np.diff(heights, axis=0)
            # Rounding error is not so regular. A density that does not fall is another fault.
            steady = (np.abs(falls[1] - falls[0]) < 0.01) & (falls[1] < -0.1) & (falls[1] > -100)
            for ray in np.flatnonzero(steady):
                rises = 2 * np.diff(np.log(np.abs(density.scalars(points[:, ray]))), axis=0)
                diverging |= (np.isfinite(rises) & (rises + falls[:, [ray]] > -0.01)).all(axis=0)
    return diverging
