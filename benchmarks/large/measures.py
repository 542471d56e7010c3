"""Fits of one large case. Each runs in a process of its own."""

import os
import resource
import tempfile
import time
from dataclasses import dataclass
from importlib import import_module
from math import nan
from typing import Any

import bayesbench as bb
from benchmarks.suites.stored import StoredTruth
from benchmarks.timing import once
from benchmarks.yardstick import sampler_cost


@dataclass(frozen=True)
class Measure:
    """CPU seconds. `first` includes compilation, with an empty cache."""

    trusted: bool
    error: float
    first: float
    warm: float
    gigabytes: float
    note: str


def module_of(case: str) -> Any:
    return import_module(f"bayesbench.cases.large.{case.removeprefix('large_')}")


def truth_of(case: str) -> StoredTruth | None:
    if not hasattr(module := module_of(case), "exact"):
        return None
    exact = module.exact()
    return StoredTruth(
        how="exact", moments={k: (exact["mean"][k], exact["sd"][k]) for k in exact["sd"]}
    )


def measure(case: str, truth: StoredTruth | None, **knobs: Any) -> Measure:
    model = module_of(case).model(**knobs)
    with tempfile.TemporaryDirectory() as os.environ["BAYESBENCH_CACHE"]:
        started = time.process_time()
        fit = bb.approximate(model)
        label, error = truth.worst_error(fit) if truth else ("", nan)
        first, trusted, note = time.process_time() - started, fit.trusted, f"{label} {fit.reason}"
        del fit
        warm = once(lambda: bb.approximate(model).summary()).cpu
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    return Measure(trusted, error, first, warm, peak, note.strip())


def nutpie_seconds(case: str) -> tuple[float, float]:
    model = module_of(case).model()
    return sampler_cost(model, bb.approximate(model))[:2]
