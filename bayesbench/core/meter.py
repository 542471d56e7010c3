"""CPU time spent compiling, kept apart from the time that methods spend."""

import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import jax.monitoring

# JAX announces the start and the end of tracing, lowering and compiling under this name.
JAX_COMPILES = "/jax/core/compile/"


class CompileMeter:
    """Seconds spent on each compiled part of a model. Nested parts are counted once."""

    def __init__(self) -> None:
        self.total = 0.0
        self.wall_total = 0.0
        self.parts: dict[object, float] = {}
        self.busy = False

    @contextmanager
    def measure(self, part: object) -> Iterator[None]:
        started, before = time.process_time(), self.total
        was_busy, self.busy = self.busy, True
        wall_started, wall_before = time.perf_counter(), self.wall_total
        try:
            yield
        finally:
            self.busy = was_busy
            own = time.process_time() - started - (self.total - before)
            self.parts[part] = self.parts.get(part, 0.0) + own
            self.total += own
            self.wall_total = wall_before + time.perf_counter() - wall_started

    @contextmanager
    def watch_jax(self, part: object) -> Iterator[None]:
        """Makes `part` whatever JAX compiles in this thread that belongs to no other part."""
        thread, stages = threading.get_ident(), []
        self.parts[part] = 0.0

        def begin(event: str, value: Any, **_: Any) -> None:
            if event.startswith(JAX_COMPILES) and threading.get_ident() == thread:
                stages.append(ExitStack())
                if not self.busy:
                    stages[-1].enter_context(self.measure(part))

        def end(event: str, duration_secs: float, **_: Any) -> None:
            if event.startswith(JAX_COMPILES) and threading.get_ident() == thread and stages:
                stages.pop().close()

        jax.monitoring.register_scalar_listener(begin)
        jax.monitoring.register_event_duration_secs_listener(end)
        try:
            yield
        finally:
            jax.monitoring.unregister_scalar_listener(begin)
            jax.monitoring.unregister_event_duration_listener(end)
