"""The methods in order of merit."""

import numpy as np
import pandas as pd

from bayesbench.bench.report import wording
from bayesbench.bench.report.judging import fastest_solving, judge, judged_cases, most_accurate


def leaderboard(scores: pd.DataFrame) -> pd.DataFrame:
    """A row for each method, the best first. Counts are of cases.

    Rank goes by cases solved, so a skipped case costs as much as a missed one, and then by cases
    wrongly trusted. Methods of one rank are listed by cases vouched for, and then by speed.
    """
    judged = judge(scores)
    methods = pd.Index(judged["method"].unique(), name="method")
    cases = judged_cases(judged)
    judged = judged[judged["case"].isin(cases)]
    best, fastest = most_accurate(judged), fastest_solving(judged)

    def count(rows: pd.DataFrame) -> pd.Series:
        return rows.groupby("method")["case"].nunique().reindex(methods, fill_value=0)

    board = pd.DataFrame(
        {
            "cases": len(cases),
            "solved": count(fastest),
            "vouched": count(judged[judged["solved"] & judged["trusted"]]),
            "wrongly_trusted": count(judged[judged["wrongly_trusted"]]),
            "skipped": count(best[best["status"].eq("skipped")]),
            "failed": count(best[best["status"].isin(["failed", "timeout"])]),
            "uncertified": count(best[best["scored"] & best["uncertified"]]),
            "median_error": best[~best["partial"]].groupby("method")["floored_error"].median(),
            "median_seconds": fastest.groupby("method")["seconds"].median(),
            "speedup": np.exp(np.log(fastest["speedup"]).groupby(fastest["method"]).mean()),
        },
        index=methods,
    ).reset_index()
    board = board.sort_values(
        ["solved", "wrongly_trusted", "vouched", "speedup", "median_seconds", "method"],
        ascending=[False, True, False, False, True, True],
        ignore_index=True,
    )
    tied = board.duplicated(["solved", "wrongly_trusted"])
    board.insert(0, "rank", pd.Series(board.index + 1).mask(tied).ffill().astype(int))
    return board


def leaderboard_text(scores: pd.DataFrame) -> pd.DataFrame:
    """The leaderboard as strings under headings, for a terminal or Markdown."""
    board = leaderboard(scores)
    solved = [
        f"{row.solved}/{row.cases}{wording.UNCERTIFIED if row.uncertified else ''}"
        for row in board.itertuples()
    ]
    return pd.DataFrame(
        {
            "Rank": board["rank"],
            "Method": board["method"],
            "Solved": solved,
            "Vouched": board["vouched"],
            "Wrongly trusted": board["wrongly_trusted"],
            "Skipped": board["skipped"],
            "Failed": board["failed"],
            "Median error": board["median_error"].map(wording.number),
            "Speedup": board["speedup"].map(wording.ratio),
        }
    ).astype(str)
