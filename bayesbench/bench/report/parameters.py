"""Which of a case's parameters and answers its page shows."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from bayesbench.bench.files import CaseFolder
from bayesbench.bench.records import STATISTICS
from bayesbench.bench.report import judging, wording
from bayesbench.bench.report.files import answer_key
from bayesbench.bench.scoring.errors import scalar_errors
from bayesbench.bench.scoring.seeds import without_seed
from bayesbench.bench.scoring.stored_draws import load_draws
from bayesbench.bench.scoring.truth import Truth

MOST_FEATURED = 4


@dataclass(frozen=True, eq=False)
class Shown:
    """A row of the judged answers, with the estimates and errors of the seed that stands for it."""

    row: Any
    estimates: pd.DataFrame
    errors: pd.Series
    on_the_map: bool

    @property
    def key(self) -> str:
        return answer_key(self.row.method, self.row.setting)

    @property
    def name(self) -> str:
        seed = f", seed {self.row.seed}" * (self.row.seeds > 1 and pd.notna(self.row.seed))
        chains = ", with chains" * (self.row.family == "chains")
        return wording.with_setting(self.row.method, self.row.setting) + seed + chains

    def draws(self, folder: CaseFolder, labels: Sequence[str]) -> pd.DataFrame:
        """Of those of these parameters that it has any for."""
        row = self.row
        is_replicate = without_seed(row.stored_setting) == row.stored_setting and pd.notna(row.seed)
        seed = row.seed if is_replicate else None
        path = folder.approximation_draws(row.method, row.stored_setting, seed)
        stored = load_draws(path, labels) if path.exists() else pd.DataFrame()
        return stored.dropna(axis=1, how="all")


def shown_answers(answers: pd.DataFrame, estimates: pd.DataFrame, truth: Truth) -> list[Shown]:
    """Every scored answer of one case, the most accurate first."""
    mapped = judging.on_the_map(answers).index
    places = estimates.fillna({"seed": -1}).groupby(["method", "setting", "seed"]).indices
    table = estimates.set_index("parameter")[[*STATISTICS, "withheld"]]
    shown = []
    for row in answers[answers["scored"]].sort_values(["floored_error", "method"]).itertuples():
        seed = -1 if pd.isna(row.seed) else row.seed
        own = table.iloc[places.get((row.method, row.stored_setting, seed), [])]
        shown.append(Shown(row, own, scalar_errors(truth, own)["error"], row.Index in mapped))
    return shown


def by_interest(answers: pd.DataFrame, shown: Sequence[Shown]) -> list[Shown]:
    """A setting of each method, for the figures that have room for few.

    The advised one is first, then any wrongly trusted, then a spread from the best to the worst.
    """
    advised = judging.advised(answers).index
    mapped = [one for one in shown if one.on_the_map]
    complete = [one for one in mapped if np.isfinite(one.row.error)]
    order = [
        *(one for one in shown if one.row.Index in advised),
        *[one for one in mapped if one.row.wrongly_trusted][:2],
        *(*complete[:1], *complete[-1:], *complete[len(complete) // 2 :]),
        *mapped,
    ]
    first: dict[str, Shown] = {}
    for one in order:
        first.setdefault(one.row.method, one)
    return list(first.values())


def hardest_parameters(truth: Truth, shown: Sequence[Shown], count: int) -> pd.DataFrame:
    """The truth of `count` parameters, by the median of the methods' errors, the worst first.

    Each variable's worst is among them, so that thousands of effects cannot crowd out their sd.
    """
    errors = pd.DataFrame(
        {one.row.method: one.errors for one in shown if one.on_the_map},
        truth.table.index,
        dtype=float,
    ).replace(np.inf, np.nan)
    table = truth.table[list(STATISTICS)].assign(median_error=errors.median(axis=1))
    wrong = [one.row.worst_parameter for one in shown if one.row.wrongly_trusted]
    table["misjudged"] = table.index.isin(wrong)
    table = table.sort_values(["misjudged", "median_error"], ascending=False)
    can_wait = table.index.str.split("[", n=1).str[0].duplicated() & ~table["misjudged"].to_numpy()
    return table.iloc[np.sort(np.argsort(can_wait, kind="stable")[:count])]


def beside_the_truth(truth: Truth, shown: Sequence[Shown], labels: Sequence[str]) -> pd.DataFrame:
    """Each answer's estimates of these parameters and of its own worst, beside the true ones."""
    gold = truth.table[list(STATISTICS)].add_prefix("gold_")
    parts = []
    for one in shown:
        row = one.row
        own = list(dict.fromkeys([*labels, row.worst_parameter]))
        names = {"method": row.method, "setting": row.setting, "family": row.family}
        part = one.estimates.reindex(own).join(gold.loc[own])
        parts.append(part.assign(error=one.errors[own], noise=row.noise, choice=one.key, **names))
    return pd.concat(parts)
