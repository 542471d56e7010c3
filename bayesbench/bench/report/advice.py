"""Which method to use, what it saves and what to type.

These sentences come first on a page, so they use no word that the page has yet to define.
"""

import math
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from bayesbench.bench.report import judging, wording
from bayesbench.bench.report.judging import SAMPLERS, TOLERANCE, Judged
from bayesbench.bench.report.savings import against_nuts, savings
from bayesbench.bench.report.wording import duration, listed, pace, plural
from bayesbench.bench.report.yardstick import NUTS

MOST_NAMED = 6


@dataclass(frozen=True, eq=False)
class Advice:
    """Without a method to advise there is only `choice`. `savings` is what `saving` tells."""

    choice: str
    saving: str = ""
    method: str = ""
    setting: str = ""
    call: str = ""
    baseline: str = NUTS
    savings: pd.DataFrame = field(default_factory=pd.DataFrame)

    @property
    def is_timed(self) -> bool:
        return len(self.savings) > 0 and self.savings["cases"].any()

    @property
    def text(self) -> str:
        return f"{self.choice} {self.saving}".strip()


def advice(judged: Judged) -> Advice:
    """For the one case of `judged`: the fastest method that solves it, a trusted one if any is."""
    [case] = judged.cases.itertuples()
    if case.status != "ok":
        fate = "was skipped" if case.status == "skipped" else "could not be run"
        return Advice(f"The case {fate}: {case.reason}")
    if not judging.judged_cases(judged.answers):
        return Advice("No method can be judged: the case has no MCMC run and no exact answer.")
    ours = judged.answers[judged.answers["deterministic"]]
    if ours.empty:
        return Advice("No deterministic method was run.")
    caveat = " The MCMC run behind this is uncertified, so it may be wrong."
    caveat *= bool(judged.uncertified)
    solving = judging.solving(ours)
    if solving.empty:
        return Advice(_defeat(ours) + caveat)
    best = next(solving.itertuples())
    saved = savings(solving.head(1))
    baseline = (
        best.baseline if best.baseline_certified else f"an uncertified run of {best.baseline}"
    )
    if saved.at["refit", "cases"]:
        saving = f"A refit of the compiled model takes {_saving(saved, baseline)}"
        sooner = saved.at["tolerance", "baseline_sooner"]
        saving += _at_tolerance(saved, best.baseline, "sooner" if sooner else "later")
    else:
        saving = (
            f"A refit takes {duration(best.seconds)}, and a first fit, with compilation, "
            f"{duration(best.first_seconds)}. {best.baseline} was not timed."
        )
    choice = _recommendation(best, solving) + caveat
    return Advice(choice, saving, best.method, best.setting, best.call, best.baseline, saved)


def overall_advice(judged: Judged, board: pd.DataFrame) -> Advice:
    """The method to try first on a new model; for a run of one case, that case's advice."""
    if len(judged.cases) == 1:
        return advice(judged)
    board = board[~board["method"].isin(SAMPLERS)]
    if board.empty or not board["cases"].iloc[0]:
        return Advice("No deterministic method could be judged in this run.")
    top = next(board.itertuples())
    cases = plural(top.cases, "case")
    if not top.solved:
        seeds = " with every seed" * bool(board["solved_on_some_seeds"].any())
        return Advice(
            f"No deterministic method came within {TOLERANCE} sd{seeds} on any of the {cases}."
        )
    choice = f"Start with {_name(top)}: it came within {TOLERANCE} posterior sd on {top.solved} of "
    choice += f"{cases}{_over_seeds(top)}{_trust_record(top)}."
    if top.solved_coarsely:
        choice += (
            f" On {plural(top.solved_coarsely, 'case')} the MCMC run is too short to show more "
            f"than that it is within {wording.number(top.coarsest_noise)} sd."
        )
    if top.uncertified:
        choice += f" On {plural(top.uncertified, 'case')} the MCMC run behind this is uncertified."
    if len(tied := board[board["rank"].eq(top.rank)].iloc[1:]):
        choice += f" It is tied, in the number of cases, with {_names(tied)}."

    answers = judged.answers
    own = answers[answers["method"].eq(top.method) & answers["setting"].eq(top.setting)]
    saved = savings(against_nuts(own))
    saving = "No such case has a certified run of NUTS to time it against."
    if timed := saved.at["refit", "cases"]:
        saving = f"On the {timed} of those cases with a certified run of NUTS, a refit of the "
        saving += f"compiled model typically takes {_saving(saved, NUTS)}"
        sooner = f"sooner on {saved.at['tolerance', 'baseline_sooner']} of the {timed}"
        saving += _at_tolerance(saved, NUTS, sooner)
    return Advice(choice, saving, top.method, top.setting, top.call, NUTS, saved)


