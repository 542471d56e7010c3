"""The tables of the first page."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from operator import attrgetter
from typing import Any

import pandas as pd

from bayesbench.bench.catalogue import headline
from bayesbench.bench.files import slug
from bayesbench.bench.report import judging, wording
from bayesbench.bench.report.costs import COSTS, TARGETS, YARDSTICK
from bayesbench.bench.report.files import answer_key
from bayesbench.bench.report.judging import ADAPTATIONS, Judged
from bayesbench.bench.report.tables import columns
from bayesbench.bench.report.tables.table import Cell, Column, Table
from bayesbench.bench.report.wording import UNCERTIFIED, duration, plural
from bayesbench.methods import built_in_methods

DIFFICULTIES = {"easy": 0, "moderate": 1, "hard": 2, "extreme": 3}
TRUTHS = {"exact": "exact answer", "mcmc": "certified", "uncertified": "uncertified", "": "none"}
UNDESCRIBED = "No description was recorded. It is the first line of the method's docstring."


def leaderboard_table(board: pd.DataFrame, name: str = "leaderboard") -> Table:
    def solved(row: Any) -> Cell:
        some = f"+{row.solved_on_some_seeds} on some seeds" * bool(row.solved_on_some_seeds)
        return Cell(f"{row.solved} of {row.cases}" + UNCERTIFIED * bool(row.uncertified), some)

    def wrong(row: Any) -> Cell:
        count, elsewhere = row.wrongly_trusted, row.wrong_at_other_settings
        note = f"{elsewhere} at other settings" * bool(elsewhere)
        return Cell(f"! {count}", note, "wrong") if count else Cell("0", note)

    def error(row: Any) -> str:
        return wording.error(row.floored_error, row.floored_error * row.error_is_bound)

    counted = ["solved", "cases", "seeds", "solved_on_some_seeds", "coarsest_noise", "uncertified"]
    errors = ["floored_error", "error_is_bound"]
    faults = ["wrongly_trusted", "wrong_at_other_settings"]
    note = (
        "A row is one setting, the same on every case, and counts are of cases. Rank goes by cases "
        "solved, so a skip costs as much as a miss, and then by cases wrongly trusted; equal ranks "
        "are ties. The median error is over all cases, and is left out unless more than half were "
        "answered; ≤ marks one that the noise hides. The time and the speedups are geometric "
        "means over the cases timed: those solved that have a certified run of NUTS, if any has."
    )
    if (noise := board["coarsest_noise"].max()) > judging.TOLERANCE:
        note += f" Some cases count as solved within a noise of up to {wording.number(noise)}."
    if board["uncertified"].any():
        note += f" {UNCERTIFIED} Includes a case whose gold standard is uncertified."
    shown = [
        columns.method(lambda row: f"#method-{slug(row.method)}"),
        columns.number("Rank", "rank"),
        Column("Solved", counted, solved, "number", attrgetter("solved"), largest_first=True),
        columns.number("Solved and trusted", "solved_and_trusted", largest_first=True),
        Column("Wrongly trusted", faults, wrong, "number", attrgetter("wrongly_trusted")),
        columns.number("Skipped", "skipped"),
        columns.number("Failed", "failed"),
        *columns.withheld(board),
        Column("Median error", errors, error, "number", attrgetter("floored_error")),
        replace(columns.number("Refit time", "seconds", duration), in_brief=False),
        *columns.speedups(),
        columns.number("Cases timed", "timed_cases", largest_first=True),
    ]
    return Table(name, board, shown, note)


def reach_table(reached: pd.DataFrame, judged: Judged, methods: Sequence[str]) -> Table:
    """From `costs.costs_to_reach`, for the run or for one case."""
    cases = len(judging.judged_cases(judged.answers))
    rows = pd.DataFrame({"method": [*methods, YARDSTICK]})
    rows["family"] = rows["method"].map(judged.families).fillna("chains")
    rows = rows[rows["method"].isin(reached["method"])]
    for k, target in enumerate(TARGETS):
        groups = reached[reached["target"].eq(target)].groupby("method")
        figures = groups[list(COSTS)].agg(judging.typical)
        figures = figures.assign(cases=groups.size(), setting=groups["setting"].first())
        rows = rows.join(figures.add_suffix(f"_{k}"), on="method")
        rows = rows.fillna({f"cases_{k}": 0, f"setting_{k}": ""})
    shown = [Column("Method", ["method", "family"], columns.method_cell)]
    for k, target in enumerate(TARGETS):
        shown += [
            columns.number(f"Cases within {target}", f"cases_{k}", largest_first=True)
            if cases > 1
            else columns.text(f"Setting for {target}", f"setting_{k}"),
            columns.number(f"Gradients to {target}", f"evaluations_{k}", wording.number),
            columns.number(f"Time to {target}", f"seconds_{k}", duration),
        ]
    note = (
        "The cost of the quickest setting that is within the error, or within the noise, on every "
        "seed. An effort between those that were run might be cheaper. NUTS is scaled from the "
        "gold standard's run, warm-up included, so its cost for a large error is on the low side."
    )
    if cases > 1:
        note += (
            f" Costs are geometric means over the cases reached, of {cases}, each at its own "
            "setting, so they differ from the leaderboard's."
        )
    return Table("cost-to-reach", rows, shown, note)


def cases_table(judged: Judged) -> Table:
    names = ["method", "setting", "chosen", "family"]
    measures = ["trusted", "error", "seconds", "baseline_seconds", "speedup", "first_speedup"]
    best = judging.advised(judged.answers).set_index("case")
    sampler = ["baseline", "yardstick_adaptation", "baseline_certified"]
    rows = judged.cases.drop(columns="family").join(best[[*names, *measures]], on="case")
    rows = rows.join(judged.baselines[sampler], on="case")

    def choice(row: Any) -> Cell:
        if row.status != "ok":
            return Cell(columns.FATES[row.status], wording.message(row.reason), "plain")
        if pd.isna(row.method):
            return Cell("none", tone="miss") if row.truth else Cell("not judged")
        return columns.method_cell(row)

    def verdict(row: Any) -> Cell | str:
        if pd.isna(row.method):
            return ""
        return Cell("trusted", tone="good") if row.trusted else Cell("not trusted", tone="miss")

    def baseline(row: Any) -> Cell | str:
        if pd.isna(row.baseline_seconds):
            return wording.MISSING
        name = f"{ADAPTATIONS.get(row.yardstick_adaptation, '')} {row.baseline}".strip()
        name += ", uncertified" * (not row.baseline_certified)
        return Cell(duration(row.baseline_seconds), name)

    def truth(row: Any) -> Cell:
        return Cell(TRUTHS[row.truth], tone="miss" if row.truth == "uncertified" else "")

    shown = [
        columns.case(judged.uncertified),
        Column("Method to use", ["status", "reason", *names, "error"], choice),
        Column("Its verdict", ["trusted"], verdict),
        columns.number("Its time", "seconds", duration),
        Column(
            "Sampler's time",
            [*sampler, "baseline_seconds"],
            baseline,
            "number",
            attrgetter("baseline_seconds"),
        ),
        *columns.speedups(),
        Column(
            "Difficulty",
            ["difficulty"],
            attrgetter("difficulty"),
            order=lambda row: DIFFICULTIES.get(row.difficulty),
        ),
        columns.number("Dimension", "dimension"),
        Column("Gold standard", ["truth"], truth),
    ]
    note = (
        "The method to use is the fastest that solves the case and trusts its answer, with chains "
        "only if no deterministic one does. If none trusts it, it is the fastest that solves it."
    )
    return Table("cases", rows, shown, note)


def methods_table(answers: pd.DataFrame, methods: Sequence[str]) -> Table:
    def described(method: str) -> dict[str, str]:
        own = answers[answers["method"].eq(method)]
        choices = own.loc[own["chosen"].ne(""), ["case", "chosen"]].drop_duplicates()
        counts = Counter(choices["chosen"]).most_common()
        chose = [f"{wording.chosen(name)} on {plural(count, 'case')}" for name, count in counts]
        # Older results hold no description, and nor does a fit that was stopped.
        file = built_in_methods().get(method)
        text = max(own["description"], key=len) or (headline(file) if file else UNDESCRIBED)
        text = wording.message(text) + f" It chose {wording.listed(chose)}." * bool(chose)
        return {"method": method, "family": judging.family_of(own), "text": text}

    rows = pd.DataFrame(map(described, methods))
    rows["anchor"] = [f"method-{slug(method)}" for method in methods]
    rows["description"] = rows["text"].map(wording.plain)
    shown = [
        Column("Method", ["method", "family"], columns.method_cell),
        Column("What it does", ["description"], attrgetter("text"), "prose"),
    ]
    return Table("methods", rows, shown)


def wrong_table(judged: Judged) -> Table:
    rows = judged.fits[judged.fits["wrongly_trusted"]]
    shown = [
        columns.case(judged.uncertified, lambda row: f"fit-{answer_key(row.method, row.setting)}"),
        columns.method(),
        *columns.seed(rows),
        columns.error("Error", "error"),
        columns.text("Worst parameter", "worst_parameter"),
    ]
    return Table("wrongly-trusted", rows, shown)


def faults_table(judged: Judged) -> Table:
    """The fits that failed of themselves, and not because their whole case did."""
    fits, sound = judged.fits, judged.cases.loc[judged.cases["status"].eq("ok"), "case"]
    rows = fits[fits["failed"] & fits["case"].isin(sound)]
    shown = [
        columns.case(judged.uncertified, lambda row: f"why-{answer_key(row.method, row.setting)}"),
        columns.method(),
        *columns.seed(rows),
        columns.verdict(),
        columns.prose("Reason", "reason"),
    ]
    return Table("failures", rows, shown)
