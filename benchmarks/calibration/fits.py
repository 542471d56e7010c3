"""Fits a family's data sets, and holds each fit against its truth."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from math import prod
from typing import Any

import numpy as np
import pymc as pm

import bayesbench as bb
from bayesbench.bench.scoring.errors import PROMISE
from benchmarks.calibration.family import Family
from benchmarks.calibration.grid import Event, Truth
from benchmarks.calibration.truths import cached_truth

RIGHT, DOUBTED, WRONG, DECLINED, WRONGLY_TRUSTED = OUTCOMES = (
    "right and trusted",
    "right but doubted",
    "wrong and doubted",
    "declined",
    "wrongly trusted",
)
# What else a trusted fit promises, by the field of a trial that holds the error.
PROMISES = {"quantile_error": 0.15, "probability_error": 0.02, "evidence_error": 0.1}


@dataclass(frozen=True)
class Trial:
    """`error` is that of the worst mean or sd, which is `statistic` of `label`.

    The other errors are NaN where nothing was promised.
    """

    family: str
    dataset: int
    method: str
    seed: int
    outcome: str
    doubts: tuple[str, ...]
    label: str = ""
    statistic: str = ""
    error: float = np.nan
    quantile_error: float = np.nan
    probability_error: float = np.nan
    evidence_error: float = np.nan


def trials(
    family: Family, methods: Sequence[Any], datasets: Iterable[int], seeds: Sequence[int]
) -> list[Trial]:
    model = family.model()
    found = []
    for dataset in datasets:
        truth = cached_truth(family, dataset)
        pm.set_data(family.data(dataset), model)
        for method in methods:
            for seed in seeds:
                verdict = _judge(model, method, seed, truth, events=seed == seeds[0])
                name = getattr(method, "__name__", method)
                found.append(Trial(family.name, dataset, name, seed, **verdict))
    return found


def _judge(model: pm.Model, method: Any, seed: int, truth: Truth, events: bool) -> dict[str, Any]:
    try:
        fit = bb.approximate(model, method, seed=seed)
    except (bb.NotApplicable, bb.ModelError) as refusal:
        return {"outcome": DECLINED, "doubts": (type(refusal).__name__,)}
    except Exception as error:  # one crash must not cost the rest of a long run
        return {"outcome": DECLINED, "doubts": (f"crash: {error!r:.200}",)}
    summary = fit.summary().reindex(truth.labels)
    true = np.column_stack([truth.mean, truth.sd, truth.quantiles])
    given = summary[["mean", "sd", "q05", "q50", "q95"]].to_numpy()
    errors = np.abs(given - true) / np.array(truth.sd)[:, None]
    moments = np.where(np.isnan(errors[:, :2]), np.inf, errors[:, :2])
    row, column = np.unravel_index(moments.argmax(), moments.shape)
    if moments.max() <= PROMISE:
        outcome = RIGHT if fit.trusted else DOUBTED
    else:
        outcome = WRONGLY_TRUSTED if fit.trusted else WRONG
    verdict = {
        "outcome": outcome,
        "doubts": () if fit.trusted else (" ".join(fit.reason.split()[:4]),),
        "label": truth.labels[row],
        "statistic": ("mean", "sd")[column],
        "error": moments.max(),
    }
    if fit.trusted:
        # A method with no quantiles at all promises none, but a lone gap is a broken promise.
        ends = errors[:, [2, 4]]
        if not np.isnan(ends).all():
            verdict["quantile_error"] = np.nan_to_num(ends, nan=np.inf).max()
    if fit.evidence_trusted and fit.log_evidence is not None:
        verdict["evidence_error"] = abs(fit.log_evidence - truth.log_evidence)
    if events and fit.trusted:
        verdict["probability_error"] = max(_event_error(fit, event) for event in truth.events)
    return verdict


def _event_error(fit: bb.Approximation, event: Event) -> float:
    def happens(point: Mapping[str, Any]) -> Any:
        return prod(1.0 * (point[label] > bound) for label, bound in event.above.items())

    try:
        return abs(float(fit.expect(happens)) - event.probability)
    except bb.NotApplicable:
        return np.nan
