"""Where a deterministic method replaces MCMC, which method to use, and what it saves.

These sentences come first on a page, so they use no word that the page has yet to define.
"""

import math
from typing import Any, NamedTuple

import pandas as pd

from bayesbench.bench.report import judging, wording
from bayesbench.bench.report.calls import code_of
from bayesbench.bench.report.judging import ADAPTATIONS, NUTS, TOLERANCE, Judged, typical
from bayesbench.bench.report.wording import duration, listed, pace, plural

MOST_NAMED = 6
FULL_RUN = "10,000 effective draws"


class Advice(NamedTuple):
    """Without a method to advise there is only `choice`."""

    choice: str
    saving: str = ""
    code: str = ""


def finding(judged: Judged) -> str:
    """On how many cases a deterministic method replaces MCMC, and what that saves."""
    cases, replacing = judging.judged_cases(judged.answers), judging.replacing(judged.answers)
    if not cases or not judged.answers["deterministic"].any():
        return "No deterministic method could be judged in this run."
    text = (
        f"A deterministic method replaces MCMC on {len(replacing)} of {plural(len(cases), 'case')}"
        f": it comes within {_bound(*replacing['noise'])} posterior sd, and its own checks say so."
    )
    if len(timed := replacing[replacing["certified_nuts"]]):
        text += (
            f" On the {len(timed)} with a certified run of NUTS, each case's best is typically "
            f"{pace(typical(timed['speedup']))} once compiled, and "
            f"{pace(typical(timed['first_speedup']))} with compilation."
        )
    return text


def advice(judged: Judged) -> Advice:
    """For the one case of `judged`: the first of `judging.solving`, and what else is to be said."""
    [case] = judged.cases.itertuples()
    if case.status != "ok":
        fate = "was skipped" if case.status == "skipped" else "could not be run"
        return Advice(f"The case {fate}. {case.reason}")
    if not judging.judged_cases(judged.answers):
        return Advice("No method can be judged: the case has no MCMC run and no exact answer.")
    caveat = " The MCMC run behind this is uncertified, so it may be wrong."
    caveat *= bool(judged.uncertified)
    deterministic = judged.answers[judged.answers["deterministic"]]
    solving = judging.solving(judged.answers[judged.answers["family"].ne("peer")])
    if solving.empty:
        return Advice(_defeat(deterministic) + caveat)
    best = next(solving.itertuples())
    kind = "deterministic method" if best.deterministic else "method with Markov chains"
    kind = "method" if judged.answers["deterministic"].all() else kind
    choice = _recommendation(best, solving[solving["family"].eq(best.family)], kind)
    if not best.deterministic:
        choice = f"{_defeat(deterministic)} {choice}"
    return Advice(choice + caveat, _saving_on_a_case(solving.head(1)), code_of(best.call, case))


def overall_advice(judged: Judged, board: pd.DataFrame) -> Advice:
    """The method to try first on a new model; for a run of one case, that case's advice."""
    if len(judged.cases) == 1:
        return advice(judged)
    board = board[board["family"].ne("peer")]
    if board.empty or not board["cases"].iloc[0]:
        return Advice("There is no method to advise.")
    top = next(board.itertuples())
    cases = plural(top.cases, "case")
    if not top.solved:
        seeds = " with every seed" * bool(board["solved_on_some_seeds"].any())
        return Advice(f"No method of ours came within {TOLERANCE} sd{seeds} on any of the {cases}.")
    answers = judged.answers[judged.answers["solved"]]
    own = answers[answers["method"].eq(top.method) & answers["setting"].eq(top.setting)]
    choice = f"Start with {_name(top)}: it came within {_bound(*own['noise'])} posterior sd on "
    choice += f"{top.solved} of {cases}" + f" with all {top.seeds} seeds" * (top.seeds > 1)
    if top.solved_on_some_seeds:
        choice += f" (and on {top.solved_on_some_seeds} more with only some)"
    choice += f"{_trust_record(top)}."
    if top.solved_with_chains:
        choice += f" On {top.solved_with_chains} of them it used Markov chains."
    if top.uncertified:
        choice += f" On {plural(top.uncertified, 'case')} the MCMC run behind this is uncertified."
    if len(tied := board[board["rank"].eq(top.rank)].iloc[1:]):
        choice += f" It is tied, in the number of cases, with {_names(tied)}."
    # The shortest call has the least of what some case's own file adds to it.
    plainest = own.loc[own["call"].str.len().idxmin()]
    [case] = judged.only(plainest["case"]).cases.itertuples()
    saving = _saving_over_cases(own[own["certified_nuts"]])
    return Advice(choice, saving, code_of(plainest["call"], case))


