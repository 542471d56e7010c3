"""Lets a route finish without the Deterministics that have no variance, such as ratios."""

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from bayesbench.core.answer import Answer
from bayesbench.core.posteriors import most_rows
from bayesbench.model.target import Target
from bayesbench.numerics import Array, weighted
from bayesbench.numerics.weighted import Sample
from bayesbench.verdict.heavy_tails import ROWS, without_variance
from bayesbench.verdict.trust import fails

type Route = Callable[[Target], Iterator[Answer]]


def withholding(route: Route, target: Target, patience: int = 0) -> Iterator[Answer]:
    """The route's answers, begun again if one is doubted for such a scalar.

    Looking costs some thousands of draws, so it waits for `patience` evaluations.
    """
    looked, start = False, target.evaluations
    for answer in route(target):
        due = not looked and target.evaluations - start >= patience
        if due and _blames_a_deterministic(target, answer):
            looked = True
            if len(columns := _without_variance(target, answer)):
                labels = tuple(target.labels[column] for column in columns)
                yield from (replace(a, withheld=labels) for a in route(target.leaving_out(columns)))
                return
        yield answer


def _blames_a_deterministic(target: Target, answer: Answer) -> bool:
    blamed = {
        found.label.partition("[")[0] for found in answer.findings if found.label and fails(found)
    }
    return bool(blamed & (target.layout.slices.keys() - target.coordinates.slices.keys()))


def _without_variance(target: Target, answer: Answer) -> Array:
    derived = target.covered & ~target.layout.is_whole
    for name in target.coordinates.slices.keys() & target.layout.slices.keys():
        derived[target.layout.slices[name]] = False
    # Of very many, those whose moments so far are most at odds with their quantiles.
    columns, count = np.flatnonzero(derived), min(ROWS, most_rows(target))
    if len(columns) > (most := 2**23 // ROWS):
        low, high = answer.posterior.quantiles(target, np.array([0.05, 0.95]))[:, columns]
        with np.errstate(all="ignore"):
            columns = columns[
                np.argsort((high - low) / answer.posterior.moments(target).sd[columns])[:most]
            ]
    values, weights = [], []
    for number in range(-(-ROWS // count)):
        if (
            rows := answer.posterior.draws(target, count, target.context.stream(50 + number))
        ) is None:
            return columns[:0]
        values.append(rows.values[:, columns])
        weights.append(rows.weights)
    pooled = np.concatenate(weights) / len(weights)
    if not weighted.effective_size(pooled) > ROWS / 8:
        return columns[:0]
    return np.sort(columns[without_variance(Sample(np.concatenate(values), pooled))])
