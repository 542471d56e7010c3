"""Measures each target of a suite, with its held-out half apart."""

from argparse import Namespace
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from math import isnan
from pathlib import Path
from statistics import geometric_mean
from typing import Any

import pandas as pd

from bayesbench.bench.catalogue import suite
from bayesbench.core.errors import BayesBenchError, unknown
from bayesbench.methods import find_method
from benchmarks import first_answer
from benchmarks.processes import one_thread_pool
from benchmarks.suites import gradients
from benchmarks.suites.measures import RIGHT, WRONGLY_TRUSTED, Measure, measure
from benchmarks.tables import append_csv, print_table
from benchmarks.yardstick import Cost

PARTS = ("verdicts", "speed", "first", "classics", "gradients")
CLASSICS = ("cbpp", "sleep_study", "eight_schools", "pumps")


@dataclass(frozen=True)
class Suite:
    """The targets. `halves` goes by the prefix of their cases, and the held-out one is second.

    A first answer takes two new processes, so by default the cases of `first` stand for all.
    """

    name: str
    halves: Mapping[str, str]
    mean_ratio: float
    least_ratio: float
    first_ratio: float
    first: Sequence[str]
    parts: Sequence[str]


EVERYDAY = Suite(
    "everyday",
    halves={"everyday": "all", "untuned": "all"},
    mean_ratio=10,
    least_ratio=1,
    first_ratio=4,
    first=[f"everyday_{kind}" for kind in ("glm", "crossed", "slopes", "gp", "sports")],
    parts=("verdicts", "speed", "first", "classics"),
)
WORKING = Suite(
    "working",
    halves={"working": "all", "unseen": "7 of 8"},
    mean_ratio=4,
    least_ratio=0.7,
    first_ratio=3,
    first=["working_horseshoe", "working_irt", "working_prophet", "unseen_choice", "unseen_cure"],
    parts=("verdicts", "speed", "first", "gradients"),
)


def report(of: Suite, asked: Namespace) -> None:
    parts, cases, options = asked.parts or of.parts, _chosen(of, asked), _options(asked)
    if {"verdicts", "speed"} & set(parts):
        found: list[Measure] = []
        for half, target in of.halves.items():
            members = [case for case in cases if case.startswith(f"{half}_")]
            if rows := _table(members, asked, options, timed="speed" in parts):
                _sum_up(half, rows, target, of)
                found += rows
        if len({one.case.partition("_")[0] for one in found}) > 1:
            _sum_up("both halves", found, "as above", of)
    if "classics" in parts:
        _table([case for case in CLASSICS if case in (asked.cases or CLASSICS)], asked, options)
    if "first" in parts:
        timed = [case for case in cases if asked.cases or case in of.first]
        first_answer.report(timed, asked.csv, of.first_ratio)
    if "gradients" in parts:
        gradients.report(asked, options)


def _chosen(of: Suite, asked: Namespace) -> list[str]:
    known = suite(of.name)
    for case in asked.cases or []:
        if case not in (*known, *CLASSICS):
            raise unknown("case", case, [*known, *CLASSICS])
    prefixes = dict(zip(("tuning", "held_out"), of.halves, strict=True))
    wanted = [case for case in known if case in (asked.cases or known)]
    return [case for case in wanted if case.startswith(prefixes.get(asked.half, ""))]


def _options(asked: Namespace) -> dict[str, Any]:
    """Of `approximate`."""
    options = {"max_seconds": asked.max_seconds} if asked.max_seconds else {}
    if not asked.methods:
        return options
    if len(asked.methods) > 1:
        raise BayesBenchError("A suite is measured with one method at a time.")
    find_method(asked.methods[0])
    return options | {"method": asked.methods[0]}


def _known_costs(path: Path | None) -> dict[str, Cost]:
    """The sampler's last cost for each case of an earlier run's refits.csv."""
    if path is None:
        return {}
    try:
        table = pd.read_csv(path, usecols=["case", "theirs", "ess", "sampler"]).dropna()
    except (OSError, ValueError) as error:
        raise BayesBenchError(f"{path} is no refits.csv of an earlier run. {error}") from None
    return {row.case: Cost(row.theirs, row.ess, row.sampler) for row in table.itertuples()}


def _table(
    cases: Sequence[str], asked: Namespace, options: dict[str, Any], timed: bool = True
) -> list[Measure]:
    """Only the first seed's fit is timed."""
    found: list[Measure] = []
    known, seeds = _known_costs(asked.sampler_times), asked.seeds or range(1)

    def rows() -> Iterator[list[Any]]:
        with one_thread_pool(1) as pool:
            for case in cases:
                for seed in seeds:
                    job = case, seed, options, case not in CLASSICS, timed and seed == seeds[0]
                    found.append(one := pool.submit(measure, *job, known.get(case)).result())
                    more = {"method": options.get("method", "auto"), "ratio": one.ratio}
                    append_csv(asked.csv, "refits", pd.DataFrame([asdict(one) | more]))
                    yield _cells(one, earlier=case in known)

    verdict = ["case", "seed", "verdict", "route", "error", "allowed", "withheld"]
    costs = ["ours, CPU s", "sampler, CPU s", "from an ESS of", "ratio", "sampler"]
    print_table([*verdict, *costs, "worst scalar, and doubts"], rows())
    return found


def _cells(one: Measure, earlier: bool) -> list[Any]:
    def figure(value: float, digits: int) -> str:
        return "" if isnan(value) else f"{value:.{digits}f}"

    return [
        *(one.case, one.seed, one.verdict, one.route),
        *(figure(one.error, 3), figure(one.allowed, 3), one.withheld),
        *(figure(one.ours, 3), figure(one.theirs, 2), figure(one.ess, 0), figure(one.ratio, 2)),
        one.sampler and one.sampler + ", from an earlier run" * earlier,
        one.note,
    ]


def _sum_up(half: str, found: Sequence[Measure], target: str, of: Suite) -> None:
    right, wrong = (sum(one.verdict == v for one in found) for v in (RIGHT, WRONGLY_TRUSTED))
    print(f"{half}, right and trusted: {right} of {len(found)} (target {target})")
    print(f"{half}, wrongly trusted: {wrong} (target 0)")
    print(f"{half}, with moments withheld: {sum(one.withheld > 0 for one in found)}")
    if ratios := [one.ratio for one in found if not isnan(one.ratio)]:
        print(f"{half}, geometric mean: {geometric_mean(ratios):.2f} (target {of.mean_ratio})")
        print(f"{half}, least ratio: {min(ratios):.2f} (target {of.least_ratio})")
    print(flush=True)
