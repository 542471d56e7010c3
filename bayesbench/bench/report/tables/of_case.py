"""The tables of a case's page."""

from dataclasses import replace
from operator import attrgetter
from typing import Any

import pandas as pd

from bayesbench.bench.records import STATISTICS, ReferenceRecord
from bayesbench.bench.reference.certificate import LEAST_BFMI, MOST_RHAT
from bayesbench.bench.report import judging, wording
from bayesbench.bench.report.files import answer_key
from bayesbench.bench.report.judging import TOLERANCE, Judged
from bayesbench.bench.report.replicates import COVERAGE
from bayesbench.bench.report.tables import columns
from bayesbench.bench.report.tables.table import Cell, Column, Table
from bayesbench.bench.report.wording import UNCERTIFIED, duration

_STATISTICS = dict(zip(STATISTICS, ("mean", "sd", "5%", "median", "95%"), strict=True))


def answer_tables(judged: Judged, reference: ReferenceRecord) -> list[Table]:
    answers = judged.answers.assign(rank=judging.accuracy_ranks(judged.answers))
    answers = answers.sort_values(["rank", "floored_error", "seconds"])
    answers["key"] = list(map(answer_key, answers["method"], answers["setting"]))
    given = answers[answers["status"].eq("ok")]
    absent = answers[answers["status"].ne("ok")].sort_values("status", kind="stable")
    return [
        _scores(given),
        _errors(given),
        _costs(given),
        _reasons("doubts", given[~given["trusted"]]),
        _reasons("unanswered", absent),
        _seeds(judged.fits),
        _evidence(given[given["log_evidence"].notna()], reference),
    ]


def _scores(rows: pd.DataFrame) -> Table:
    def error(row: Any) -> Cell:
        def show(value: float) -> str:
            return wording.error(value, row.noise)

        text = ("in part" if row.partial else show(row.error)) + UNCERTIFIED * row.uncertified
        interval = wording.span(row.error_low, row.error_high, show)
        return Cell(text, interval, "good" if row.solved else "miss" if row.scored else "")

    def worst(row: Any) -> Cell | str:
        if not row.partial:
            return row.worst_parameter
        rest = wording.error(row.answered_error, row.noise)
        return Cell(f"{wording.fixed(row.missing)} left out;", f"the rest have {rest}")

    seeds = Column(
        "Seeds within tolerance",
        ["seeds", "solved_seeds", "trusted_seeds"],
        lambda row: f"{row.solved_seeds} of {row.seeds}" if row.seeds > 1 else wording.MISSING,
        "number",
        lambda row: row.solved_seeds / row.seeds if row.seeds > 1 else None,
        largest_first=True,
    )
    replicated = bool(rows["seeds"].gt(1).any())
    errors = ["error", "error_low", "error_high", "noise", "solved"]
    shown = [
        columns.method(lambda row: f"#plot-{row.key}" * row.scored),
        Column("Error", errors, error, "number", attrgetter("floored_error")),
        columns.verdict(lambda row: f"#why-{row.key}" * (not row.trusted)),
        columns.number("Rank", "rank"),
        *[seeds] * replicated,
        Column("Worst parameter", ["worst_parameter", "missing"], worst),
        *columns.withheld(rows),
        columns.seconds("Time"),
        *columns.speedups(),
    ]
    note = f"Rank goes by error. An error of {TOLERANCE} or less is within tolerance, and ≤ marks "
    note += "one within the noise. " + _against(rows)
    if replicated:
        note += (
            f" Over several seeds a figure is the median, and brackets hold its {COVERAGE:.0%} "
            "interval, or the range of fewer than six. Errors whose intervals overlap are tied, "
            "but an answer that is within tolerance on every seed ranks above any that is not."
        )
    return Table("scores", rows.assign(anchor="fit-" + rows["key"]), shown, note)


def _against(rows: pd.DataFrame) -> str:
    for row in rows[rows["speedup"].notna()].head(1).itertuples():
        run = "" if row.baseline_certified else "an uncertified run of "
        return f"An answer that solves the case has speedups, over {run}{row.baseline}."
    return "A speedup needs a timed sampler, and an answer that solves the case."


def _errors(rows: pd.DataFrame) -> Table:
    shown = [
        columns.method(),
        columns.error("Error of mean", "mean_error"),
        columns.error("Error of sd", "sd_error"),
        columns.number("Error of quantiles", "quantile_error", wording.number),
        columns.error("Error of tails", "tail_error", "tail_noise"),
        columns.number("Error of correlations", "correlation_error", wording.number),
        columns.error("Joint distance", "joint_error", "joint_noise"),
    ]
    note = (
        "Each error is the worst over the parameters. That of the mean and of the 5%, 50% and 95% "
        "quantiles is in posterior sds. That of the sd is relative, and so is that of the tails: "
        "the 1% and 99% quantiles, measured from the median. The joint distance is the sliced "
        "Wasserstein distance from the gold standard, in posterior sds. It and the tails come from "
        "the method's draws of up to 30 parameters. ≤ marks a figure within its own noise, and ∞ "
        "an estimate that was left out."
    )
    return Table("errors", rows[rows["scored"]], shown, note)


