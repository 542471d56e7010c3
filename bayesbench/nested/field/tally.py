"""Each scalar's moments and shape at some outer points, with its linear part taken exactly.

The selected inverse gives the variance of a scalar's first-order change, so draws are needed only
for what is not linear. They are summed as they come, and kept as far as memory allows.
"""

from dataclasses import dataclass

import numpy as np

from bayesbench.nested.field.expansion import Whitened
from bayesbench.nested.field.hamiltonian import Sampler, corrected, mirrored
from bayesbench.nested.field.marginal import FieldMarginal
from bayesbench.numerics import Array
from bayesbench.numerics.weighted import Sample

PAIRS = 8
# Numbers in each set of kept draws.
KEPT_ELEMENTS = 2**25


@dataclass(frozen=True)
class Tally:
    """A row for each anchor, with offsets from an origin, and a column for each scalar.

    `noise` is the variance that the draws leave in `squares`. `draws` and their linear `companions`
    are (scalars, anchors, kept).
    """

    points: Array
    weights: Array
    means: Array
    squares: Array
    noise: Array
    linear_variances: Array
    stand_in_means: Array
    stand_in_variances: Array
    draws: Array
    companions: Array


def tally(
    marginal: FieldMarginal,
    anchors: Sample,
    rounds: int,
    sampler: Sampler,
    origin: Array,
    seed: int,
) -> Tally:
    """Of `rounds` times 16 draws at each anchor."""
    field, count, scalars = marginal.field, len(anchors.weights), len(origin)
    rng = np.random.default_rng(seed)
    kept = int(np.clip(KEPT_ELEMENTS // (scalars * 2 * PAIRS * count), 1, rounds))
    table = np.zeros((6, count, scalars))
    draws = np.empty((2, scalars, count, kept * 2 * PAIRS), np.float32)
    weights = anchors.weights.copy()
    for rows in marginal.batches(count, 2 * PAIRS):
        summits = marginal.summits(anchors.values[rows])
        weights[rows] *= np.isfinite(summits.heights)
        expansion = field.expansion(summits)
        whitened = Whitened(field, summits).moved(expansion.shifts)
        means, squares, noise, linear_variances, *stand_ins = table[:, rows]
        linear_variances[:], stand_ins[0][:] = expansion.variances, summits.means - origin
        stand_ins[1][:], state = summits.variances, None
        for number in range(rounds):
            momenta = mirrored(rng.standard_normal((len(means), PAIRS, field.size)))
            values, moves = whitened.scalars(momenta)
            if sampler.burn_in:
                state = corrected(whitened, sampler, state, momenta, rng)
                values = whitened.scalars(state.standard)[0]
            elif not marginal.split.quadratic:
                values = whitened.scalars(whitened.skewed(momenta))[0]
            with np.errstate(all="ignore"):
                linear = field.linear(expansion.slopes, moves[:, ::2] - moves[:, 1::2]) / 2
                values -= origin
                middles = (values[:, ::2] + values[:, 1::2]) / 2
                pairs = middles**2 + np.square(values[:, ::2] - middles) - linear**2
                means += middles.mean(axis=1) / rounds
                squares += (pairs.mean(axis=1) + expansion.variances) / rounds
                noise += pairs.var(axis=1, ddof=1) / (PAIRS * rounds**2)
                if number < kept:
                    part = slice(number * 2 * PAIRS, (number + 1) * 2 * PAIRS)
                    draws[0, :, rows, part] = np.moveaxis(values, 2, 0)
                    draws[1, :, rows, part] = np.moveaxis(mirrored(linear), 2, 0)
    if not (found := weights > 0).all():
        weights, table, draws = weights[found], table[:, found], draws[:, :, found]
    return Tally(anchors.values[found], weights / weights.sum(), *table, *draws)
