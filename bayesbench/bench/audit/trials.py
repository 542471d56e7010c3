"""Fits the data sets, and finds the rank of each true value in its posterior."""

import warnings
from collections.abc import Iterable, Iterator, Mapping
from typing import cast

import numpy as np
import pandas as pd

from bayesbench.batch.compilations import buckets_of
from bayesbench.batch.results import Record
from bayesbench.batch.running import Task, by_bucket
from bayesbench.bench.audit.records import Trial
from bayesbench.bench.audit.subject import Subject
from bayesbench.bench.files import reraise_full_disk
from bayesbench.bench.records import Estimates
from bayesbench.core.errors import BayesBenchError
from bayesbench.core.findings import Check
from bayesbench.fit.approximation import Approximation
from bayesbench.numerics import Array

# A true value is ranked among the posterior's percentiles.
LEVELS = np.arange(1, 100) / 100


def trials_of(subject: Subject, numbers: Iterable[int]) -> list[Trial]:
    with warnings.catch_warnings(action="ignore"):  # an untrusted fit warns when it is used
        return sorted(_trials(subject, numbers), key=lambda trial: trial.number)


def _trials(subject: Subject, numbers: Iterable[int]) -> Iterator[Trial]:
    sets, truths = {}, {}
    for number in numbers:
        try:
            sets[number], truths[number] = subject.data_set(number)
        except BayesBenchError as error:
            yield _failed(subject, number, error)
    buckets = buckets_of(subject.fitter.template, sets)
    for task in by_bucket(Task(number, data, buckets[number]) for number, data in sets.items()):
        number = cast(int, task.name)
        try:
            fit = subject.fitter.fit(task.data, task.bucket)
            yield _trial(subject, number, fit, truths[number])
        except Exception as error:  # a user's method may raise anything
            yield _failed(subject, number, error)


def _failed(subject: Subject, number: int, error: Exception) -> Trial:
    reraise_full_disk(error)
    reason = Record.failed("", error).public["reason"]
    return Trial(number=number, dataset=subject.name(number), reason=reason, cause="no answer")


def _trial(subject: Subject, number: int, fit: Approximation, truth: Mapping[str, Array]) -> Trial:
    target = fit._target
    layout = target.layout
    columns = np.concatenate([layout.columns(name).ravel() for name in subject.variables])
    columns = columns[target.covered[columns]]
    labels = [layout.labels[column] for column in columns]
    table = fit.summary().loc[labels]
    worst = max(fit.doubts, key=lambda doubt: doubt.size, default=None)
    trial = Trial(
        number=number,
        dataset=subject.name(number),
        trusted=fit.trusted,
        reason=fit.reason,
        cause=str(worst.code) if worst else "",
        doubt=worst.size if worst and worst.code != Check.UNCHECKED else 0.0,
        evaluations=fit.evaluations,
        seconds=fit.seconds,
        estimates=Estimates.of(table, pd.DataFrame(), fit.withheld),
    )
    if truth:
        values = layout.join(truth)[columns]
        percentiles = fit._posterior.quantiles(target, LEVELS)[:, columns]
        found = ranks(values, percentiles, np.random.default_rng([subject.seed, number]))
        trial.truth = dict(zip(labels, values.tolist(), strict=True))
        trial.ranks = dict(zip(labels, found.tolist(), strict=True))
    return trial


def ranks(values: Array, percentiles: Array, rng: np.random.Generator) -> Array:
    """Uniform on (0, 1) if each value is a draw from the distribution of its column.

    The place between two percentiles, or among equal ones, is random. NaN for a constant, and
    where the method gives no quantiles.
    """
    below, tied = (percentiles < values).sum(axis=0), (percentiles == values).sum(axis=0)
    found = (below + rng.random(len(values)) * (tied + 1)) / (len(percentiles) + 1)
    with np.errstate(invalid="ignore"):
        level = np.ptp(percentiles, axis=0) <= 1e-12 * np.abs(values)
    constant = level & np.isclose(percentiles[0], values, rtol=1e-9, atol=0)
    return np.where(constant | np.isnan(percentiles).any(axis=0) | np.isnan(values), np.nan, found)
