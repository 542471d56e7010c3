"""The default summary of a fit, whose quantiles get more points where a promise needs them."""

from dataclasses import replace

import numpy as np

from bayesbench.core.answer import Answer
from bayesbench.core.context import OutOfTime
from bayesbench.core.density import Density
from bayesbench.core.findings import Check, Finding, Form
from bayesbench.core.posteriors import Quadrature, most_rows
from bayesbench.fit.result import PROBABILITIES
from bayesbench.integrate.importance.renewal import PILOT, ROUNDS
from bayesbench.model.target import Target
from bayesbench.numerics import Array, weighted
from bayesbench.numerics.product import batches
from bayesbench.numerics.weighted import Sample
from bayesbench.verdict.comparison import absent_moments
from bayesbench.verdict.effort.quantiles import LEVELS, inherited_error, quantile_error
from bayesbench.verdict.trust import doubts_about, examined, fails, out_of_time

FRESH_POINTS = (2**12, 2**14, 2**16, 2**18)
# Where the scalars are too many to hold, the first so many are checked, and so many others.
CHECKED_SCALARS = 32


def summarised(target: Target, answer: Answer, budget: float) -> tuple[Answer, Array]:
    """The answer with its last findings, and the table. `budget` is of all evaluations."""
    moments, withheld = answer.posterior.moments(target), np.zeros(target.layout.size, bool)
    if answer.withheld:
        withheld = np.isin(target.labels, answer.withheld)
    # A user's method may leave scalars empty. Ours must say so in a doubt.
    known = target.leaving_out(np.flatnonzero(withheld)) if answer.withheld else target
    answer = examined(answer, [absent_moments(known, moments, not answer.forms)])
    # The checks of the moments have seen neither an interpolant nor the density at a quantile.
    if (rule := answer.posterior.rule_behind_quantiles()) and not doubts_about(answer):
        try:
            with target.context.timed(lambda: target.meter.wall_total):
                answer, quantiles = _checked(target, answer, rule, budget, withheld)
            return answer, np.column_stack([*moments, *quantiles])
        except OutOfTime:
            answer = out_of_time(answer, target.context)
    elif answer.withheld and Form.CHAINS not in answer.forms:
        sample = answer.posterior.sample(target)
        assert sample is not None
        columns = np.flatnonzero(withheld)
        sample = Sample(sample.values[:, columns], sample.weights)
        at_levels = weighted.quantiles(sample, LEVELS)
        answer = answer.noting(
            quantile_error(target, moments, columns, sample, at_levels, None, withheld)
        )
    return answer, np.column_stack([*moments, *answer.posterior.quantiles(target, PROBABILITIES)])


def _checked(
    density: Density, answer: Answer, rule: Quadrature, budget: float, withheld: Array
) -> tuple[Answer, Array]:
    context, own = density.context, rule.own_points
    room = budget - context.evaluations - PILOT * ROUNDS
    # A rule's moments have no noise, so its quantiles get more points than a small sample's.
    fewer = own or FRESH_POINTS[0]
    counts = [count for count in FRESH_POINTS if fewer < count <= room / 1.5]  # with earlier sets
    if not counts and not rule.sound_interpolant:
        defect = "The budget leaves no points for the quantiles."
        finding = Finding.failed(Check.QUANTILES, defect)
        return answer.noting(finding), rule.quantiles(density, PROBABILITIES)
    for count in [0] * rule.sound_interpolant + counts:
        if count:
            context.announce(f"weighing {count:,} points for the quantiles")
            rule = rule.with_fresh_dense(density, count)
        columns, sample = _some_scalars(density, rule)
        found = weighted.quantiles(sample, np.r_[PROBABILITIES, LEVELS])
        quantiles, at_levels = np.split(found, [len(PROBABILITIES)])
        moments = rule.moments(density)
        rule_error = None if count or own else inherited_error(answer)
        finding = quantile_error(density, moments, columns, sample, at_levels, rule_error, withheld)
        if not fails(finding):
            break
    if rule.is_thinned(density):
        quantiles = rule.quantiles(density, PROBABILITIES)
    return replace(answer, posterior=rule).noting(finding), quantiles


def _some_scalars(density: Density, rule: Quadrature) -> tuple[Array, Sample]:
    """Columns, and their values at all the rule's dense points."""
    if not rule.is_thinned(density):
        sample = rule.sample(density)
        assert sample is not None
        return np.arange(density.layout.size), sample
    covered, dense = np.flatnonzero(density.covered), rule.dense(density)
    columns = np.union1d(covered[:CHECKED_SCALARS], covered[:: len(covered) // CHECKED_SCALARS + 1])
    points, weights = dense.values[dense.weights > 0], dense.weights[dense.weights > 0]
    parts = batches(len(weights), most_rows(density))
    values = [density.scalars(points[rows])[:, columns] for rows in parts]
    return columns, Sample(np.concatenate(values), weights)