def _costs(rows: pd.DataFrame) -> Table:
    baseline = next(iter(rows["baseline"]), "")
    shown = [
        columns.method(),
        columns.seconds("CPU time"),
        columns.number("Wall time", "wall_seconds", duration),
        columns.number("Compilation", "compile_seconds", duration),
        columns.number("Gradient evaluations", "evaluations"),
        columns.number(f"{baseline} time", "baseline_seconds", duration),
        columns.number(f"{baseline} compilation", "baseline_compile_seconds", duration),
    ]
    note = (
        "CPU and wall time leave out compilation. Any evaluation of the density counts as one, "
        "with or without derivatives. A method that evaluates it by its own means has no count. "
        "The sampler's time is for the same accuracy, but for no more than 10,000 effective draws."
    )
    return Table("costs", rows, shown, note)


def _reasons(name: str, rows: pd.DataFrame) -> Table:
    shown = [columns.method(), columns.verdict(), columns.prose("Reason", "reason")]
    return Table(name, rows.assign(anchor="why-" + rows["key"]), shown)


def _seeds(fits: pd.DataFrame) -> Table:
    shown = [
        columns.method(),
        columns.number("Seed", "seed"),
        columns.verdict(),
        columns.error("Error", "error"),
        columns.number("Time", "seconds", duration),
        columns.prose("Reason", "reason"),
    ]
    return Table("seeds", fits[fits.duplicated(["method", "setting"], keep=False)], shown)


def _evidence(rows: pd.DataFrame, reference: ReferenceRecord) -> Table:
    noise = 2 * (reference.log_evidence_se or 0)
    shown = [
        columns.method(),
        columns.number("Log evidence", "log_evidence", lambda value: wording.fixed(value, 5)),
        columns.error("Error of log evidence", "log_evidence_error", "evidence_noise"),
    ]
    note = "≤ marks an error within two standard errors of the reference value." * bool(noise)
    return Table("evidence", rows.assign(evidence_noise=noise), shown, note)


def estimates_table(rows: pd.DataFrame) -> Table:
    """From `parameters.beside_the_truth`."""
    shown = [replace(columns.method(), on_page=False), columns.text("Parameter", "parameter")]
    shown.append(columns.error("Error", "error"))
    for name, word in _STATISTICS.items():
        shown.append(columns.estimate(word.capitalize(), name))
        shown.append(columns.estimate(f"Gold {word}", f"gold_{name}"))
    note = (
        "The method's estimates beside the gold standard's, which are exact where the case has an "
        "exact answer. The method's own worst parameter is always listed."
    )
    return Table("estimates", _by_parameter(rows, "gold_"), shown, note)


def certificate_table(reference: ReferenceRecord) -> Table:
    """The tests that apply to its sampler."""
    ess = reference.ess_target or 0
    tests = [
        ("R-hat", reference.rhat, 4, f"below {MOST_RHAT}", lambda value: value < MOST_RHAT),
        ("Bulk ESS", reference.ess_bulk, 0, f"at least {ess:,.0f}", lambda value: value >= ess),
        ("Tail ESS", reference.ess_tail, 0, f"at least {ess:,.0f}", lambda value: value >= ess),
        ("Divergences", reference.divergences, 0, "none", lambda value: value == 0),
        ("E-BFMI", reference.bfmi, 2, f"above {LEAST_BFMI}", lambda value: value > LEAST_BFMI),
    ]
    made = [(*test, passes(test[1])) for *test, passes in tests if pd.notna(test[1])]
    rows = pd.DataFrame(made, columns=["test", "value", "places", "needs", "passed"])
    shown = [
        columns.text("Test", "test"),
        Column("Value", ["value"], lambda row: wording.fixed(row.value, row.places), "number"),
        columns.text("Needs", "needs"),
        Column(
            "Outcome",
            ["passed"],
            lambda row: Cell("passed", tone="good") if row.passed else Cell("missed", tone="miss"),
        ),
    ]
    return Table("certificate", rows, shown)


def summary_table(summary: pd.DataFrame) -> Table:
    shown = [
        columns.text("Parameter", "parameter"),
        *(columns.estimate(word.capitalize(), name) for name, word in _STATISTICS.items()),
        columns.number("MCSE of mean", "mcse_mean", wording.number),
        columns.number("Bulk ESS", "ess_bulk"),
        columns.number("Tail ESS", "ess_tail"),
        columns.number("R-hat", "rhat", lambda value: wording.fixed(value, 4)),
    ]
    note = "ESS is the effective sample size, and MCSE the Monte Carlo standard error."
    return Table("gold-standard", _by_parameter(summary), shown, note)


def _by_parameter(rows: pd.DataFrame, prefix: str = "") -> pd.DataFrame:
    scale = rows[f"{prefix}sd"].fillna(rows[f"{prefix}q95"] - rows[f"{prefix}q05"])
    return rows.assign(scale=scale).rename_axis("parameter").reset_index()
