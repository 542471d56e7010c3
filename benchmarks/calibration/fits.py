"""Fits a family's data sets, and holds each fit against its truth."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from math import prod
from typing import Any

import jax.numpy as jnp
import numpy as np
import pymc as pm

import bayesbench as bb
from bayesbench.bench.scoring.promise import PROMISE, QUANTILE_PROMISE
from benchmarks.calibration.family import Family
from benchmarks.calibration.grid import Event, Truth
from benchmarks.calibration.truths import cached_truth
from benchmarks.errors import moment_errors, promised, route_of, summary_of

RIGHT, DOUBTED, WRONG, DECLINED, WRONGLY_TRUSTED = OUTCOMES = (
    "right and trusted",
    "right but doubted",
    "wrong and doubted",
    "declined",
    "wrongly trusted",
)
# What else a trusted fit promises, by the field of a trial that holds the error.
PROMISES = {"quantile_error": QUANTILE_PROMISE, "probability_error": 0.02, "evidence_error": 0.1}
# A probability costs more than most fits. It is asked at the first seed: of `auto` on every data
# set, and of the other methods on one in this many.
EVENTS_EVERY = 10


@dataclass(frozen=True)
class Trial:
    """`error` is that of the worst mean or sd that was not withheld: `statistic` of `label`.

    The other errors are NaN where nothing was promised. Every family's moments exist, so
    `withheld` counts scalars that a better method could have given.
    """

    family: str
    dataset: int
    method: str
    seed: int
    outcome: str
    doubts: tuple[str, ...]
    route: str = ""
    seconds: float = np.nan
    withheld: int = 0
    label: str = ""
    statistic: str = ""
    error: float = np.nan
    quantile_error: float = np.nan
    probability_error: float = np.nan
    evidence_error: float = np.nan

    def __str__(self) -> str:
        fit = f"{self.family} {self.dataset}, {self.method} at seed {self.seed}: {self.outcome}"
        if self.outcome != DECLINED:
            fit += f" by {self.route} in {self.seconds:.1f} s, {self.withheld} withheld"
            fit += f", {self.error:.3f} off in the {self.statistic} of {self.label}"
        return f"{fit}. {' '.join(self.doubts)}".strip()


def trials(
    family: Family,
    methods: Sequence[Any],
    datasets: Iterable[int],
    seeds: Sequence[int],
    *,
    summary_only: bool = False,
    max_seconds: float | None = None,
    tell: Callable[[Trial], None] = lambda _: None,
) -> list[Trial]:
    """`summary_only` asks for no probability and no evidence, which can cost more than the fit."""
    model = family.model()
    limit = {"max_seconds": max_seconds} if max_seconds else {}
    found = []
    for dataset in datasets:
        truth = cached_truth(family, dataset)
        pm.set_data(family.data(dataset), model)
        # The methods share one seed's Sobol points while those are still in the cache.
        for seed in seeds:
            for method in methods:
                events = seed == seeds[0] and (method == "auto" or dataset % EVENTS_EVERY == 0)
                verdict: dict[str, Any]
                try:
                    fit = bb.approximate(model, method, seed=seed, **limit)
                except (bb.NotApplicable, bb.ModelError) as refusal:
                    verdict = {"outcome": DECLINED, "doubts": (type(refusal).__name__,)}
                except Exception as error:  # one crash must not cost the rest of a long run
                    verdict = {"outcome": DECLINED, "doubts": (f"crash: {error!r:.200}",)}
                else:
                    verdict = _of_summary(fit, truth)
                    verdict |= {} if summary_only else _of_other_promises(fit, truth, events)
                name = getattr(method, "__name__", method)
                found.append(Trial(family.name, dataset, name, seed, **verdict))
                tell(found[-1])
    return found


def _of_summary(fit: bb.Approximation, truth: Truth) -> dict[str, Any]:
    errors = moment_errors(fit, dict(zip(truth.labels, np.c_[truth.mean, truth.sd], strict=True)))
    vouched = promised(fit, truth.labels)
    if errors[vouched].max(axis=None) > PROMISE:
        outcome, errors = WRONGLY_TRUSTED, errors[vouched]
    elif errors.max(axis=None) > PROMISE:
        outcome = WRONG
    else:
        outcome = RIGHT if fit.trusted else DOUBTED
    label, statistic = errors.stack().idxmax()
    verdict = {
        "outcome": outcome,
        "doubts": tuple(dict.fromkeys(doubt.code for doubt in fit.doubts)),
        "route": route_of(fit),
        "seconds": fit.seconds,
        "withheld": len(fit.withheld),
        "label": label,
        "statistic": statistic,
        "error": errors.loc[label, statistic],
    }
    given = summary_of(fit).reindex(truth.labels)[["q05", "q95"]].to_numpy()
    true = np.array(truth.quantiles)[:, [0, 2]]
    judged = vouched[:, None] & ~np.isnan(true)
    # A method with no quantiles at all promises none, but a lone gap is a broken promise.
    if not np.isnan(given[judged]).all():
        ends = np.abs(given - true) / np.array(truth.sd)[:, None]
        verdict["quantile_error"] = np.nan_to_num(ends[judged], nan=np.inf).max()
    return verdict


def _of_other_promises(fit: bb.Approximation, truth: Truth, events: bool) -> dict[str, Any]:
    verdict = {}
    if fit.evidence_trusted and fit.log_evidence is not None:
        verdict["evidence_error"] = abs(fit.log_evidence - truth.log_evidence)
    if events and fit.trusted:
        verdict["probability_error"] = _worst_probability(fit, truth.events)
    return verdict


def _worst_probability(fit: bb.Approximation, events: Sequence[Event]) -> float:
    def happen(point: Mapping[str, Any]) -> Any:
        def above(label: str, bound: float) -> Any:
            name, _, index = label.removesuffix("]").partition("[")
            return 1.0 * ((point[name][int(index)] if index else point[name]) > bound)

        return jnp.stack([prod(above(*pair) for pair in event.above.items()) for event in events])

    try:
        return float(np.abs(fit.expect(happen) - np.array([e.probability for e in events])).max())
    except bb.NotApplicable:
        return np.nan
