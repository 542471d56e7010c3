"""What a gradient costs within a whole fit, at ten times the rows, dimension or groups."""

import resource
import sys
from argparse import Namespace
from collections.abc import Iterator
from functools import cache
from typing import Any, NamedTuple

import pandas as pd

import bayesbench as bb
from benchmarks.processes import alone
from benchmarks.tables import append_csv, print_table
from benchmarks.timing import model_of

# For each knob, its family and the sizes of the smaller model.
STEPS = {
    "rows": ("logistic_regression", {"rows": 1000, "dimension": 20}),
    "dimension": ("logistic_regression", {"rows": 1000, "dimension": 20}),
    "groups": ("random_intercept_logistic", {"groups": 100, "rows_per_group": 5}),
}
# The target for a gradient's time and memory at ten times the size.
MOST_GROWTH = 11


class Usage(NamedTuple):
    """`megabytes` is what the fit, with its compilation, adds to the process's peak."""

    microseconds: float
    megabytes: float
    gradients: int
    trusted: bool


def _peak_megabytes() -> float:
    unit = 2**20 if sys.platform == "darwin" else 2**10
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / unit


def usage(family: str, knobs: dict[str, int], options: dict[str, Any]) -> Usage:
    model, approximate = model_of(family, **knobs), bb.approximate  # which imports the library
    before = _peak_megabytes()
    fit = approximate(model, **options)
    microseconds = 1e6 * fit.seconds / fit.evaluations
    return Usage(microseconds, _peak_megabytes() - before, fit.evaluations, fit.trusted)


def report(asked: Namespace, options: dict[str, Any]) -> None:
    @cache
    def measured(family: str, **knobs: int) -> Usage:
        return alone(usage, family, knobs, {"method": "hamiltonian"} | options)

    def rows() -> Iterator[list[str]]:
        for knob, (family, knobs) in STEPS.items():
            sizes = [knobs[knob], 10 * knobs[knob]]
            small, large = (measured(family, **knobs | {knob: size}) for size in sizes)
            both = pd.DataFrame([small, large]).assign(knob=knob, size=sizes)
            append_csv(asked.csv, "gradients", both)
            yield [
                f"{sizes[0]:,} to {sizes[1]:,}, {knob}",
                f"{small.gradients:,} to {large.gradients:,}",
                f"{small.microseconds:.1f} to {large.microseconds:.1f}",
                f"{large.microseconds / small.microseconds:.1f}",
                f"{small.megabytes:.0f} to {large.megabytes:.0f}",
                f"{large.megabytes / small.megabytes:.1f}",
                "yes" if small.trusted and large.trusted else "no",
            ]

    growth = f"ratio (target {MOST_GROWTH})"
    costs = ["CPU microseconds each", growth, "added MB", growth]
    print_table(["step", "gradients", *costs, "trusted"], rows())
