"""Looks for variance in a curved arm of a field, which rays leave and chains seldom enter."""

from dataclasses import dataclass

import numpy as np
import scipy

from bayesbench.core.findings import Check, Finding
from bayesbench.integrate.importance.defensive import Probe, widened_copies
from bayesbench.nested.blocks import FieldSummits
from bayesbench.nested.field.expansion import Whitened
from bayesbench.nested.field.marginal import FieldMarginal
from bayesbench.numerics import Array
from bayesbench.numerics.elliptical import Frame, squared_norm
from bayesbench.numerics.weighted import Moments
from bayesbench.verdict import thresholds as limit
from bayesbench.verdict.comparison import promised, worst_of
from bayesbench.verdict.cross_scores import LARGEST_SQUARE

FIRST_POINTS, LATER_POINTS, ROUNDS = 1024, 512, 3


@dataclass(frozen=True)
class _Conditional:
    """The field's density at one outer point, where its Gaussian is standard."""

    field: Whitened

    def log_density(self, points: Array) -> Array:
        heights = self.field.remainder(points[None])[0][0] - squared_norm(points) / 2
        return np.where(np.isfinite(heights), heights, -np.inf)


def field_arms(marginal: FieldMarginal, home: FieldSummits, moments: Moments) -> Finding:
    """The share of a variance that is added by the mass outside the Gaussian's reach."""
    full, size, stream = marginal.full, marginal.field.size, marginal.context.stream
    among = promised(full, moments) & (marginal.split.scalar_groups >= 0)
    density = _Conditional(Whitened(marginal.field, home).shifted())
    reach = scipy.stats.chi2.isf(2 * scipy.stats.norm.sf(limit.FIELD_REACH), size)
    wide = widened_copies(Frame(np.zeros(size), np.eye(size)))
    probe = Probe.drawn(density, wide, FIRST_POINTS, stream(120))
    for number in range(ROUNDS + 1):
        weights = probe.weights
        weights = np.where(weights > limit.NEGLIGIBLE_WEIGHT, weights, 0)
        far = squared_norm(probe.points) > reach
        with np.errstate(all="ignore"):
            scores = (density.field.scalars(probe.points[None])[0][0] - moments.mean) / moments.sd
            squares = np.where(np.isfinite(scores), np.minimum(scores**2, LARGEST_SQUARE), 0)
            usual = weights[~far] @ squares[~far] / weights[~far].sum()
        shares = np.where(among, weights[far] @ (squares[far] - usual), 0)
        if number == ROUNDS or not shares.max() > limit.SLIGHT_TAIL:
            break
        suspect = shares.argmax()
        terms = weights * far * squares[:, suspect]
        sides = [terms * (sign * scores[:, suspect] > 0) for sign in (1, -1)]
        emphases = [side for side in sides if side.sum() > 0]
        probe = probe.towards(density, emphases, LATER_POINTS, stream(121 + number))
    return worst_of(Check.INNER_TAILS, full, shares, among)
