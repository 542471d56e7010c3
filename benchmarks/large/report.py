"""Measures each target of the large suite, against exact answers, R and nutpie."""

import inspect
from collections.abc import Iterator, Sequence
from math import isnan
from statistics import geometric_mean

from bayesbench.bench.catalogue import suite
from bayesbench.core.errors import unknown
from benchmarks.large import peers
from benchmarks.large.measures import Measure, measure, module_of, nutpie_seconds, truth_of
from benchmarks.processes import alone
from benchmarks.tables import print_table

PARTS = ("fits", "forms", "nutpie", "chain")
LENGTHS = (10_000, 100_000)
HEADINGS = ["trusted", "error", "first, s", "warm, s", "GB", "worst scalar, and doubts"]


def report(parts: Sequence[str], cases: Sequence[str] | None) -> None:
    for case in cases or []:
        if case not in suite("large"):
            raise unknown("case", case, suite("large"))
    if set(parts) - {"chain"}:
        found = _fits(cases or suite("large"), both_forms="forms" in parts)
        _against_r(found)
        if "nutpie" in parts:
            _against_nutpie(found)
    if "chain" in parts:
        short, long = (alone(measure, "large_counts", None, length=length) for length in LENGTHS)
        rows = ([f"{n:,}", *_cells(one)] for n, one in zip(LENGTHS, (short, long), strict=True))
        print_table(["length of a chain", *HEADINGS], rows)
        print(f"Ten times the chain: {long.warm / short.warm:.1f} times the time (target 13)\n")


def _cells(one: Measure) -> list[str]:
    figures = (f"{figure:.1f}" for figure in (one.first, one.warm, one.gigabytes))
    error = "" if isnan(one.error) else f"{one.error:.3f}"
    return ["yes" if one.trusted else "no", error, *figures, one.note]


def _fits(cases: Sequence[str], both_forms: bool) -> dict[str, Measure]:
    """The measures of each case in the form that the suite uses."""
    found: dict[str, Measure] = {}

    def rows() -> Iterator[list[str]]:
        for case in cases:
            truth = alone(truth_of, case)
            usual = inspect.signature(module_of(case).model).parameters["centred"].default
            for centred in [usual, not usual][: 1 + both_forms]:
                one = alone(measure, case, truth, centred=centred)
                found.setdefault(case, one)
                yield [case, "centred" if centred else "non-centred", *_cells(one)]

    print_table(["case", "form", *HEADINGS], rows())
    return found


def _against_r(found: dict[str, Measure]) -> None:
    ratios = []

    def rows() -> Iterator[list[str]]:
        for case in filter(peers.CALLS.__contains__, found):
            package, seconds = peers.fastest(case, module_of(case).data())
            ratios.append(seconds / found[case].warm)
            yield [case, package, f"{seconds:.1f}", f"{found[case].warm:.1f}", f"{ratios[-1]:.2f}"]

    try:
        print_table(["case", "faster package", "its CPU s", "ours", "ratio"], rows())
    except peers.NoR as reason:
        print(f"No comparison with R. {reason}\n")
    else:
        if ratios:
            print(f"Geometric mean against R: {geometric_mean(ratios):.2f} (target 3)\n")


def _against_nutpie(found: dict[str, Measure]) -> None:
    def rows() -> Iterator[list[str]]:
        for case, one in found.items():
            seconds, ess = alone(nutpie_seconds, case)
            yield [
                case,
                *(f"{x:.0f}" for x in (seconds, ess, seconds / one.warm, seconds / one.first)),
            ]

    ratios = ["over warm (target 300)", "over first (target 10)"]
    print_table(["case", "nutpie, CPU s", "from an ESS of", *ratios], rows())
