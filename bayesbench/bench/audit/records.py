"""What an audit stores."""

from pathlib import Path
from typing import Literal

from pydantic import Field

from bayesbench.bench.audit.plan import AuditPlan
from bayesbench.bench.records import FORMAT_VERSION, Estimates, Record, load

type Outcome = Literal["holds", "holds_where_trusted", "unchecked", "fails", "inconclusive"]


class Trial(Record):
    """One data set's fit, which has no estimates if it failed.

    For simulated data, `truth` has the values behind them, and `ranks` the posterior probability
    that lies below each. `doubt` is the size of the largest doubt.
    """

    number: int
    dataset: str
    trusted: bool = False
    reason: str = ""
    cause: str = ""
    doubt: float = 0.0
    evaluations: int = 0
    seconds: float = 0.0
    estimates: Estimates = Estimates()
    truth: dict[str, float] = Field(default_factory=dict)
    ranks: dict[str, float] = Field(default_factory=dict)

    @property
    def answered(self) -> bool:
        return bool(self.estimates.labels)


class Trials(Record):
    trials: list[Trial]


class GoldCheck(Record):
    """One fit against a gold standard. `number` is None if no fit was left to check."""

    number: int | None = None
    chosen: str = ""
    certified: bool = False
    reason: str = ""
    error: float = float("nan")
    noise: float = float("nan")
    worst_parameter: str = ""
    breaks_promise: bool = False


class Result(Record):
    """audit.json"""

    format_version: int = FORMAT_VERSION
    model: str
    method: str
    datasets: int
    simulated: bool
    trusted_share: float
    outcome: Outcome
    advice: str


def read_trials(plan: AuditPlan, out: Path) -> list[Trial]:
    return [t for chunk in plan.chunks for t in load(Trials, out / plan.fits_file(chunk)).trials]
