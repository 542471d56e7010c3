"""The time that one fit spends compiling, kept apart from the time that its method spends."""

import time
from collections.abc import Hashable, Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from typing import Any

import jax.monitoring

# JAX announces the start and the end of tracing, lowering and compiling under this name.
JAX_COMPILES = "/jax/core/compile/"


class CompileMeter:
    """`total` and `wall_total` are what this fit spent. `parts` has the CPU seconds of each
    compiled part that it used, whichever fit paid for them. Nested parts are counted once.
    """

    def __init__(self) -> None:
        self.total = self.wall_total = 0.0
        self.parts: dict[Hashable, float] = {}
        self.busy = False

    @contextmanager
    def measure(self, part: Hashable = None) -> Iterator[None]:
        """Without a `part`, as for an import, the time counts as neither compilation nor work."""
        started, before = time.process_time(), self.total
        was_busy, self.busy = self.busy, True
        wall_started, wall_before = time.perf_counter(), self.wall_total
        try:
            yield
        finally:
            self.busy = was_busy
            own = time.process_time() - started - (self.total - before)
            if part is not None:
                self.parts[part] = self.parts.get(part, 0.0) + own
            self.total += own
            self.wall_total = wall_before + time.perf_counter() - wall_started

    @contextmanager
    def watching_jax(self) -> Iterator[None]:
        """Measures whatever JAX compiles in this thread that belongs to no other part."""
        token = _WATCHING.set((self, []))
        try:
            yield
        finally:
            _WATCHING.reset(token)


_WATCHING: ContextVar[tuple[CompileMeter, list[ExitStack]] | None] = ContextVar("", default=None)


def _begin(event: str, value: Any, **_: Any) -> None:
    if (watching := _WATCHING.get()) and event.startswith(JAX_COMPILES):
        meter, stages = watching
        stages.append(ExitStack())
        if not meter.busy:
            stages[-1].enter_context(meter.measure("method"))


def _end(event: str, duration_secs: float, **_: Any) -> None:
    if (watching := _WATCHING.get()) and event.startswith(JAX_COMPILES) and watching[1]:
        watching[1].pop().close()


jax.monitoring.register_scalar_listener(_begin)
jax.monitoring.register_event_duration_secs_listener(_end)
