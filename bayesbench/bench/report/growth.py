"""Finds the runs of a family along one size knob."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from bayesbench.bench.files import CaseFolder, slug
from bayesbench.bench.records import CaseRecord, load
from bayesbench.bench.report import judging


@dataclass(frozen=True, eq=False)
class Growth:
    """Cases that differ in `knob` alone.

    `rows` has a scored answer for each method and `size`. `winners` pairs each size with the
    answer that is advised there, or with None. `nuts_seconds` is indexed by size.
    """

    title: str
    knob: str
    rows: pd.DataFrame
    winners: list[tuple[int, Any]]
    nuts_seconds: pd.Series

    @property
    def name(self) -> str:
        return f"growth-{slug(self.title)}"


def find_growths(out: Path, judged: judging.Judged) -> Iterator[Growth]:
    # The setting that a user would be advised, or else that of the map.
    choices = pd.concat(
        [judging.solving(judged.answers, ("case", "method")), judging.on_the_map(judged.answers)]
    )
    choices = choices[np.isfinite(choices["floored_error"])].drop_duplicates(["case", "method"])
    winners = {row.case: row for row in judging.advised(judged.answers).itertuples()}
    baselines = judged.baselines
    nuts_seconds = baselines["yardstick_seconds"].where(baselines["certified_nuts"])
    for (title, knob), members in _series(out, judged.cases).items():
        sizes = pd.Series(members, name="size").sort_values().drop_duplicates()
        rows = choices.join(sizes, on="case", how="inner")
        if len(sizes) > 1 and len(rows):
            fastest = [(size, winners.get(case)) for case, size in sizes.items()]
            nuts = nuts_seconds[sizes.index].set_axis(sizes).dropna()
            yield Growth(title, knob, rows, fastest, nuts)


def _series(out: Path, cases: pd.DataFrame) -> dict[tuple[str, str], dict[str, int]]:
    """Each member's size, by title and knob. One with two knobs belongs to two series."""
    series: dict[tuple[str, str], dict[str, int]] = defaultdict(dict)
    for case in cases.loc[cases["status"].eq("ok") & cases["family"].ne(""), "case"]:
        record = load(CaseRecord, CaseFolder(out, case).description)
        knobs = sorted(record.parameters.items())
        for knob, size in knobs:
            if isinstance(size, int):
                held = "".join(f", {name}={value}" for name, value in knobs if name != knob)
                series[f"{record.family} by {knob}{held}", knob][case] = size
    return series
