"""Timing a warm call, and building the models to time."""

import time
from collections.abc import Callable
from statistics import median
from typing import Any, NamedTuple

from bayesbench.bench.case import load_case
from bayesbench.bench.catalogue import built_in_cases, family_case


class Seconds(NamedTuple):
    wall: float
    cpu: float


def once(call: Callable[[], Any]) -> Seconds:
    wall, cpu = time.perf_counter(), time.process_time()
    call()
    return Seconds(time.perf_counter() - wall, time.process_time() - cpu)


def repeated(call: Callable[[], Any]) -> Seconds:
    """The median of up to seven calls, or of as many as fit in two seconds."""
    runs = [once(call)]
    while len(runs) < 7 and sum(run.wall for run in runs) < 2:
        runs.append(once(call))
    return Seconds(*map(median, zip(*runs, strict=True)))


def model_of(name: str, **knobs: int) -> Any:
    return load_case(family_case(name, **knobs) if knobs else built_in_cases()[name]).model
