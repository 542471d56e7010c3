"""What one fit was asked for and what it has spent, carried to every part that needs it."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

# Streams of one seed stay clear of those of the next.
STREAMS = 2**20
# Seconds of work, beyond the deadline, in which a fit may still reach its first answer.
GRACE = 0.5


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
    best: Any = None
    started: float = field(default_factory=time.monotonic)
    _compiling: Callable[[], float] | None = None
    _late_since: float | None = None

    def stream(self, number: int = 0) -> int:
        """The seed of one of the fit's independent sets of random numbers."""
        return self.seed * STREAMS + number

    @contextmanager
    def timed(self, compiling: Callable[[], float]) -> Iterator[None]:
        """The deadline holds inside it. `compiling` gives the wall time spent on compilation."""
        self._compiling = compiling
        try:
            yield
        finally:
            self._compiling = self.best = None

    @property
    def has_deadline(self) -> bool:
        return self.max_seconds is not None and self._compiling is not None

    def spend(self, evaluations: int) -> None:
        """Called before each batch of work."""
        now = time.monotonic()
        if (
            self._compiling
            and self.max_seconds is not None
            and now - self.started > self.max_seconds
        ):
            working = now - self._compiling()
            self._late_since = self._late_since or working
            if self.best is not None or working - self._late_since > GRACE:
                raise OutOfTime
        self.evaluations += evaluations

    def keep(self, answer: Any) -> None:
        self.best = answer

    def announce(self, stage: str) -> None:
        if self.progress is not None:
            self.progress(stage)
