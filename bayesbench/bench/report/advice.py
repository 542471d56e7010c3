"""Which method to use, in one sentence."""

import math
from typing import TYPE_CHECKING

import pandas as pd

from bayesbench.bench.report import wording, yardstick
from bayesbench.bench.report.judging import (
    SAMPLERS,
    TOLERANCE,
    fastest_solving,
    judge,
    judged_cases,
    most_accurate,
)
from bayesbench.bench.report.leaderboard import leaderboard

if TYPE_CHECKING:
    from bayesbench.bench.scoring.tables import Tables


def advice(tables: "Tables", case: str) -> str:
    """The fastest method within tolerance on `case` and its saving over NUTS, or that none is."""
    for row in tables.cases[tables.cases["case"].eq(case)].itertuples():
        if row.status != "ok":
            fate = "was skipped" if row.status == "skipped" else "could not be run"
            return f"The case {fate}: {row.reason}"
    judged = judge(tables.scores[tables.scores["case"].eq(case)])
    if not judged_cases(judged):
        return "No method can be judged: the case has neither a gold standard nor an exact answer."
    ours = judged[judged["deterministic"]]
    if ours.empty:
        return "No deterministic method was run."
    if ours["solved"].any():
        sentence = _recommendation(ours, tables.references.set_index("case").loc[case])
    else:
        sentence = _defeat(ours)
    if judged["uncertified"].any():
        sentence += "; the gold standard is uncertified, so this may be wrong"
    return sentence + "."


def overall_advice(tables: "Tables") -> str:
    """The method to try first on a new model; for a run of one case, that case's advice."""
    if len(tables.cases) == 1:
        return advice(tables, tables.cases["case"].iloc[0])
    board = leaderboard(tables.scores)
    board = board[~board["method"].isin(SAMPLERS)]
    if board.empty or not board["cases"].iloc[0]:
        return "No deterministic method could be judged in this run."
    top = board.iloc[0]
    cases = wording.plural(top["cases"], "case")
    if not top["solved"]:
        return f"No deterministic method came within {TOLERANCE} sd on any of the {cases}."
    sentence = f"Start with {top['method']}: it solved {top['solved']} of {cases}"
    if pd.notna(top["speedup"]):
        sentence += f", typically {wording.pace(top['speedup'])} as NUTS after compilation"
    if top["wrongly_trusted"]:
        sentence += f", but trusted a wrong answer on {top['wrongly_trusted']}"
    elif top["vouched"]:
        sentence += ", and never trusted a wrong answer"
    else:
        sentence += ", but vouched for none of its answers"
    if top["uncertified"]:
        sentence += f" ({top['uncertified']} judged against an uncertified gold standard)"
    peers = board[board["rank"].eq(top["rank"]) & board["vouched"].eq(top["vouched"])]["method"]
    if len(peers) > 1:
        sentence += f"; it is tied with {wording.listed(list(peers.iloc[1:]))}"
    return sentence + "."


def _recommendation(ours: pd.DataFrame, reference: pd.Series) -> str:
    best = fastest_solving(ours).iloc[0]
    bound = wording.number(max(TOLERANCE, best["noise"]))
    sentence = f"{_name(best)} is the fastest method within {bound} sd: it takes "
    sentence += wording.duration(best["seconds"])
    total = best["seconds"] + best["compile_seconds"]
    if pd.isna(best["speedup"]):
        sentence += f" ({wording.duration(total)} with compilation), and NUTS was not timed"
    else:
        sentence += f", {wording.pace(best['speedup'])} as {yardstick.sampler_name(reference)}"
        cold = (best["speedup"] * best["seconds"] + reference["compile_seconds"]) / total
        if pd.notna(cold):
            sentence += f" ({wording.pace(cold)} with compilation)"
    if not best["trusted"]:
        vouched = fastest_solving(ours[ours["trusted"]])
        if vouched.empty:
            return sentence + ", but no method within tolerance vouches for its answer"
        other = vouched.iloc[0]
        sentence += (
            f"; the fastest that also vouches for its answer is {_name(other)}, "
            f"at {wording.duration(other['seconds'])}"
        )
    return sentence


def _defeat(ours: pd.DataFrame) -> str:
    closest = most_accurate(ours).iloc[0]
    if not math.isfinite(closest["floored_error"]):
        return "No deterministic method will do: none gave a complete answer"
    return (
        f"No deterministic method will do: the closest, {_name(closest)}, has an error of "
        f"{wording.error(closest['error'], 0)} against a tolerance of {TOLERANCE}"
    )


def _name(row: pd.Series) -> str:
    return wording.with_setting(row["method"], row["setting"])
