"""Compares one row of a run with the same row of the baseline."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from bayesbench.bench.scoring.errors import worst_errors
from bayesbench.bench.scoring.findings import Kind
from bayesbench.bench.scoring.thresholds import Thresholds
from bayesbench.bench.scoring.truth import Truth

type Row = Mapping[str, Any]
type Change = tuple[Kind, str, str, str]

STATUS_RANK = {"ok": 0, "skipped": 1, "timeout": 2, "failed": 2}
# A thousand draws move an error by several hundredths, and an optimiser's noise by more.
STOCHASTIC_RATIO, STOCHASTIC_SLACK = 2.0, 0.2
ADVISORY_TIME_RATIO = 2.0
# Times within this many seconds of each other differ by the scheduler's whim.
TIME_SLACK = 0.01


@dataclass(frozen=True)
class Judge:
    """One case's truth, from the baseline, by which both sides are judged.

    `pace` is how much longer NUTS took in this run than in the baseline's.
    """

    truth: Truth
    noise: float
    log_evidence: float
    log_evidence_se: float
    pace: float
    thresholds: Thresholds

    def changes(
        self, old: Row, new: Row, estimates: pd.DataFrame, stochastic: bool
    ) -> Iterator[Change]:
        if old["status"] != "ok" or new["status"] != "ok":
            yield from _status(old, new)
            yield from faults_of_its_own(new) if new["status"] == "ok" else ()
            return
        errors = worst_errors(self.truth, estimates)
        limits = self.thresholds
        ratio = STOCHASTIC_RATIO if stochastic else limits.error_ratio
        floor = STOCHASTIC_SLACK if stochastic else 0.0

        names = ["mean_error", "sd_error", "quantile_error"]
        for name in [*names, "answered_error"] if errors.missing else names:
            before, after = old[name], getattr(errors, name)
            kind = _direction(before, after, ratio, max(limits.error_slack, floor), self.noise)
            # Against draws that failed, coming nearer the truth can look like going further.
            if kind:
                kind = "advisory" if self.truth.kind == "uncertified" else kind
                yield kind, name, _number(before), _number(after)

        yield from self._evidence(old, new, ratio, max(limits.evidence_slack, floor))
        yield from _trust(old, new, new["trusted"] and errors.breaks_promise, stochastic)
        before, after = old["evaluations"], new["evaluations"]
        if not (stochastic or pd.isna(before) or pd.isna(after)):
            kind = _direction(before, after, limits.evaluations_ratio, limits.evaluations_slack)
            if kind:
                yield kind, "evaluations", f"{before:,}", f"{after:,}"
        yield from self._time(old["seconds"], new["seconds"] / self.pace)

    def _evidence(self, old: Row, new: Row, ratio: float, slack: float) -> Iterator[Change]:
        before, after = old["log_evidence"], new["log_evidence"]
        if np.isnan(before) or np.isnan(after):
            if not (np.isnan(before) and np.isnan(after)):
                kind: Kind = "worse" if np.isnan(after) else "better"
                yield kind, "log_evidence", _number(before, 8), _number(after, 8)
        elif np.isnan(self.log_evidence):
            if abs(after - before) > slack:
                what = "log_evidence, with no reference"
                yield "advisory", what, _number(before, 8), _number(after, 8)
        else:
            before, after = abs(before - self.log_evidence), abs(after - self.log_evidence)
            if found := _direction(before, after, ratio, slack, 3 * self.log_evidence_se):
                yield found, "log_evidence_error", _number(before), _number(after)

    def _time(self, before: float, after: float) -> Iterator[Change]:
        gate = self.thresholds.time_ratio
        if np.isnan(after):
            return
        if kind := _direction(before, after, gate or ADVISORY_TIME_RATIO, TIME_SLACK):
            what = "seconds, at the baseline's pace"
            yield kind if gate else "advisory", what, _number(before), _number(after)


def faults_of_its_own(new: Row) -> Iterator[Change]:
    """What is wrong with a row that has nothing to be compared with."""
    if new["wrongly_trusted"]:
        yield "worse", "trust", "no answer", f"wrongly trusted, with an error of {new['error']:.3g}"
    if STATUS_RANK[new["status"]] > STATUS_RANK["skipped"]:
        yield "worse", "status", "no row", f"{new['status']} ({new['reason']})"


def _status(old: Row, new: Row) -> Iterator[Change]:
    if step := STATUS_RANK[new["status"]] - STATUS_RANK[old["status"]]:
        reason = "" if new["status"] == "ok" else f" ({new['reason']})"
        yield "worse" if step > 0 else "better", "status", old["status"], new["status"] + reason


def _trust(old: Row, new: Row, wrong: bool, stochastic: bool) -> Iterator[Change]:
    states = ["trusted", "not trusted", "wrongly trusted"]
    before = 2 if old["wrongly_trusted"] else int(not old["trusted"])
    after = 2 if wrong else int(not new["trusted"])
    if before != after or wrong:
        kind: Kind = "worse" if after > before else "better"
        reason = f" ({new['reason']})" if after == 1 else ""
        kind = "advisory" if stochastic or before == after else kind
        yield kind, "trust", states[before], states[after] + reason


def _direction(
    before: float, after: float, ratio: float, slack: float, noise: float = 0.0
) -> Kind | None:
    """A figure that is absent is worse than any, and two below the noise are tied."""
    before, after = (np.inf if np.isnan(value) else value for value in (before, after))
    if after > max(ratio * before + slack, noise):
        return "worse"
    if before > max(ratio * after + slack, noise):
        return "better"
    return None


def _number(value: float, digits: int = 3) -> str:
    return "none" if np.isnan(value) else f"{value:.{digits}g}"
