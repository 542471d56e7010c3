"""What a method returns."""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Any

from bayesbench.core.posteriors import Posterior

UNCHECKED = "The method makes no check of its own answer."


@dataclass(frozen=True)
class Answer:
    """A posterior, with the method's verdict on it.

    `doubts` are the reasons not to trust it. None at all promises means within 0.1 sd and sds
    within 10%, so a method that makes no check leaves the default.
    """

    posterior: Posterior
    _: KW_ONLY
    log_evidence: float | None = None
    doubts: Sequence[str] = (UNCHECKED,)
    diagnostics: Mapping[str, Any] = field(default_factory=dict)