def _recommendation(best: Any, solving: pd.DataFrame) -> str:
    bound = wording.number(max(TOLERANCE, best.noise))
    text = f"{_name(best)} is the fastest method within {bound} posterior sd"
    text += f" on all {best.seeds} seeds" * (best.seeds > 1)
    if best.trusted:
        text += " that passes its own checks."
    else:
        text += ", but no such method passes its own checks."
    if best.chosen:
        text += f" It chose {wording.chosen(best.chosen)}."
    others = solving[solving["method"].ne(best.method)]
    tied = others[others["trusted"].eq(best.trusted) & (others["seconds_low"] <= best.seconds_high)]
    if len(tied := tied.drop_duplicates("method")):
        text += f" Its time is tied with that of {_names(tied)}."
    if (fastest := solving.loc[solving["seconds"].idxmin()])["seconds"] < best.seconds:
        text += f" {_name(fastest)} gets there in {duration(fastest['seconds'])}, "
        text += "but does not pass its own checks."
    return text


def _defeat(ours: pd.DataFrame) -> str:
    opening = "No deterministic method will do:"
    if (steadiest := ours.loc[(ours["solved_seeds"] / ours["seeds"]).idxmax()]).solved_seeds:
        return (
            f"{opening} {_name(steadiest)} is within {TOLERANCE} posterior sd on only "
            f"{steadiest.solved_seeds} of {steadiest.seeds} seeds."
        )
    closest = judging.most_accurate(ours).iloc[0]
    if not math.isfinite(closest.floored_error):
        return f"{opening} none gave a complete answer."
    return (
        f"{opening} the closest, {_name(closest)}, is {wording.error(closest.error, 0)} "
        f"posterior sd off, and the tolerance is {TOLERANCE}."
    )


def _over_seeds(top: Any) -> str:
    text = f" with all {top.seeds} seeds" * (top.seeds > 1)
    if top.solved_on_some_seeds:
        text += f" (and on {top.solved_on_some_seeds} more with only some)"
    return text


def _trust_record(top: Any) -> str:
    if top.wrongly_trusted:
        return f", but its own checks passed a wrong answer on {top.wrongly_trusted}"
    if top.wrong_at_other_settings:
        return ", but at another setting its own checks passed a wrong answer"
    if not top.solved_and_trusted:
        return ", but none of these passed its own checks"
    return f". Its own checks passed {top.solved_and_trusted} of these, and no wrong answer"


def _saving(saved: pd.DataFrame, baseline: str) -> str:
    refit, first = saved.loc["refit"], saved.loc["first fit"]
    text = (
        f"{duration(refit.seconds)}, where {baseline} needs {duration(refit.baseline_seconds)} "
        f"for the same accuracy: {pace(refit.speedup)}."
    )
    if first.cases:
        text += (
            f" A first fit, with compilation, takes {duration(first.seconds)} against "
            f"{duration(first.baseline_seconds)}: {pace(first.speedup)}."
        )
    return text


def _at_tolerance(saved: pd.DataFrame, baseline: str, outcome: str) -> str:
    seconds = duration(saved.at["tolerance", "baseline_seconds"])
    return (
        f" If {TOLERANCE} sd is close enough, {baseline} needs an estimated {seconds}, "
        f"and gets there {outcome}."
    )


def _name(row: Any) -> str:
    return wording.with_setting(wording.code(row.method), row.setting)


def _names(rows: pd.DataFrame) -> str:
    names = [_name(row) for row in rows.itertuples()]
    if len(names) > MOST_NAMED:
        names[MOST_NAMED - 1 :] = [f"{len(names) - MOST_NAMED + 1} others"]
    return listed(names)
