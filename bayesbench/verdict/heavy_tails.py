"""Finds the scalars whose mean or sd does not exist, or rests on a tail that no sample reaches."""

import numpy as np

from bayesbench.core.density import Density
from bayesbench.core.posteriors import Posterior
from bayesbench.numerics import Array, weighted
from bayesbench.numerics.pareto import pareto_k
from bayesbench.numerics.weighted import Sample
from bayesbench.verdict.thresholds import NO_VARIANCE, TRUSTED_PARETO_K

# Scalars whose terms are held at once.
AT_ONCE = 256
# The masses of three tails, each a fifth of the last, and enough rows for twenty in the third.
TAIL_MASSES, ROWS = np.array([0.03, 0.006, 0.0012]), 2**14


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


def without_variance(rows: Sample) -> Array:
    """Which columns have quantiles that keep growing as those of a power law with no variance.

    Poor weights make these quantiles noisy, but unlike a sum's terms they do not make them grow.
    """
    [centre] = weighted.quantiles(rows, np.array([0.5]))
    with np.errstate(all="ignore"):
        sizes = weighted.quantiles(
            Sample(np.abs(rows.values - centre), rows.weights), 1 - TAIL_MASSES
        )
        shapes = np.diff(np.log(sizes), axis=0) / np.log(5)
    return (np.isfinite(shapes) & (shapes > NO_VARIANCE)).all(axis=0)
