"""Holds the published tables against the project's targets."""

from collections.abc import Iterator, Mapping
from math import isnan, nan
from statistics import geometric_mean
from typing import NamedTuple

import pandas as pd

from bayesbench.bench.report.wording import MISSING, number
from benchmarks.calibration.fits import WRONGLY_TRUSTED
from benchmarks.publish.summary import markdown
from benchmarks.suites.gradients import MOST_GROWTH
from benchmarks.suites.measures import RIGHT
from benchmarks.suites.report import EVERYDAY, WORKING

# For each large case: its name on the page, and the least ratio to R's faster package.
AGAINST_R = {
    "large_crossed_normal": ("Crossed normal effects, the least of three data sets", 2),
    "large_counts": ("AR(1) counts, the least of three data sets", 2),
    "large_lectures": ("InstEval", 2),
    "large_aggression": ("VerbAgg", 1),
}

type Tables = Mapping[str, pd.DataFrame]


class Target(NamedTuple):
    """`measured` is NaN if that part of `make publish` is absent."""

    what: str
    measured: float
    least: float | None = None
    most: float | None = None

    @property
    def cells(self) -> dict[str, str]:
        if self.most is None:
            assert self.least is not None
            bound, met = f"≥ {self.least:g}", self.measured >= self.least
        else:
            bound, met = f"≤ {self.most:g}", self.measured <= self.most
        state = MISSING if isnan(self.measured) else "yes" if met else "**no**"
        return {"What": self.what, "Target": bound, "Measured": number(self.measured), "Met": state}


def table(tables: Tables) -> str:
    targets = [*_of_verdicts(tables), *_of_speed(tables["models"]), *_of_growth(tables)]
    if "large/against-r" in tables:
        ratios = tables["large/against-r"].groupby("case")["ratio"].min()
        for case, (name, least) in AGAINST_R.items():
            targets.append(Target(f"Against R: {name}", ratios.get(case, nan), least))
    return markdown(pd.DataFrame([target.cells for target in targets]))


def _of_verdicts(tables: Tables) -> Iterator[Target]:
    models = tables["models"]
    wrong = models["verdict"].eq(WRONGLY_TRUSTED).sum()
    if "calibration" in tables:
        wrong += tables["calibration"][WRONGLY_TRUSTED].sum()
    yield Target("Wrongly trusted: `auto` on every suite, and the calibration", wrong, most=0)
    names, right = models["suite"] + "/" + models["case"], models["verdict"].eq(RIGHT) * 100.0
    for what, prefix, least in (
        ("the eight `working_` models", "working/working_", 100),
        ("the eight `unseen_` models", "working/unseen_", 87.5),
        ("`everyday`", "everyday/", 100),
        ("the `posteriordb` selection", "posteriordb/", 90),
    ):
        share = right[names.str.startswith(prefix)].mean()
        yield Target(f"Trusted and not wrong, in %: {what}", share, least)
    exact = models[models["suite"].eq("large") & models["truth"].eq("exact")]
    yield Target("The worst error on the exact truths of `large`", exact["error"].max(), most=0.05)


def _of_speed(models: pd.DataFrame) -> Iterator[Target]:
    for suite in (WORKING, EVERYDAY):
        own, name = models[models["suite"].eq(suite.name)], f"`{suite.name}`"
        refits, first = (own[column].dropna().astype(float) for column in ("ratio", "first_ratio"))
        mean = geometric_mean(refits) if len(refits) else nan
        yield Target(f"Refits of {name}, in geometric mean", mean, suite.mean_ratio)
        yield Target(f"The slowest of the {name} refits", refits.min(), suite.least_ratio)
        yield Target(f"First answers on {name}, in the median", first.median(), suite.first_ratio)
        yield Target(f"The slowest of the {name} first answers", first.min(), 1)


def _of_growth(tables: Tables) -> Iterator[Target]:
    if "gradients" in tables:
        steps = tables["gradients"].sort_values("size").groupby("knob")
        for column, cost in (("microseconds", "time"), ("megabytes", "memory")):
            growth = (steps[column].last() / steps[column].first()).max()
            what = f"A gradient's {cost} at ten times the size, at worst"
            yield Target(what, growth, most=MOST_GROWTH)
    if "large/chain" in tables:
        short, long = (tables["large/chain"].iloc[row] for row in (0, -1))
        growth = long["CPU s"] / short["CPU s"] if len(tables["large/chain"]) > 1 else nan
        yield Target("The time for 100,000 counts over that for 10,000", growth, most=13)
        yield Target("The GB for 100,000 counts", nan if isnan(growth) else long["GB"], most=2)
