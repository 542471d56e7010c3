"""Which of a case's parameters and approximations its page shows."""

import numpy as np
import pandas as pd

from bayesbench.bench.records import STATISTICS
from bayesbench.bench.report import judging
from bayesbench.bench.scoring.errors import scalar_errors
from bayesbench.bench.scoring.truth import Truth

MOST_FEATURED = 4


def estimates_of(estimates: pd.DataFrame, method: str, setting: str | None = None) -> pd.DataFrame:
    """One answer from a case's rows of the estimates table, indexed by parameter."""
    rows = estimates[estimates["method"].eq(method)]
    return (rows if setting is None else rows[rows["setting"].eq(setting)]).set_index("parameter")


def shown_rows(judged: pd.DataFrame) -> pd.DataFrame:
    """A row for each method that answered, as on the map: wrongly trusted, or most accurate."""
    wrong = judged[judged["wrongly_trusted"]].sort_values("error", ascending=False)
    rows = pd.concat([wrong, judging.most_accurate(judged)]).drop_duplicates("method")
    return rows[rows["status"].eq("ok")].sort_values(["floored_error", "method"])


def featured_methods(judged: pd.DataFrame, rows: pd.DataFrame) -> list[str]:
    """The methods of `rows` in order of interest, for the figures that have room for few."""
    advised = judging.fastest_solving(judged[judged["deterministic"]])["method"][:1]
    wrong = rows.loc[rows["wrongly_trusted"], "method"][:2]
    complete = rows.loc[np.isfinite(rows["error"]), "method"]
    spread = [*complete[:1], *complete[-1:], *complete[len(complete) // 2 :]]
    return list(dict.fromkeys([*advised, *wrong, *spread, *rows["method"]]))


def hardest_parameters(truth: Truth, estimates: pd.DataFrame, rows: pd.DataFrame) -> pd.DataFrame:
    """The truth of each parameter that varies, and the methods' errors on it, the worst first."""
    table = truth.table[list(STATISTICS)]
    errors = pd.DataFrame(
        {
            row.method: scalar_errors(truth, estimates_of(estimates, row.method, row.setting))[
                "error"
            ]
            for row in rows[rows["scored"]].itertuples()
        },
        index=table.index,
        dtype=float,
    ).replace(np.inf, np.nan)
    answered = errors.dropna(how="all")
    table = table.assign(
        median_error=errors.median(axis=1),
        worst_error=errors.max(axis=1),
        worst_method=answered.idxmax(axis=1) if len(answered) else None,
    )
    table["misjudged"] = table.index.isin(rows.loc[rows["wrongly_trusted"], "worst_parameter"])
    return table.sort_values(["misjudged", "median_error"], ascending=False)
