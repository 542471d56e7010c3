"""The CPU time that R's packages need for a point estimate, on the same data."""

import math
import os
import resource
import shutil
import subprocess
import tempfile
from functools import partial
from pathlib import Path

import pandas as pd

_CROSSED = "y ~ x + (1|rater) + (1|item)"
_LECTURES = "y ~ x + (1|student) + (1|lecturer) + (1|department)"
_ANSWERS = "y ~ . - person - item + (1|person) + (1|item)"
# For each case, each package's call. lme4 has no AR(1), and neither has volatility or BYM2.
CALLS = {
    "large_crossed_normal": {
        "lme4": f"lmer({_CROSSED}, d, REML = FALSE)",
        "glmmTMB": f"glmmTMB({_CROSSED}, d)",
    },
    "large_lectures": {
        "lme4": f"lmer({_LECTURES}, d, REML = FALSE)",
        "glmmTMB": f"glmmTMB({_LECTURES}, d)",
    },
    "large_aggression": {
        "glmmTMB": f"glmmTMB(formula(terms({_ANSWERS}, data = d, simplify = TRUE)), d, binomial)",
        "lme4": f"glmer(formula(terms({_ANSWERS}, data = d, simplify = TRUE)), d, binomial)",
    },
    "large_counts": {
        "glmmTMB": "glmmTMB(y ~ ar1(time + 0|g), transform(d, time = factor(time), g = 1), poisson)"
    },
}
PROGRAM = """
suppressMessages(library({package})); d <- read.csv(commandArgs(TRUE)[1])
cat(sum(system.time(suppressWarnings({call}))[1:2]))
"""
# Starting R and loading a package take no more CPU time than this.
LOADING_SECONDS = 4.0


class NoR(Exception):
    pass


def fastest(case: str, table: pd.DataFrame) -> tuple[str, float]:
    """The package and its seconds. A later one is stopped once it cannot win."""
    if not shutil.which("Rscript"):
        raise NoR("R is missing. On Debian: apt-get install r-cran-lme4 r-cran-glmmtmb")
    seconds: dict[str, float] = {}
    with tempfile.TemporaryDirectory() as folder:
        table.to_csv(path := Path(folder) / "data.csv", index=False)
        for package, call in CALLS[case].items():
            most = math.ceil(min(seconds.values()) + LOADING_SECONDS) if seconds else -1
            done = subprocess.run(
                ["Rscript", "-e", PROGRAM.format(package=package, call=call), path],
                capture_output=True,
                text=True,
                env=os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"},
                preexec_fn=partial(resource.setrlimit, resource.RLIMIT_CPU, (most, most)),
            )
            if seconds and done.returncode < 0:
                continue
            if done.returncode:
                raise NoR(f"R could not run {package}: {done.stderr.strip()}")
            seconds[package] = float(done.stdout.split()[-1])
    return min(seconds.items(), key=lambda pair: pair[1])
