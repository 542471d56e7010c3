"""Fits a family's data sets, and holds each fit against its truth."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from math import prod
from typing import Any

import jax.numpy as jnp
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
# A probability costs more than most fits. It is asked at the first seed: of `auto` on every data
# set, and of the other methods on one in this many.
EVENTS_EVERY = 10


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
        # The methods share one seed's Sobol points while those are still in the cache.
        for seed in seeds:
            for method in methods:
                events = seed == seeds[0] and (method == "auto" or dataset % EVENTS_EVERY == 0)
                verdict = _judge(model, method, seed, truth, events)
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
        verdict["probability_error"] = _worst_probability(fit, truth.events)
    return verdict


def _worst_probability(fit: bb.Approximation, events: Sequence[Event]) -> float:
    def happen(point: Mapping[str, Any]) -> Any:
        return jnp.stack(
            [prod(1.0 * (point[k] > bound) for k, bound in event.above.items()) for event in events]
        )

    try:
        return float(np.abs(fit.expect(happen) - np.array([e.probability for e in events])).max())
    except bb.NotApplicable:
        return np.nan
