"""How much worse a row may get before the check fails."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Thresholds:
    """A figure is worse when it exceeds `ratio` times the baseline's plus `slack`."""

    error_ratio: float = 1.1
    error_slack: float = 0.005
    evidence_slack: float = 0.005
    evaluations_ratio: float = 1.25
    # On another CPU, rounding moves a mode search by a few steps from each of its starts.
    evaluations_slack: int = 25
    time_ratio: float | None = None
    # Methods, besides the contestants, whose answer differs from run to run.
    stochastic: tuple[str, ...] = ()
    allow_changed_model: bool = False