def _recommendation(best: Any, solving: pd.DataFrame, kind: str) -> str:
    text = f"{_name(best)} is the fastest {kind} within {_bound(best.noise)} posterior sd"
    text += f" on all {best.seeds} seeds" * (best.seeds > 1)
    text += " that" if best.trusted else ", but no such method"
    text += " passes its own checks."
    if best.chosen:
        text += f" It chose {wording.chosen(best.chosen)}."
    others = solving[solving["method"].ne(best.method) & (solving["earliest"] <= best.latest)]
    if len(tied := others[others["trusted"].eq(best.trusted)].drop_duplicates("method")):
        text += f" Its time is tied with that of {_names(tied)}."
    for fast in solving[solving["latest"] < best.earliest].head(1).itertuples():
        text += f" {_name(fast)} gets there in {duration(fast.seconds)}, "
        text += "but does not pass its own checks."
    return text


def _defeat(deterministic: pd.DataFrame) -> str:
    opening = "No deterministic method will do:"
    if deterministic.empty:
        return "No deterministic method answered."
    closest = next(judging.most_accurate(deterministic).itertuples())
    if closest.solved:
        return f"{opening} {_name(closest)} is close enough, but does not pass its own checks."
    steadiest = deterministic.loc[(deterministic["solved_seeds"] / deterministic["seeds"]).idxmax()]
    if steadiest.solved_seeds:
        return (
            f"{opening} {_name(steadiest)} is within {TOLERANCE} posterior sd on only "
            f"{steadiest.solved_seeds} of {steadiest.seeds} seeds."
        )
    if not math.isfinite(closest.floored_error):
        return f"{opening} none gave a complete answer."
    return (
        f"{opening} the closest, {_name(closest)}, is {wording.error(closest.error, 0)} "
        f"posterior sd off, and the tolerance is {TOLERANCE}."
    )


def _trust_record(top: Any) -> str:
    if top.wrongly_trusted:
        return f", but its own checks passed a wrong answer on {top.wrongly_trusted}"
    if top.wrong_at_other_settings:
        return ", but at another setting its own checks passed a wrong answer"
    if not top.solved_and_trusted:
        return ", but none of these passed its own checks"
    return f". Its own checks passed {top.solved_and_trusted} of these, and no wrong answer"


def _saving_on_a_case(rows: pd.DataFrame) -> str:
    [best] = rows.itertuples()
    if not best.speedup > 0:
        return (
            f"A refit takes {duration(best.seconds)}, and a first fit, with compilation, "
            f"{duration(best.first_seconds)}. {best.baseline} was not timed."
        )
    sooner = "sooner" if best.baseline_tolerance_seconds < best.seconds else "later"
    text = f"A refit of the compiled model takes {_saving(rows, best.baseline, sooner)}"
    return text + f" That run of {best.baseline} is uncertified." * (not best.baseline_certified)


def _saving_over_cases(rows: pd.DataFrame) -> str:
    if rows.empty:
        return "No such case has a certified run of NUTS to time it against."
    sooner = (rows["baseline_tolerance_seconds"] < rows["seconds"]).sum()
    return (
        f"On the {len(rows)} of those cases with a certified run of NUTS, a refit of the compiled "
        f"model typically takes {_saving(rows, NUTS, f'sooner on {sooner} of the {len(rows)}')}"
    )


def _saving(rows: pd.DataFrame, baseline: str, outcome: str) -> str:
    def time(name: str) -> str:
        return duration(typical(rows[name]))

    capped = (rows["error"] < rows["yardstick_error"]).sum()
    goal = f"{FULL_RUN}, at which credit for accuracy stops" if capped else "the same accuracy"
    goal = "the same accuracy or, if that is sooner, " * bool(0 < capped < len(rows)) + goal
    text = (
        f"{time('seconds')}, where {baseline} needs {time('baseline_seconds')} for {goal}: "
        f"{pace(typical(rows['speedup']))}. A first fit, with compilation, takes "
        f"{time('first_seconds')} against {time('baseline_first_seconds')}: "
        f"{pace(typical(rows['first_speedup']))}. If {TOLERANCE} sd is close enough, {baseline} "
        f"needs an estimated {time('baseline_tolerance_seconds')}, and gets there {outcome}."
    )
    counts = rows["yardstick_adaptation"].map(ADAPTATIONS).value_counts()
    used = [f"{name} adaptation" + f" on {n}" * (len(counts) > 1) for name, n in counts.items()]
    return text + f" NUTS is nutpie's, with its {' and its '.join(used)}." * bool(used)


def _bound(*noises: float) -> str:
    """A short MCMC run cannot show that an answer is within the tolerance."""
    return wording.number(max([TOLERANCE, *noises]))


def _name(row: Any) -> str:
    return wording.with_setting(wording.code(row.method), row.setting)


def _names(rows: pd.DataFrame) -> str:
    names = [_name(row) for row in rows.itertuples()]
    if len(names) > MOST_NAMED:
        names[MOST_NAMED - 1 :] = [f"{len(names) - MOST_NAMED + 1} others"]
    return listed(names)
