"""CPU time spent compiling, kept apart from the time that methods spend."""

import time
from collections.abc import Iterator
from contextlib import contextmanager


class CompileMeter:
    """Seconds spent on each compiled part of a model. Nested parts are counted once."""

    def __init__(self) -> None:
        self.total = 0.0
        self.parts: dict[object, float] = {}

    @contextmanager
    def measure(self, part: object) -> Iterator[None]:
        started, before = time.process_time(), self.total
        try:
            yield
        finally:
            own = time.process_time() - started - (self.total - before)
            self.parts[part] = self.parts.get(part, 0.0) + own
            self.total += own
