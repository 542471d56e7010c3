"""What each score amounts to: solved or not, and whether the method's verdict was right."""

import pandas as pd

# What `trusted` promises: means within 0.1 sd and sds within 10%.
TOLERANCE = 0.1
# Contestants that are MCMC themselves, and so are no replacement for it.
SAMPLERS = frozenset({"pymc_nuts"})


def judge(scores: pd.DataFrame) -> pd.DataFrame:
    """`scores`, with the columns that every ranking, sentence and figure is made from."""
    measures = ["error", "noise", "seconds", "compile_seconds", "speedup", "evaluations"]
    scores = scores.astype(dict.fromkeys(measures, float))
    noise = scores["noise"].fillna(0.0)
    scored = scores["status"].eq("ok") & scores["error"].notna()
    wrongly_trusted = scores["wrongly_trusted"].fillna(False).astype(bool)
    solved = scored & ~wrongly_trusted & (scores["error"] <= noise.clip(lower=TOLERANCE))
    trusted = scores["trusted"].fillna(False).astype(bool)
    return scores.assign(
        noise=noise,
        reason=scores["reason"].fillna(""),
        trusted=trusted,
        scored=scored,
        solved=solved,
        partial=scored & scores["missing"].fillna(0).gt(0).astype(bool),
        # Errors below the noise are tied, so rankings and plots use this and never `error`.
        floored_error=scores["error"].clip(lower=noise).where(scored),
        wrongly_trusted=wrongly_trusted,
        uncertified=scores["truth"].isin(["uncertified"]),
        deterministic=~scores["method"].isin(SAMPLERS),
    )


def most_accurate(judged: pd.DataFrame) -> pd.DataFrame:
    """One row for each case and method. Of tied settings, a trusted one and then the fastest."""
    order = judged.assign(
        unanswered=judged["status"].ne("ok"),
        skipped=judged["status"].eq("skipped"),
        doubted=~judged["trusted"],
    ).sort_values(["floored_error", "unanswered", "skipped", "doubted", "seconds"], kind="stable")
    return judged.loc[order.drop_duplicates(["case", "method"]).index]


def fastest_solving(judged: pd.DataFrame) -> pd.DataFrame:
    """One row for each case and method that solved it, the fastest first."""
    solved = judged[judged["solved"]].sort_values("seconds", kind="stable")
    return solved.drop_duplicates(["case", "method"])


def winners(judged: pd.DataFrame) -> pd.DataFrame:
    """By case, the row of the fastest deterministic method that solved it."""
    fastest = fastest_solving(judged[judged["deterministic"]])
    return fastest.drop_duplicates("case").set_index("case")


def judged_cases(judged: pd.DataFrame) -> list[str]:
    """The cases that have a truth, whether or not any method answered."""
    known = judged["truth"].isin(["exact", "mcmc", "uncertified"])
    return list(judged.loc[known, "case"].unique())


def unsolved_cases(judged: pd.DataFrame) -> list[str]:
    """The cases that defeat every deterministic method that was run."""
    ours = judged[judged["deterministic"]]
    solved = set(ours.loc[ours["solved"], "case"])
    return [case for case in judged_cases(ours) if case not in solved]


def verdict_counts(judged: pd.DataFrame) -> pd.DataFrame:
    """For each method, its scored answers by what it said and what was so."""
    rows = judged[judged["scored"]]
    trusted, solved = rows["trusted"], rows["solved"]
    kinds = {
        "rightly_trusted": trusted & solved,
        "rightly_doubted": ~trusted & ~solved,
        "needlessly_doubted": ~trusted & solved,
        "wrongly_trusted": rows["wrongly_trusted"],
        # Past the tolerance, but the truth is too noisy or too doubtful to convict.
        "undecided": trusted & ~solved & ~rows["wrongly_trusted"],
        "uncertified": rows["uncertified"],
    }
    return pd.DataFrame(kinds).groupby(rows["method"], sort=False).sum()
