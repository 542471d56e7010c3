"""The methods in order of merit. A row describes one setting, the same on every case."""

from typing import Any

import numpy as np
import pandas as pd

from bayesbench.bench.report.judging import TOLERANCE, judged_cases
from bayesbench.bench.report.savings import against_nuts, savings


def settings_board(answers: pd.DataFrame) -> pd.DataFrame:
    """A row for each method and setting, the best first. Counts are of cases.

    Rank goes by cases solved, so a skipped case costs as much as a missed one, and then by cases
    wrongly trusted. Rows of one rank are listed by cases solved and trusted, and then by speed.
    """
    cases = judged_cases(answers)
    board = pd.DataFrame(
        {"method": method, "setting": setting, "call": _plainest(rows["call"])}
        | _record(rows[rows["case"].isin(cases)])
        for (method, setting), rows in answers.groupby(["method", "setting"], sort=False)
    )
    wrong = board.groupby("method")["wrongly_trusted"].transform("sum")
    board["wrong_at_other_settings"] = wrong - board["wrongly_trusted"]
    return _ranked(board, ["wrongly_trusted"])


def leaderboard(settings: pd.DataFrame) -> pd.DataFrame:
    """Each method's best row of `settings_board`. Wrong trust at another setting breaks a tie."""
    best = settings.drop_duplicates("method")
    return _ranked(best, ["wrongly_trusted", "wrong_at_other_settings"])


def _record(rows: pd.DataFrame) -> dict[str, Any]:
    saved = savings(against_nuts(rows))
    complete = rows["scored"] & ~rows["partial"]
    coarse = rows.loc[rows["solved"] & rows["noise"].gt(TOLERANCE), "noise"]

    def median_error(name: str) -> float:
        """Over every case, so that skipping the hard ones gains nothing."""
        median = rows[name].clip(lower=rows["noise"]).where(complete, np.inf).median()
        return median if np.isfinite(median) else np.nan

    return {
        "cases": len(rows),
        "solved": rows["solved"].sum(),
        "solved_and_trusted": (rows["solved"] & rows["trusted"]).sum(),
        "solved_on_some_seeds": (rows["solved_seeds"].gt(0) & ~rows["solved"]).sum(),
        "wrongly_trusted": rows["wrongly_trusted"].sum(),
        "skipped": rows["status"].eq("skipped").sum(),
        "failed": rows["failed"].sum(),
        "uncertified": (rows["scored"] & rows["uncertified"]).sum(),
        "solved_coarsely": len(coarse),
        "coarsest_noise": coarse.max(),
        "seeds": max(rows["seeds"], default=1),
        "fits": rows["seeds"].sum(),
        "solved_fits": rows["solved_seeds"].sum(),
        "median_error": median_error("error"),
        "median_error_low": median_error("error_low"),
        "median_error_high": median_error("error_high"),
        "median_seconds": rows.loc[complete, "seconds"].median(),
        "timed_cases": saved.at["refit", "cases"],
        "speedup": saved.at["refit", "speedup"],
        "first_speedup": saved.at["first fit", "speedup"],
    }


def _plainest(calls: pd.Series) -> str:
    """The call without what some case's own file adds to it."""
    return min(filter(None, calls), key=len, default="")


def _ranked(board: pd.DataFrame, faults: list[str]) -> pd.DataFrame:
    order = {"solved": False} | dict.fromkeys(faults, True)
    order |= {"solved_and_trusted": False, "speedup": False, "unsolved_error": True}
    order |= {"median_seconds": True, "method": True}
    # Among rows that solve nothing, being quickly wrong is no merit.
    board = board.assign(unsolved_error=board["median_error"].where(board["solved"] == 0, 0))
    board = board.sort_values(list(order), ascending=list(order.values()), ignore_index=True)
    board = board.drop(columns="unsolved_error")
    tied = board.duplicated(["solved", *faults])
    return board.assign(rank=pd.Series(board.index + 1).mask(tied).ffill().astype(int))
