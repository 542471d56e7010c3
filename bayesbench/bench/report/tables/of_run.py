"""The tables of the first page."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from operator import attrgetter
from typing import Any

import pandas as pd

from bayesbench.bench.catalogue import headline
from bayesbench.bench.files import slug
from bayesbench.bench.report import error_map, judging, wording
from bayesbench.bench.report.advice import Advice
from bayesbench.bench.report.files import answer_key
from bayesbench.bench.report.judging import TOLERANCE, Judged
from bayesbench.bench.report.tables import columns
from bayesbench.bench.report.tables.table import Cell, Column, Table
from bayesbench.bench.report.wording import UNCERTIFIED, code, duration, plural
from bayesbench.methods import built_in_methods

DIFFICULTIES = {"easy": 0, "moderate": 1, "hard": 2, "extreme": 3}
TRUTHS = {"exact": "exact answer", "mcmc": "certified", "uncertified": "uncertified", "": "none"}
UNDESCRIBED = "No description was recorded. It is the first line of the method's docstring."
_COMPARISONS = {
    "refit": "Refit, same accuracy",
    "first fit": "First fit, with compilation",
    "tolerance": f"Refit, sampler stops at {TOLERANCE} sd",
}


def leaderboard_table(board: pd.DataFrame, name: str = "leaderboard") -> Table:
    def solved(row: Any) -> Cell:
        some = f"+{row.solved_on_some_seeds} on some seeds" * bool(row.solved_on_some_seeds)
        return Cell(f"{row.solved} of {row.cases}" + UNCERTIFIED * bool(row.uncertified), some)

    def wrong(row: Any) -> Cell:
        note = f"{row.wrong_at_other_settings} at other settings" * bool(
            row.wrong_at_other_settings
        )
        count = row.wrongly_trusted
        return Cell(f"! {count}", note, "wrong") if count else Cell("0", note)

    def share(row: Any) -> str:
        return f"{row.solved_fits} of {row.fits}" if row.seeds > 1 else wording.MISSING

    counted = ["solved", "cases", "solved_on_some_seeds", "solved_coarsely", "uncertified"]
    faults = ["wrongly_trusted", "wrong_at_other_settings"]
    seeds = Column(
        "Seeds within tolerance",
        ["seeds", "solved_fits", "fits"],
        share,
        "number",
        lambda row: row.solved_fits / row.fits if row.seeds > 1 else None,
        largest_first=True,
        in_brief=False,
    )
    replicated = bool(board["seeds"].gt(1).any())
    note = (
        "A row is one setting, the same on every case, and counts are of cases. Rank goes by cases "
        "solved, so a skip costs as much as a miss, and then by cases wrongly trusted; equal ranks "
        "are ties. The median error is over all cases, and is left out unless more than half were "
        "answered. The median time is of a refit, over the cases answered. Speedups are geometric "
        "means over the cases timed: those solved that have a certified run of NUTS."
    )
    note += " Brackets hold the medians of the ends of the cases' intervals." * replicated
    if board["solved_coarsely"].any():
        noise = wording.number(board["coarsest_noise"].max())
        note += f" Some cases count as solved within a noise of up to {noise}, above the tolerance."
    if board["uncertified"].any():
        note += f" {UNCERTIFIED} Includes a case whose gold standard is uncertified."
    shown = [
        columns.method(lambda row: f"#method-{slug(row.method)}"),
        columns.number("Rank", "rank"),
        Column("Solved", counted, solved, "number", attrgetter("solved"), largest_first=True),
        *[seeds] * replicated,
        columns.number("Solved and trusted", "solved_and_trusted", largest_first=True),
        Column("Wrongly trusted", faults, wrong, "number", attrgetter("wrongly_trusted")),
        columns.number("Skipped", "skipped"),
        columns.number("Failed", "failed"),
        columns.with_interval("Median error", "median_error", wording.number),
        replace(columns.number("Median time", "median_seconds", duration), in_brief=False),
        *columns.speedups(),
        columns.number("Cases timed", "timed_cases", largest_first=True),
    ]
    return Table(name, board, shown, note)


def savings_table(advice: Advice) -> Table:
    rows = advice.savings.reset_index()
    rows = rows.assign(method=advice.method, setting=advice.setting, baseline=advice.baseline)
    name = wording.with_setting(code(advice.method), advice.setting)
    shown = [
        Column(
            "Comparison",
            ["method", "setting", "baseline", "comparison"],
            lambda row: _COMPARISONS[row.comparison],
        ),
        columns.number(name, "seconds", duration),
        columns.number(advice.baseline, "baseline_seconds", duration),
        columns.number("Speedup", "speedup", wording.ratio, largest_first=True),
        Column(
            f"Cases where {advice.baseline} is sooner",
            ["baseline_sooner", "cases"],
            lambda row: f"{row.baseline_sooner} of {row.cases}",
            "number",
            attrgetter("baseline_sooner"),
        ),
    ]
    note = (
        "Times are geometric means over the cases. A refit reuses the compiled model. The "
        "sampler's times are scaled from the gold standard's run, warm-up included, so a short "
        "run's is on the low side. It gets no credit for accuracy beyond 10,000 effective draws."
    )
    return Table("savings", rows, shown, note)


def cases_table(judged: Judged) -> Table:
    measures = ["method", "setting", "chosen", "trusted", "error", "seconds", "baseline_seconds"]
    best = judging.advised(judged.answers).set_index("case")
    rows = judged.cases.join(best[[*measures, "speedup", "first_speedup"]], on="case")
    rows = rows.join(judged.baselines[["baseline", "baseline_certified"]], on="case")
    unsolved = judging.unsolved_cases(judged.answers)

    def choice(row: Any) -> Cell:
        if row.status != "ok":
            return Cell(columns.FATES[row.status], wording.message(row.reason), "plain")
        if pd.isna(row.method):
            return Cell("none", tone="miss") if row.case in unsolved else Cell("not judged")
        return columns.method_cell(row.method, row.setting, chosen=row.chosen)

    def verdict(row: Any) -> Cell | str:
        if pd.isna(row.method):
            return ""
        return Cell("trusted", tone="good") if row.trusted else Cell("not trusted", tone="miss")

    def baseline(row: Any) -> Cell | str:
        if pd.isna(row.baseline_seconds):
            return wording.MISSING
        name = row.baseline + ", uncertified" * (not row.baseline_certified)
        return Cell(duration(row.baseline_seconds), name)

    def truth(row: Any) -> Cell:
        return Cell(TRUTHS[row.truth], tone="miss" if row.truth == "uncertified" else "")

    shown = [
        columns.case(judged.uncertified),
        Column("Method to use", ["status", "reason", *measures[:3], "error"], choice),
        Column("Its verdict", ["trusted"], verdict),
        columns.number("Its time", "seconds", duration),
        Column(
            "Sampler's time",
            ["baseline", "baseline_certified", "baseline_seconds"],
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
        "The method to use is the fastest that solves the case and trusts its answer, or, if none "
        "trusts it, the fastest that solves it. The sampler's time is for the same accuracy."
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
        return {"method": method, "description": text, "chose": wording.listed(chose)}

    rows = pd.DataFrame(map(described, methods))
    rows["anchor"] = [f"method-{slug(method)}" for method in methods]
    shown = [
        Column("Method", ["method"], lambda row: columns.method_cell(row.method)),
        Column(
            "What it does",
            ["description"],
            lambda row: (
                wording.message(row.description) + f" It chose {row.chose}." * bool(row.chose)
            ),
            "prose",
        ),
    ]
    return Table("methods", rows, shown)


def wrong_table(judged: Judged) -> Table:
    rows = judged.fits[judged.fits["wrongly_trusted"]]
    shown = [
        columns.case(judged.uncertified, lambda row: f"fit-{answer_key(row.method, row.setting)}"),
        columns.method(),
        *[columns.number("Seed", "seed")] * bool(rows["seed"].notna().any()),
        columns.error("Error", "error"),
        columns.text("Worst parameter", "worst_parameter"),
    ]
    return Table("wrongly-trusted", rows, shown)


def faults_table(judged: Judged) -> Table:
    """The answers that failed of themselves, and not because their whole case did."""
    answers, sound = judged.answers, judged.cases.loc[judged.cases["status"].eq("ok"), "case"]
    shown = [
        columns.case(judged.uncertified, lambda row: f"why-{answer_key(row.method, row.setting)}"),
        columns.method(),
        columns.verdict(),
        columns.prose("Reason", "reason"),
    ]
    return Table("failures", answers[answers["failed"] & answers["case"].isin(sound)], shown)


def map_table(
    judged: Judged, cells: Mapping[str, Sequence[error_map.Cell]], methods: Sequence[str]
) -> Table:
    def column(place: int, method: str) -> Column:
        def text(row: Any) -> str:
            cell = cells[row.case][place]
            return cell.text + "*" * (cell.kind == "untrusted")

        return Column(code(method), [], text, "number")

    shown = [columns.case(judged.uncertified), *map(column, range(len(methods)), methods)]
    note = "The error of each method's most accurate setting. * Not trusted. ! Wrongly trusted."
    data = error_map.map_data(judged.answers)
    return Table("map", pd.DataFrame({"case": list(cells)}), shown, note, data)


def fits_data(judged: Judged) -> pd.DataFrame:
    """The rows from which every number of the first page follows."""
    return judged.fits[
        [
            *("case", "method", "setting", "seed", "status", "truth", "error", "noise", "missing"),
            *("trusted", "wrongly_trusted", "seconds", "compile_seconds", "baseline"),
            *("baseline_certified", "baseline_full_seconds", "baseline_full_error"),
            "baseline_compile_seconds",
        ]
    ]
