"""What each score amounts to: solved or not, and whether the method's verdict was right."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from bayesbench.bench.report import replicates, yardstick
from bayesbench.bench.scoring.columns import KEYS
from bayesbench.bench.scoring.promise import PROMISE
from bayesbench.bench.scoring.seeds import without_seed

if TYPE_CHECKING:
    from bayesbench.bench.scoring.tables import Tables

TOLERANCE = PROMISE
# Contestants that are MCMC themselves, and so are no replacement for it.
SAMPLERS = frozenset({"pymc_nuts"})


@dataclass(frozen=True, eq=False)
class Judged:
    """What every ranking, sentence and figure is made from.

    `fits` has a row for each seed, and `answers` pools the seeds of each setting. Both have their
    case's row of `baselines`.
    """

    cases: pd.DataFrame
    baselines: pd.DataFrame
    fits: pd.DataFrame
    answers: pd.DataFrame

    def only(self, case: str) -> "Judged":
        parts = (self.cases, self.fits, self.answers)
        cases, fits, answers = (part[part["case"].eq(case)] for part in parts)
        return Judged(cases, self.baselines.loc[[case]], fits, answers)

    @property
    def uncertified(self) -> list[str]:
        return list(self.answers.loc[self.answers["uncertified"], "case"].unique())


def judge(tables: "Tables") -> Judged:
    baselines = yardstick.baselines(tables.references)
    fits = _fits(tables.scores).join(baselines, on="case")
    return Judged(tables.cases, baselines, _derived(fits), _derived(replicates.pool(fits)))


def _fits(scores: pd.DataFrame) -> pd.DataFrame:
    # Older tables have only the noise of the means.
    noise = scores["error_noise"].fillna(scores["noise"]).fillna(0.0)
    scored = scores["status"].eq("ok") & scores["error"].notna()
    within = scores["error"] <= noise.clip(lower=TOLERANCE)
    return scores.assign(
        setting=scores["setting"].map(without_seed),
        # A ladder of seeds has them in the names of its settings, and not in those of its files.
        stored_setting=scores["setting"],
        noise=noise,
        evaluations=scores["evaluations"].astype(float),
        scored=scored,
        solved=scored & within & ~scores["wrongly_trusted"],
        failed=scores["status"].isin(["failed", "timeout"]),
        partial=scored & scores["missing"].fillna(0).gt(0).astype(bool),
        uncertified=scores["truth"].eq("uncertified"),
        deterministic=~scores["method"].isin(SAMPLERS),
        baseline_seconds=scores["speedup"] * scores["seconds"],
    ).drop_duplicates([*KEYS, "seed"])


def _derived(rows: pd.DataFrame) -> pd.DataFrame:
    """Ratios are taken after pooling, so that each is that of the two times shown beside it."""
    first = rows["seconds"] + rows["compile_seconds"]
    # A wrong answer saves nothing, however little it compiles.
    baseline = rows["baseline_seconds"].where(rows["solved"])
    baseline_first = baseline + rows["baseline_compile_seconds"]
    return rows.assign(
        # Errors below the noise are tied, so rankings and plots use this and never `error`.
        floored_error=rows["error"].clip(lower=rows["noise"]),
        first_seconds=first,
        baseline_first_seconds=baseline_first,
        baseline_seconds=baseline,
        speedup=baseline / rows["seconds"],
        first_speedup=baseline_first / first,
    )


def accuracy_ranks(answers: pd.DataFrame) -> pd.Series:
    """Of one case's scored answers. Those that solve it on every seed come before any other."""
    ranks = pd.Series(np.nan, answers.index)
    scored = answers[answers["scored"]]
    for rows in (scored[scored["solved"]], scored[~scored["solved"]]):
        low, high = (rows[end].clip(lower=rows["noise"]) for end in ("error_low", "error_high"))
        ranks = ranks.fillna(ranks.count() + replicates.tied_ranks(low, high))
    return ranks


def most_accurate(answers: pd.DataFrame) -> pd.DataFrame:
    """One row for each case and method. Of tied settings, a trusted one and then the fastest."""
    order = answers.assign(unanswered=answers["status"].ne("ok")).sort_values(
        ["solved", "floored_error", "unanswered", "failed", "trusted", "seconds"],
        ascending=[False, True, True, False, False, True],
    )
    return answers.loc[order.drop_duplicates(["case", "method"]).index]


def on_the_map(answers: pd.DataFrame) -> pd.DataFrame:
    """`most_accurate`, but a better setting cannot hide one that was wrongly trusted."""
    wrong = answers[answers["wrongly_trusted"]].sort_values("shown_error", ascending=False)
    return pd.concat([wrong, most_accurate(answers)]).drop_duplicates(["case", "method"])


def solving(answers: pd.DataFrame) -> pd.DataFrame:
    """The answers that solve their case, in the order of advice: trusted ones, then the fastest."""
    return answers[answers["solved"]].sort_values(["trusted", "seconds"], ascending=[False, True])


def advised(answers: pd.DataFrame) -> pd.DataFrame:
    """The deterministic answer to use on each case that has one."""
    return solving(answers[answers["deterministic"]]).drop_duplicates("case")


def judged_cases(answers: pd.DataFrame) -> list[str]:
    """The cases that have a truth, whether or not any method answered."""
    return list(answers.loc[answers["truth"].ne(""), "case"].unique())


def unsolved_cases(answers: pd.DataFrame) -> list[str]:
    """The cases that defeat every deterministic method that was run."""
    ours = answers[answers["deterministic"]]
    solved = set(ours.loc[ours["solved"], "case"])
    return [case for case in judged_cases(ours) if case not in solved]


def verdict_counts(fits: pd.DataFrame) -> pd.DataFrame:
    """For each method, its scored fits by what it said and what was so."""
    rows = fits[fits["scored"]]
    trusted, solved = rows["trusted"], rows["solved"]
    kinds = {
        "fits": rows["scored"],
        "correct": trusted == solved,
        "rightly_trusted": trusted & solved,
        "rightly_doubted": ~trusted & ~solved,
        "needlessly_doubted": ~trusted & solved,
        "wrongly_trusted": rows["wrongly_trusted"],
        # Past the tolerance, but the truth is too noisy or too doubtful to convict.
        "undecided": trusted & ~solved & ~rows["wrongly_trusted"],
        "uncertified": rows["uncertified"],
    }
    return pd.DataFrame(kinds).groupby(rows["method"], sort=False).sum()
