"""The methods in order of merit. A row describes one setting, the same on every case."""

from typing import Any

import numpy as np
import pandas as pd

from bayesbench.bench.report import judging
from bayesbench.bench.report.judging import typical

_MERIT = {"solved": False, "wrongly_trusted": True}


def settings_board(answers: pd.DataFrame) -> pd.DataFrame:
    """A row for each method and setting, the best first. Counts are of cases.

    Rank goes by cases solved, so a skipped case costs as much as a missed one, and then by cases
    wrongly trusted. Rows of one rank are listed by cases solved and trusted, and then by speed.
    """
    cases, is_timed = judging.judged_cases(answers), answers["certified_nuts"].any()
    board = pd.DataFrame(
        {"method": method, "setting": setting, "family": judging.family_of(rows)}
        | _record(rows[rows["case"].isin(cases)], is_timed)
        for (method, setting), rows in answers.groupby(["method", "setting"], sort=False)
    )
    wrong = board.groupby("method")["wrongly_trusted"].transform("sum")
    return _ranked(board.assign(wrong_at_other_settings=wrong - board["wrongly_trusted"]), _MERIT)


def leaderboard(settings: pd.DataFrame) -> pd.DataFrame:
    """Each method's best row of `settings_board`. Wrong trust at another setting breaks a tie."""
    best = _ranked(settings, {"method": True} | _MERIT).drop_duplicates("method")
    return _ranked(best, _MERIT | {"wrong_at_other_settings": True})


def _record(rows: pd.DataFrame, is_timed: bool) -> dict[str, Any]:
    solved = rows[rows["solved"]]
    against_nuts = solved[solved["certified_nuts"]]
    timed = against_nuts if is_timed else solved
    unit = timed["baseline_seconds"] if is_timed else 1
    # Over every case, so that skipping the hard ones gains nothing.
    errors = rows["floored_error"].where(rows["scored"] & ~rows["partial"], np.inf)
    error = errors.median()
    return {
        "cases": len(rows),
        "solved": len(solved),
        "solved_and_trusted": solved["trusted"].sum(),
        "solved_with_chains": solved["family"].eq("chains").sum(),
        "solved_on_some_seeds": (rows["solved_seeds"].gt(0) & ~rows["solved"]).sum(),
        "wrongly_trusted": rows["wrongly_trusted"].sum(),
        "withheld": rows["withheld"].sum(),
        "skipped": rows["status"].eq("skipped").sum(),
        "failed": rows["failed"].sum(),
        "uncertified": (rows["scored"] & rows["uncertified"]).sum(),
        "coarsest_noise": solved["noise"].max(),
        "seeds": max(rows["seeds"], default=1),
        "floored_error": error if np.isfinite(error) else np.nan,
        # The median rests on an error that the gold standard cannot resolve.
        "error_is_bound": errors.mask(rows["error"] <= rows["noise"], 0).median() < error,
        "timed_cases": len(against_nuts),
        "speedup": typical(against_nuts["speedup"]),
        "first_speedup": typical(against_nuts["first_speedup"]),
        **{name: typical(timed[name]) for name in ("seconds", "evaluations")},
        **{name: typical(timed[name] / unit) for name in ("earliest", "latest")},
    }


def _ranked(board: pd.DataFrame, merit: dict[str, bool]) -> pd.DataFrame:
    board = judging.quickest_first(board, merit | {"solved_and_trusted": False})
    board = board.reset_index(drop=True)
    tied = board.duplicated(list(merit))
    return board.assign(rank=pd.Series(board.index + 1).mask(tied).ffill().astype(int))
