"""What one fit was asked for and what it has spent, carried to every part that needs it."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from bayesbench.core.answer import Answer

# Streams of one seed stay clear of those of the next.
STREAMS = 2**20


class OutOfTime(BaseException):
    """Ends a fit at its deadline. A method's own `except Exception` must not swallow it."""


@dataclass
class Context:
    """`progress` is told each stage of the work.

    `best` is the best answer so far, which is returned if `max_seconds` of wall time run out.
    """

    seed: int = 0
    max_seconds: float | None = None
    progress: Callable[[str], None] | None = None
    evaluations: int = 0
    best: "Answer | None" = None
    started: float = field(default_factory=time.monotonic)

    def stream(self, number: int = 0) -> int:
        """The seed of one of the fit's independent sets of random numbers."""
        return self.seed * STREAMS + number

    def spend(self, evaluations: int) -> None:
        """Called before each batch of work. The deadline waits until there is some answer."""
        if (
            self.max_seconds is not None
            and self.best is not None
            and time.monotonic() - self.started > self.max_seconds
        ):
            raise OutOfTime
        self.evaluations += evaluations

    def keep(self, answer: "Answer") -> None:
        self.best = answer

    def announce(self, stage: str) -> None:
        if self.progress is not None:
            self.progress(stage)
