"""Whole processes by the clock, on a model that no cache has seen, against `pm.sample`."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import median
from typing import Any

import pandas as pd

from bayesbench.bench.catalogue import built_in_cases
from bayesbench.core.errors import unknown
from benchmarks.suites.measures import ratio
from benchmarks.tables import append_csv, print_table

SMALL = ("bioassay", "radiata_pine_1", "eight_schools", "pima_1", "bod")
# From the published selection. They need a clone of posteriordb.
OTHERS = (
    "GLMM_Poisson_data-GLMM_Poisson_model",
    "Mt_data-Mt_model",
    "dogs-dogs_hierarchical",
    "lsat_data-lsat_model",
    "radon_mod-radon_county",
)
BUILD = "import sys; from benchmarks.timing import model_of; model = model_of(sys.argv[1]); "
OURS = "import bayesbench as bb; fit = bb.approximate(model); fit.summary(); print(fit.trusted)"
THEIRS = "import pymc as pm; pm.sample(model=model, progressbar=False, random_seed=0)"
# `pm.sample` is stopped once it has taken this many times the ratio that we aim at.
PATIENCE = 1.5


def _in_new_process(case: str, call: str, limit: float | None = None) -> tuple[float, str]:
    """Its seconds, and what it printed. Raises TimeoutExpired after `limit` seconds."""
    with tempfile.TemporaryDirectory() as cache:
        caches = {"BAYESBENCH_CACHE": cache, "PYTENSOR_FLAGS": f"base_compiledir={cache}"}
        started = time.perf_counter()
        done = subprocess.run(
            [sys.executable, "-c", BUILD + call, case],
            env=os.environ | caches,
            capture_output=True,
            check=True,
            text=True,
            timeout=limit,
        )
        return time.perf_counter() - started, done.stdout.strip()


def report(cases: Sequence[str] | None, csv: Path | None, target: float = 3) -> None:
    known = built_in_cases()
    if cases is None:
        cases = [*SMALL, *filter(known.__contains__, OTHERS)]
    for case in cases:
        if case not in known:
            raise unknown("case", case, known)
    found: list[dict[str, Any]] = []

    def rows() -> Iterator[list[str]]:
        for case in cases:
            ours, printed = _in_new_process(case, OURS)
            trusted, limit = printed.endswith("True"), PATIENCE * target * ours
            try:
                theirs, stopped = _in_new_process(case, THEIRS, limit)[0], False
            except subprocess.TimeoutExpired:
                theirs, stopped = limit, True
            gain, over = ratio(ours, theirs, trusted), "over " * stopped
            row = {"case": case, "trusted": trusted, "ours": ours, "theirs": theirs}
            found.append(row | {"stopped": stopped, "ratio": gain})
            append_csv(csv, "first_answers", pd.DataFrame(found[-1:]))
            verdict = "yes" if trusted else "no"
            yield [case, verdict, f"{ours:.1f}", f"{over}{theirs:.1f}", f"{over}{gain:.2f}"]

    heading = ["first answer, caches empty", "trusted", "ours, s", "pm.sample, s", "ratio"]
    print_table(heading, rows())
    if ratios := [row["ratio"] for row in found]:
        bound = "at least " * any(row["stopped"] for row in found)
        print(f"First answers, median: {bound}{median(ratios):.2f} (target {target})")
        print(f"First answers, least ratio: {min(ratios):.2f} (target 1)\n", flush=True)
