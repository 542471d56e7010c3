"""Measures each target of the everyday suite, with the held-out models apart."""

import tempfile
from collections.abc import Iterator, Sequence
from math import isnan
from statistics import geometric_mean, median

from bayesbench.bench.catalogue import suite
from bayesbench.core.errors import unknown
from benchmarks.everyday.measures import Measure, measure
from benchmarks.everyday.stored import StoredTruth
from benchmarks.first_answer import in_new_process
from benchmarks.processes import one_thread_pool
from benchmarks.tables import print_table

PARTS = ("verdicts", "speed", "classics", "first")
HALVES = {"everyday": "13 of 14", "untuned": "85%"}
CLASSICS = ("cbpp", "sleep_study", "eight_schools", "pumps")
# A new process takes tens of seconds, so five kinds of different structure stand for all.
FIRST = tuple(f"everyday_{kind}" for kind in ("glm", "crossed", "slopes", "gp", "sports"))


def report(parts: Sequence[str], cases: Sequence[str] | None) -> None:
    known = [*suite("everyday"), *CLASSICS]
    for case in cases or []:
        if case not in known:
            raise unknown("case", case, known)
    chosen = [case for case in known if case in (cases or known)]
    if {"verdicts", "speed"} & set(parts):
        for half in HALVES:
            _half(half, [case for case in chosen if case.startswith(half)], "speed" in parts)
    if "classics" in parts and (classics := [case for case in chosen if case in CLASSICS]):
        least = min(found.ratio for found in _table(classics, scored=False, timed=True))
        print(f"The least ratio of the classics: {least:.1f} (target 15)\n")
    if "first" in parts:
        _first_answers(chosen if cases else FIRST)


def _half(half: str, cases: Sequence[str], timed: bool) -> None:
    if missing := [case for case in cases if not StoredTruth.exists(case)]:
        print(f"Left out, for want of a certified truth: {', '.join(missing)}\n")
    if not (cases := [case for case in cases if case not in missing]):
        return
    found = _table(cases, scored=True, timed=timed)
    right = sum(one.earns_credit for one in found)
    print(f"{half}, right and trusted: {right} of {len(found)} (target {HALVES[half]})")
    print(f"{half}, wrongly trusted: {sum(one.wrongly_trusted for one in found)} (target 0)")
    if timed:
        ratio = geometric_mean(one.ratio for one in found)
        print(f"{half}, geometric mean of the ratios: {ratio:.1f} (target 30)")
    print()


def _table(cases: Sequence[str], scored: bool, timed: bool) -> list[Measure]:
    found: list[Measure] = []

    def rows() -> Iterator[list[str]]:
        with one_thread_pool(1) as pool:
            for case in cases:
                found.append(one := pool.submit(measure, case, scored, timed).result())
                figures = [one.error, one.ours, one.theirs, one.ess, one.ratio]
                cells = zip(figures, (".3f", ".3f", ".1f", ".0f", ".1f"), strict=True)
                verdict = "WRONGLY" if one.wrongly_trusted else "yes" if one.trusted else "no"
                yield [
                    case,
                    verdict,
                    *("" if isnan(x) else format(x, f) for x, f in cells),
                    one.note,
                ]

    costs = ["ours, CPU s", "sampler, CPU s", "from an ESS of", "ratio"]
    print_table(["case", "trusted", "error", *costs, "worst scalar, and doubts"], rows())
    return found


def _first_answers(cases: Sequence[str]) -> None:
    """Whole processes by the clock, on a model that no cache has seen."""
    ratios = []

    def rows() -> Iterator[list[str]]:
        for case in cases:
            with tempfile.TemporaryDirectory() as cache:
                ours, theirs = (in_new_process(case, call, cache)[0] for call in ("auto", "sample"))
            ratios.append(theirs / ours)
            yield [case, f"{ours:.1f}", f"{theirs:.1f}", f"{theirs / ours:.1f}"]

    print_table(["first answer, caches empty", "ours, s", "pm.sample, s", "ratio"], rows())
    print(f"The median ratio of first answers: {median(ratios):.1f} (target 3)")
