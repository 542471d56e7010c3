"""First and later calls in a new process, against PyMC's and pymc-extras' own."""

import json
import os
import subprocess
import sys
import tempfile
import time
from importlib.util import find_spec
from statistics import median
from typing import NamedTuple

CASES = ("bioassay", "radiata_pine_1", "eight_schools", "pima_1", "bod")
CALLS = {
    "auto": "import bayesbench as bb; fit = bb.approximate(model); fit.summary()",
    "sample": "import pymc as pm; pm.sample(model=model, progressbar=False, random_seed=0)",
    "laplace": "import bayesbench as bb; bb.approximate(model, 'laplace').summary()",
    "extras": "import pymc_extras as px; px.fit_laplace(model=model, progressbar=False)",
}
PROGRAM = """
import json, sys
from benchmarks.timing import model_of, once
model = model_of(sys.argv[1])
names = {"model": model}
calls = [once(lambda: exec(sys.argv[2], names)).wall for _ in range(int(sys.argv[3]))]
print(json.dumps([calls, "fit" in names and names["fit"].trusted]))
"""


class Process(NamedTuple):
    """The seconds of the whole process and of each call in it, and the verdict of `auto`."""

    seconds: float
    calls: list[float]
    trusted: bool


def in_new_process(
    case: str, call: str, cache: str, calls: int = 1, limit: float | None = None
) -> Process:
    """Raises TimeoutExpired if it lasts longer than `limit` seconds."""
    caches = {"BAYESBENCH_CACHE": cache, "PYTENSOR_FLAGS": f"base_compiledir={cache}"}
    started = time.perf_counter()
    done = subprocess.run(
        [sys.executable, "-c", PROGRAM, case, CALLS[call], str(calls)],
        env=os.environ | caches,
        capture_output=True,
        check=True,
        text=True,
        timeout=limit,
    )
    return Process(time.perf_counter() - started, *json.loads(done.stdout.splitlines()[-1]))


def report() -> None:
    ratios: dict[str, list[float]] = {}

    def note(case: str, what: str, ours: float, theirs: float) -> None:
        ratios.setdefault(what, []).append(theirs / ours)
        print(f"| {case} | {what} | {ours:.3f} | {theirs:.2f} | {theirs / ours:.1f} |", flush=True)

    print("| case | what | ours, s | theirs, s | ratio |\n|---|---|---|---|---|")
    for case in CASES:
        with tempfile.TemporaryDirectory() as cache:
            for state in ("empty", "filled"):
                ours, theirs = (in_new_process(case, call, cache)[0] for call in ("auto", "sample"))
                note(
                    case, f"new process against pm.sample, caches {state} (target 2)", ours, theirs
                )
        if find_spec("pymc_extras"):
            with tempfile.TemporaryDirectory() as cache:
                mine, extras = (
                    in_new_process(case, call, cache, 2)[1] for call in ("laplace", "extras")
                )
            for which, ours, theirs in zip(("first", "later"), mine, extras, strict=True):
                note(case, f"laplace against fit_laplace, {which} call (target 5)", ours, theirs)
    print()
    for what, found in ratios.items():
        print(f"Median, {what}: {median(found):.1f}")
