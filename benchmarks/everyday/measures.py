"""One case's verdict and warm speed."""

from dataclasses import dataclass
from math import nan

import bayesbench as bb
from bayesbench.bench.scoring.promise import PROMISE
from benchmarks.everyday.stored import StoredTruth
from benchmarks.timing import model_of, repeated
from benchmarks.yardstick import sampler_seconds


@dataclass(frozen=True)
class Measure:
    """`ours` and `theirs` are CPU seconds, and `ess` is what `theirs` was scaled up from."""

    case: str
    trusted: bool
    error: float = nan
    note: str = ""
    ours: float = nan
    theirs: float = nan
    ess: float = nan

    @property
    def wrongly_trusted(self) -> bool:
        return self.trusted and self.error > PROMISE

    @property
    def earns_credit(self) -> bool:
        return self.trusted and not self.wrongly_trusted

    @property
    def ratio(self) -> float:
        return self.theirs / self.ours if self.earns_credit else 1.0


def measure(case: str, scored: bool, timed: bool) -> Measure:
    """An answer that is wrong or doubted counts as 1 whatever it cost, so it is not timed."""
    truth = StoredTruth.of(case) if scored else None
    model = model_of(case)
    try:
        fit = bb.approximate(model)
    except (bb.ModelError, bb.NotApplicable) as refusal:
        return Measure(case, False, note=f"Refused. {refusal}")
    label, error = truth.worst_error(fit.summary()) if truth else ("", nan)
    found = Measure(case, fit.trusted, error, f"{label} {fit.reason}".strip())
    if not (timed and found.earns_credit):
        return found
    ours = repeated(lambda: bb.approximate(model).summary()).cpu
    return Measure(case, True, error, label, ours, *sampler_seconds(model, fit))
