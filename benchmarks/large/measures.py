"""Fits of one large case. Each runs in a process of its own."""

import os
import resource
import tempfile
import time
from dataclasses import asdict
from importlib import import_module
from typing import Any

import bayesbench as bb
from bayesbench.bench.scoring.families import family_of_fit
from bayesbench.methods import find_method
from benchmarks.errors import summary_of
from benchmarks.large.datasets import MODELS, OTHERS
from benchmarks.suites.measures import judged
from benchmarks.suites.stored import StoredTruth
from benchmarks.yardstick import sampler_cost

type Row = dict[str, Any]


def module_of(case: str) -> Any:
    return import_module(f"bayesbench.cases.large.{case.removeprefix('large_')}")


def truth_of(case: str) -> StoredTruth | None:
    if not hasattr(module := module_of(case), "exact"):
        return None
    exact = module.exact()
    return StoredTruth(
        how="exact", moments={k: (exact["mean"][k], exact["sd"][k]) for k in exact["sd"]}
    )


def measure(case: str, truth: StoredTruth | None, other: str = "", **knobs: Any) -> Row:
    """A row of refits.csv, for the case's own data or for an `other` data set.

    In CPU seconds, `first` includes compilation with an empty cache, and `ours` leaves it out.
    """
    model = MODELS[case](OTHERS[case][other]()) if other else module_of(case).model(**knobs)
    with tempfile.TemporaryDirectory() as os.environ["BAYESBENCH_CACHE"]:
        started = time.process_time()
        summary_of(fit := bb.approximate(model))
        first = time.process_time() - started
    return asdict(judged(case, 0, fit, truth)) | {
        "method": "auto",
        "family": family_of_fit(find_method("auto"), fit.diagnostics),
        "ours": fit.seconds,
        "first": first,
        "gigabytes": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20,
    }


def nutpie_seconds(case: str) -> tuple[float, float]:
    model = module_of(case).model()
    return sampler_cost(model, bb.approximate(model))[:2]
