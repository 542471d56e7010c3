"""Any quantile of a posterior. Far ones need more points than a fit keeps."""

from collections.abc import Iterable
from numbers import Real
from typing import Any

import numpy as np

from bayesbench.core.errors import BayesBenchError, warn
from bayesbench.fit.draws import Stream
from bayesbench.numerics import Array, weighted

# A fit's own points serve between these.
INNER = np.array([0.05, 0.95])
# Rows beyond a quantile. A normal's 99.5% point then has a standard error of 0.01 and 0.08 sd.
WANTED_BEYOND, FEWEST_BEYOND = 1024, 20
# With fewer, the farthest draw would stand for any quantile, however far out.
LEAST_BEYOND = 2
FEWEST_ROWS = 2**13


def read_probabilities(given: Any) -> Array:
    listed = list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    if not all(isinstance(value, Real) and 0 < float(value) < 1 for value in listed):
        raise BayesBenchError(
            f"quantiles= takes probabilities strictly between 0 and 1, and got {given!r}."
        )
    return np.array(listed, float)


def column_name(probability: float) -> str:
    """q05, q50, q2.5, q99.5."""
    return f"q{100 * probability:02.10g}"


def quantiles_of(stream: Stream, columns: Array, probabilities: Array) -> Array:
    """One row for each probability."""
    posterior, target = stream.posterior, stream.target
    asked = np.concatenate([probabilities, INNER])
    found = posterior.quantiles_at(target, columns, asked)
    result, (low, high) = found[:-2], found[-2:]
    far = (probabilities < INNER[0]) | (probabilities > INNER[1])
    rough = ~posterior.exact_tails(target)[columns] & ~np.isnan(low)
    if far.any() and rough.any():
        drawn = _from_draws(stream, columns[rough], probabilities[far])
        # They come from other points than the inner quantiles, and must not cross those.
        result[np.ix_(far, rough)] = np.where(
            probabilities[far, None] < 0.5,
            np.minimum(drawn, low[rough]),
            np.maximum(drawn, high[rough]),
        )
    return result


def _from_draws(stream: Stream, columns: Array, probabilities: Array) -> Array:
    masses, upper = np.minimum(probabilities, 1 - probabilities), probabilities > 0.5
    if stream.posterior.renews:
        count = min(WANTED_BEYOND / masses.min(), max(stream.quick_rows, FEWEST_ROWS))
        batches: Any = stream.batches(int(count))
    else:
        batches = [(stream.batch(1, 0), 1.0)]
        count = weighted.effective_size(batches[0][0].weights)
    if count * masses.min() < FEWEST_BEYOND:
        warn(
            f"A tail of mass {masses.min():.3g} holds few of the {count:,.0f} draws, so its "
            f"quantile is {'rough' if count * masses.min() >= LEAST_BEYOND else 'not given'}."
        )
    sides = {
        sign: (chosen, weighted.LowTail(len(columns), masses[chosen].max()))
        for sign, chosen in ((1, ~upper), (-1, upper))
        if chosen.any()
    }
    for sample, share in batches:
        for sign, (_, tail) in sides.items():
            tail.add(sign * sample.values[:, columns], share * sample.weights)
    result = np.empty((len(probabilities), len(columns)))
    for sign, (chosen, tail) in sides.items():
        result[chosen] = [sign * tail.quantile(mass) for mass in masses[chosen]]
    return np.where(count * masses[:, None] < LEAST_BEYOND, np.nan, result)
