"""How far the moments move between two ways to compute them."""

from collections.abc import Callable, Iterable, Sequence

import numpy as np

from bayesbench.core.density import Density
from bayesbench.core.errors import NotApplicable
from bayesbench.core.findings import Check, Finding
from bayesbench.core.posteriors import Posterior
from bayesbench.numerics import Array
from bayesbench.numerics.weighted import Moments
from bayesbench.verdict.thresholds import FEWEST_CHECKED_NODES, LIMITS, NEARLY_CERTAIN


def promised(density: Density, moments: Moments) -> Array:
    """The scalars that the checks look at: those that are covered, and are not constants."""
    certain = density.layout.is_whole & (moments.sd < NEARLY_CERTAIN)
    return density.covered & moments.varying & ~certain


def worst_of(
    check: Check,
    density: Density,
    sizes: Array,
    among: Array,
    how: str = "",
    confine: bool = False,
) -> Finding:
    """The finding for the largest of the scalars' `sizes`. NaN counts as infinite.

    With `confine`, the scalars that pass are unaffected by those that fail.
    """
    sizes = np.where(among, np.where(np.isnan(sizes), np.inf, sizes), 0)
    column, labels = sizes.argmax(), density.layout.labels
    failing = np.flatnonzero(sizes > LIMITS[check]) if confine else ()
    confined_to = tuple(labels[each] for each in failing)
    return Finding(check, float(sizes[column]), labels[column], how, confined_to=confined_to)


def largest(findings: Iterable[Finding]) -> Finding:
    return max(findings, key=lambda found: found.size)


def shift(check: Check, density: Density, rough: Moments, fine: Moments, how: str) -> Finding:
    """The largest change in a mean, in sds, or in an sd, as a share."""
    with np.errstate(all="ignore"):
        sizes = np.maximum(np.abs(rough.mean - fine.mean), np.abs(rough.sd - fine.sd)) / fine.sd
    return worst_of(check, density, sizes, promised(density, fine) | promised(density, rough), how)


def against_lower_orders(
    density: Density,
    fine: Moments,
    nodes: int,
    lower: Sequence[int],
    rule: Callable[[int], Posterior],
) -> Finding:
    """`lower` holds two orders, since one alone can agree by chance."""
    if nodes < FEWEST_CHECKED_NODES:
        defect = f"Fewer than {FEWEST_CHECKED_NODES} nodes leave no lower order to check against."
        return Finding.failed(Check.ORDER, defect)
    between = f"between {min(lower)} and {nodes} nodes"
    try:
        rough = [rule(order).moments(density) for order in lower]
    except NotApplicable:
        return Finding.failed(Check.ORDER, f"The rule finds no mass at an order {between}.")
    return largest(shift(Check.ORDER, density, moments, fine, between) for moments in rough)


def absent_moments(density: Density, moments: Moments, allow_empty: bool = False) -> Finding:
    """Moments that are infinite, or NaN unless a method may leave scalars empty."""
    both = np.array(moments)
    absent = (np.isinf(both) if allow_empty else ~np.isfinite(both)).any(axis=0)
    return worst_of(Check.NO_ESTIMATE, density, absent * 1.0, density.covered)
