"""Measures each target of the large suite, against exact answers, R and nutpie."""

import inspect
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from pathlib import Path

import pandas as pd

from bayesbench.bench.catalogue import suite
from bayesbench.core.errors import unknown
from benchmarks.large import peers
from benchmarks.large.datasets import OTHERS
from benchmarks.large.measures import Row, measure, module_of, nutpie_seconds, truth_of
from benchmarks.processes import alone
from benchmarks.tables import append_csv, print_table

PARTS = ("fits", "truths", "forms", "nutpie", "chain")
LENGTHS = (10_000, 100_000)
# The headings of a fit's figures, and their keys.
FIGURES = {"verdict": "verdict", "CPU s": "ours", "with compilation": "first", "GB": "gigabytes"}


def report(parts: Sequence[str], cases: Sequence[str] | None, folder: Path | None) -> None:
    for case in cases or []:
        if case not in suite("large"):
            raise unknown("case", case, suite("large"))
    if set(parts) - {"chain"}:
        found: dict[str, Row] = {}
        _show("fits", _fits(cases or suite("large"), parts, folder, found), folder)
        try:
            _show("against-r", _against_r(found), folder)
        except peers.NoR as reason:
            print(f"No comparison with R. {reason}\n")
    if "chain" in parts:
        rows = (
            {"length of a chain": n} | _figures(alone(measure, "large_counts", None, length=n))
            for n in LENGTHS
        )
        _show("chain", rows, folder)


def _show(name: str, rows: Iterable[Row], folder: Path | None) -> None:
    def cells(first: Row) -> Iterator[list[object]]:
        for row in chain([first], rest):
            append_csv(folder, name, table := pd.DataFrame([row]).round(3))
            yield table.fillna("").iloc[0].tolist()

    if first := next(rest := iter(rows), None):
        print_table(list(first), cells(first))


def _figures(one: Row) -> Row:
    return {heading: one[key] for heading, key in FIGURES.items()}


def _fits(
    cases: Sequence[str], parts: Sequence[str], folder: Path | None, found: dict[str, Row]
) -> Iterator[Row]:
    """Each case's fit in the form that the suite uses goes into `found`, and into refits.csv."""
    for case in cases:
        truth = alone(truth_of, case) if "truths" in parts else None
        usual = inspect.signature(module_of(case).model).parameters["centred"].default
        for centred in [usual, not usual][: 1 + ("forms" in parts)]:
            one = alone(measure, case, truth, centred=centred)
            if centred == usual:
                if "nutpie" in parts:
                    one["theirs"], one["ess"] = alone(nutpie_seconds, case)
                append_csv(folder, "refits", pd.DataFrame([found.setdefault(case, one)]))
            scores = {"error": one["error"], "nutpie, CPU s": one["theirs"], "note": one["note"]}
            form = "centred" if centred else "non-centred"
            yield {"case": case, "form": form} | _figures(one) | scores


def _against_r(found: dict[str, Row]) -> Iterator[Row]:
    for case in filter(peers.CALLS.__contains__, found):
        for other, data in {"": module_of(case).data, **OTHERS.get(case, {})}.items():
            package, seconds = peers.fastest(case, data())
            one = alone(measure, case, None, other) if other else found[case]
            theirs = {"faster package": package, "its CPU s": seconds}
            yield (
                {"case": case, "data": other or "its own"}
                | _figures(one)
                | theirs
                | {"ratio": seconds / one["ours"]}
            )
