"""What each score amounts to: solved or not, and whether the method's verdict was right."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from bayesbench.bench.report import replicates
from bayesbench.bench.report.privacy import shareable, without_folders
from bayesbench.bench.scoring.columns import KEYS
from bayesbench.bench.scoring.promise import PROMISE
from bayesbench.bench.scoring.seeds import without_seed
from bayesbench.bench.scoring.tables import Tables
from bayesbench.bench.scoring.yardstick import cost_for

TOLERANCE = PROMISE
# Two timings of one fit may each be off by this factor.
TIMING_NOISE = 1.1
NUTS = "NUTS"
ADAPTATIONS = {"diag": "diagonal", "low_rank": "low-rank"}


@dataclass(frozen=True, eq=False)
class Judged:
    """What every ranking, sentence and figure is made from.

    `fits` has a row for each seed, and `answers` pools the seeds of each setting. Both have their
    case's row of `baselines`. Their text is fit to be shared.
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

    @cached_property
    def families(self) -> dict[str, str]:
        return {str(method): family_of(rows) for method, rows in self.answers.groupby("method")}


def judge(tables: Tables) -> Judged:
    baselines = _baselines(tables.references)
    fits = _fits(tables.scores).join(baselines, on="case")
    answers = _derived(replicates.pool(fits))
    answers["earliest"] = np.fmin(answers["seconds_low"], answers["seconds"] / TIMING_NOISE)
    answers["latest"] = np.fmax(answers["seconds_high"], answers["seconds"] * TIMING_NOISE)
    cases = tables.cases.assign(reason=_reasons(tables.cases))
    return Judged(cases, baselines, _derived(fits), answers)


def _baselines(references: pd.DataFrame) -> pd.DataFrame:
    """By case: which sampler was timed, and its costs at an ESS of 10,000 and at the tolerance.

    Only a certified run of NUTS may go into a figure over several cases.
    """
    run = references.set_index("case")
    # Stan's draws come with no time. Where there is one, it is that of our own run.
    name = run["sampler"].str.upper().replace(["STAN", "NONE", ""], NUTS)
    certified = run["own_certified"].fillna(run["certified"]).astype(bool)
    return run.filter(like="yardstick_").assign(
        baseline=name,
        baseline_certified=certified,
        certified_nuts=certified & name.eq(NUTS) & run["yardstick_seconds"].notna(),
        baseline_compile_seconds=run["compile_seconds"],
        baseline_tolerance_seconds=cost_for(run, PROMISE)["seconds"],
    )


def _reasons(rows: pd.DataFrame) -> list[str]:
    return list(map(shareable, rows["status"], rows["reason"]))


def _fits(scores: pd.DataFrame) -> pd.DataFrame:
    # Older tables have only the noise of the means.
    noise = scores["error_noise"].fillna(scores["noise"]).fillna(0.0)
    scored = scores["status"].eq("ok") & scores["error"].notna()
    within = scores["error"] <= noise.clip(lower=TOLERANCE)
    return scores.assign(
        setting=scores["setting"].map(without_seed).map(without_folders),
        reason=_reasons(scores),
        call=scores["call"].map(without_folders),
        # A ladder of seeds has them in the names of its settings, and not in those of its files.
        stored_setting=scores["setting"],
        noise=noise,
        evaluations=scores["evaluations"].astype(float),
        scored=scored,
        solved=scored & within & ~scores["wrongly_trusted"],
        failed=scores["status"].isin(["failed", "timeout"]),
        partial=scored & scores["missing"].fillna(0).gt(0).astype(bool),
        uncertified=scores["truth"].eq("uncertified"),
        withheld=scores["withheld"].fillna(0).astype(int),
        baseline_seconds=scores["speedup"] * scores["seconds"],
    ).drop_duplicates([*KEYS, "seed"])


def _derived(rows: pd.DataFrame) -> pd.DataFrame:
    """Ratios are taken after pooling, so that each is that of the two times shown beside it."""
    first = rows["seconds"] + rows["compile_seconds"]
    # A wrong answer saves nothing, however little it compiles.
    baseline = rows["baseline_seconds"].where(rows["solved"])
    baseline_first = baseline + rows["baseline_compile_seconds"]
    return rows.assign(
        deterministic=rows["family"].eq("deterministic"),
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


def typical(values: pd.Series) -> float:
    """The geometric mean of those that are known."""
    return float(np.exp(np.log(values[values > 0].astype(float)).mean()))


def family_of(rows: pd.DataFrame) -> str:
    """Of one method's rows. `auto` may have used chains for only some of them."""
    families = set(rows.loc[rows["status"].eq("ok"), "family"]) or set(rows["family"])
    return families.pop() if len(families) == 1 else "partly chains"


def quickest_first(rows: pd.DataFrame, merit: dict[str, bool]) -> pd.DataFrame:
    """Sorted by the columns of `merit`, each ascending or not, and then by time.

    Among the times that are tied with the least, what does not vary from run to run decides.
    """
    soonest = rows.groupby(list(merit), dropna=False)["latest"].transform("min")
    rows = rows.assign(delay=(rows["earliest"] - soonest).clip(lower=0))
    rest = ["delay", "floored_error", "evaluations", "method", "setting"]
    order = merit | {name: True for name in rest if name not in merit}
    return rows.sort_values(list(order), ascending=list(order.values()))


def most_accurate(answers: pd.DataFrame) -> pd.DataFrame:
    """One row for each case and method. Of tied settings, a trusted one and then the quickest."""
    merit = {"solved": False, "floored_error": True, "unanswered": True, "failed": False}
    merit |= {"trusted": False, "case": True, "method": True}
    order = quickest_first(answers.assign(unanswered=answers["status"].ne("ok")), merit)
    return answers.loc[order.drop_duplicates(["case", "method"]).index]


def on_the_map(answers: pd.DataFrame) -> pd.DataFrame:
    """`most_accurate`, but a better setting cannot hide one that was wrongly trusted."""
    wrong = answers[answers["wrongly_trusted"]].sort_values("shown_error", ascending=False)
    return pd.concat([wrong, most_accurate(answers)]).drop_duplicates(["case", "method"])


def solving(answers: pd.DataFrame, by: tuple[str, ...] = ("case",)) -> pd.DataFrame:
    """The answers that solve their case, in the order of advice: trusted, deterministic, quick."""
    merit = dict.fromkeys(by, True) | {"trusted": False, "deterministic": False}
    return quickest_first(answers[answers["solved"]], merit)


def advised(answers: pd.DataFrame) -> pd.DataFrame:
    """The answer to use on each case that has one. A peer is there to be compared with."""
    return solving(answers[answers["family"].ne("peer")]).drop_duplicates("case")


def replacing(answers: pd.DataFrame) -> pd.DataFrame:
    """The advised answers that replace MCMC: right, known to be so, and found without chains."""
    best = advised(answers)
    return best[best["trusted"] & best["deterministic"]]


def judged_cases(answers: pd.DataFrame) -> list[str]:
    """The cases that have a truth, whether or not any method answered."""
    return list(answers.loc[answers["truth"].ne(""), "case"].unique())


def unsolved_cases(answers: pd.DataFrame) -> list[str]:
    """The cases that no deterministic answer solves, if the run has any such answer."""
    rows = answers[answers["deterministic"]]
    solved = set(rows.loc[rows["solved"], "case"])
    return [case for case in judged_cases(answers) if len(rows) and case not in solved]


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
