"""Which of a case's scalars are scored, and what its file says of them."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from bayesbench.bench.case import Case
from bayesbench.bench.records import STATISTICS, Estimates
from bayesbench.core.errors import BayesBenchError, ModelError, unknown
from bayesbench.core.layout import Layout

MOST_CORRELATED = 30


@dataclass(frozen=True)
class Scored:
    labels: list[str]
    no_moments: list[str]

    @classmethod
    def of(cls, case: Case, layout: Layout) -> "Scored":
        labels = _listed(case, "VARIABLES", layout) or layout.labels
        no_moments = set(_listed(case, "NO_MOMENTS", layout))
        return cls(labels, [label for label in labels if label in no_moments])

    @property
    def correlated(self) -> list[str]:
        """The scalars whose correlations are scored: one of each variable, then an even spread."""
        no_moments = set(self.no_moments)
        labels = [label for label in self.labels if label not in no_moments]
        if len(labels) <= MOST_CORRELATED:
            return labels
        one_of_each = {label.partition("[")[0]: label for label in labels}
        chosen = set(list(one_of_each.values())[: MOST_CORRELATED // 2])
        spread = np.linspace(0, len(labels) - 1, MOST_CORRELATED - len(chosen)).astype(int)
        chosen.update(labels[index] for index in spread)
        return [label for label in labels if label in chosen]


def _listed(case: Case, constant: str, layout: Layout) -> list[str]:
    names = case.value(constant) or []
    try:
        columns = {
            int(column)
            for name in ([names] if isinstance(names, str) else names)
            for column in layout.columns(name).ravel()
        }
    except BayesBenchError as error:
        raise ModelError(f"{constant}: {error}") from None
    return [layout.labels[column] for column in sorted(columns)]


def exact_answer(
    case: Case, layout: Layout, scored: Scored
) -> tuple[Estimates | None, float | None]:
    """What `exact()` gives for the scored scalars, and its log evidence."""
    answer = case.call("exact") or {}
    if not isinstance(answer, Mapping):
        raise ModelError(f"exact() should return a dict, and returned {type(answer).__name__}.")
    try:
        for key in answer:
            if key not in (keys := ("log_evidence", *STATISTICS)):
                raise unknown("key", str(key), keys)
        given = {name: _by_label(name, answer.get(name, {}), layout) for name in STATISTICS}
        log_evidence = answer.get("log_evidence")
        log_evidence = None if log_evidence is None else _finite("log_evidence", log_evidence)
    except BayesBenchError as error:
        raise ModelError(f"exact(): {error}") from None
    for label in scored.no_moments:
        given["mean"].pop(label, None)
        given["sd"].pop(label, None)
    labels = [label for label in scored.labels if any(label in part for part in given.values())]
    columns = {name: [part.get(label, np.nan) for label in labels] for name, part in given.items()}
    estimates = Estimates.model_validate({"labels": labels, **columns})
    return (estimates if labels else None), log_evidence


def _by_label(statistic: str, values: object, layout: Layout) -> dict[str, float]:
    if not isinstance(values, Mapping):
        raise BayesBenchError(f"{statistic!r} should be a dict from label to value.")
    known = set(layout.labels)
    numbers = {}
    for label, value in values.items():
        if label not in known:
            raise unknown("label", str(label), layout.labels)
        numbers[label] = _finite(f"the {statistic} of {label}", value)
        if statistic == "sd" and numbers[label] < 0:
            raise BayesBenchError(f"the sd of {label} is negative.")
    return numbers


def _finite(what: str, value: object) -> float:
    number = np.asarray(value)
    if number.size != 1 or number.dtype.kind not in "fiu" or not np.isfinite(number):
        raise BayesBenchError(f"{what} is {value!r}, which is not one finite number.")
    return float(number.item())
