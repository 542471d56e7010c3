"""Compares one setting's rows in a run with the baseline's: one row, or one for each seed."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from bayesbench.bench.check.findings import Kind
from bayesbench.bench.check.thresholds import Thresholds
from bayesbench.bench.scoring.errors import worst_errors
from bayesbench.bench.scoring.truth import Truth

type Row = Mapping[str, Any]
type Rows = Sequence[Row]
type Change = tuple[Kind, str, str, str]

STATUS_RANK = {"ok": 0, "skipped": 1, "timeout": 2, "failed": 2}
# A thousand draws move an error by several hundredths, and an optimiser's noise by more.
STOCHASTIC_RATIO, STOCHASTIC_SLACK = 2.0, 0.2
# With this many seeds, a stochastic method's own spread takes the place of that allowance.
ENOUGH_SEEDS = 5
# A mean over seeds may move by this many standard errors, as it does when draws are reshuffled.
STANDARD_ERRORS = 4.0
ADVISORY_TIME_RATIO = 2.0
# Times within this many seconds of each other differ by the scheduler's whim.
TIME_SLACK = 0.01


@dataclass(frozen=True)
class Judge:
    """One case's truth, from the baseline, by which both sides are judged.

    `pace` is how much longer NUTS took in this run than in the baseline's. `correlation_noise` is
    how far the two gold standards' correlations may differ, and NaN unless both are certified.
    """

    truth: Truth
    log_evidence: float
    log_evidence_se: float
    correlation_noise: float
    pace: float
    thresholds: Thresholds

    @cached_property
    def _noise(self) -> float:
        return self.truth.noise() if self.truth.kind else 0.0

    def changes(self, old: Rows, new: Rows, stochastic: bool) -> Iterator[Change]:
        if len(new) < len(old):
            yield "worse", "seeds", str(len(old)), str(len(new))
        # The spread of further seeds must not excuse the others.
        new, further = new[: len(old)], new[len(old) :]
        yield from _status(old, new)
        old, new = answered(old), answered(new)
        for row in further if old else [*new, *answered(further)]:
            yield from faults_of_its_own(row)
        if old and new:
            yield from self._answers(old, new, stochastic and len(old) < ENOUGH_SEEDS)

    def rescored(self, row: Row, estimates: pd.DataFrame) -> Row:
        errors = worst_errors(self.truth, estimates)
        wrong = row["trusted"] and errors.breaks_promise
        return {**row, **errors._asdict(), "wrongly_trusted": wrong}

    def _answers(self, old: Rows, new: Rows, stochastic: bool) -> Iterator[Change]:
        limits = self.thresholds
        ratio = STOCHASTIC_RATIO if stochastic else limits.error_ratio
        floor = STOCHASTIC_SLACK if stochastic else 0.0
        slack = max(limits.error_slack, floor)

        def both(name: str) -> tuple[np.ndarray, np.ndarray]:
            return _column(old, name), _column(new, name)

        names = ["mean_error", "sd_error", "quantile_error"]
        for name in [*names, "answered_error"] if any(row["missing"] for row in new) else names:
            for change in _change(name, *both(name), ratio, slack, self._noise):
                # Against draws that failed, coming nearer the truth can look like going further.
                yield ("advisory", *change[1:]) if self.truth.kind == "uncertified" else change
        if not np.isnan(self.correlation_noise):
            name = "correlation_error"
            yield from _change(name, *both(name), ratio, slack + self.correlation_noise)
        yield from self._evidence(*both("log_evidence"), ratio, max(limits.evidence_slack, floor))
        # Withholding a mean lowers the errors, and must not pass for a gain.
        before, after = map(np.nan_to_num, both("withheld"))
        yield from _change("withheld", before, after, 1.0, 0.0)
        yield from _trust(old, new, stochastic)
        counts = both("evaluations")
        if not (stochastic or np.isnan(np.concatenate(counts)).any()):
            room = limits.evaluations_ratio, limits.evaluations_slack
            yield from _change("evaluations", *counts, *room, form=",.0f")
        yield from self._time(*both("seconds"))

    def _evidence(
        self, before: np.ndarray, after: np.ndarray, ratio: float, slack: float
    ) -> Iterator[Change]:
        shown = _text(before, ".8g"), _text(after, ".8g")
        had, has = not np.isnan(before).any(), not np.isnan(after).any()
        if had != has:
            yield "better" if has else "worse", "log_evidence", *shown
        elif has and np.isnan(self.log_evidence):
            if abs(after.mean() - before.mean()) > slack + _chance(before, after):
                yield "advisory", "log_evidence, with no reference", *shown
        elif has:
            errors = abs(before - self.log_evidence), abs(after - self.log_evidence)
            yield from _change(
                "log_evidence_error", *errors, ratio, slack, 3 * self.log_evidence_se
            )

    def _time(self, before: np.ndarray, after: np.ndarray) -> Iterator[Change]:
        gate, what = self.thresholds.time_ratio, "seconds, at the baseline's pace"
        if not np.isnan(after := after / self.pace).any():
            for change in _change(what, before, after, gate or ADVISORY_TIME_RATIO, TIME_SLACK):
                yield change if gate else ("advisory", *change[1:])


def answered(rows: Rows) -> Rows:
    return [row for row in rows if row["status"] == "ok"]


def faults_of_its_own(new: Row) -> Iterator[Change]:
    """What is wrong with a row that has nothing to be compared with."""
    seed = "" if pd.isna(new["seed"]) else f" with seed {new['seed']}"
    if new["wrongly_trusted"]:
        found = f"wrongly trusted, with an error of {new['error']:.3g}"
        yield "worse", f"trust{seed}", "no answer", found
    if STATUS_RANK[new["status"]] > STATUS_RANK["skipped"]:
        yield "worse", f"status{seed}", "no row", new["status"] + _why(new)


def _status(old: Rows, new: Rows) -> Iterator[Change]:
    before, after = (np.array([STATUS_RANK[row["status"]] for row in rows]) for rows in (old, new))
    if step := after.mean() - before.mean():
        worst = new[int(after.argmax())]
        reason = "" if worst["status"] == "ok" else _why(worst)
        was = old[int(before.argmax())]["status"] + _share(before)
        now = worst["status"] + _share(after) + reason
        yield "worse" if step > 0 else "better", "status", was, now


def _trust(old: Rows, new: Rows, stochastic: bool) -> Iterator[Change]:
    states = ["trusted", "not trusted", "wrongly trusted"]
    before, after = (
        np.array([2 if row["wrongly_trusted"] else int(not row["trusted"]) for row in rows])
        for rows in (old, new)
    )
    # A wrong trust is never put down to chance.
    wrong = (after == 2).mean() - (before == 2).mean()
    kind = _direction(before, after, 1.0, 0.0) if not wrong else "worse" if wrong > 0 else "better"
    if kind or 2 in after:
        reason = _why(new[int(after.argmax())]) if after.max() == 1 else ""
        was, now = (states[side.max()] + _share(side) for side in (before, after))
        yield kind if kind and not stochastic else "advisory", "trust", was, now + reason


def _why(row: Row) -> str:
    return f" ({row['reason']})" if row["reason"] else ""


def _share(ranks: np.ndarray) -> str:
    return f" on {(ranks == ranks.max()).sum()} of {len(ranks)} seeds" if len(ranks) > 1 else ""


def _column(rows: Rows, name: str) -> np.ndarray:
    return np.array([np.nan if pd.isna(row[name]) else row[name] for row in rows], float)


def _change(
    name: str, before: np.ndarray, after: np.ndarray, *room: float, form: str = ".3g"
) -> Iterator[Change]:
    if kind := _direction(before, after, *room):
        yield kind, name, _text(before, form), _text(after, form)


def _direction(
    before: np.ndarray, after: np.ndarray, ratio: float, slack: float, noise: float = 0.0
) -> Kind | None:
    """A figure that is absent is worse than any, and two below the noise are tied."""
    old, new = (np.where(np.isnan(side), np.inf, side).mean() for side in (before, after))
    if new > max(ratio * old + slack, old + _chance(before, after), noise):
        return "worse"
    if old > max(ratio * new + slack, new + _chance(after, before), noise):
        return "better"
    return None


def _chance(known: np.ndarray, other: np.ndarray) -> float:
    """How far the mean of `other` could lie from that of `known`, if it had the same spread."""
    if len(known) < 2 or not np.isfinite(known).all():
        return 0.0
    return STANDARD_ERRORS * known.std(ddof=1) * np.sqrt(1 / len(known) + 1 / len(other))


def _text(values: np.ndarray, form: str) -> str:
    mean = "none" if np.isnan(values).any() else format(values.mean(), form)
    return mean + (f" over {len(values)} seeds" if len(values) > 1 else "")
