"""Turns an answer's findings into doubts. An answer is trusted if there are none."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace

from bayesbench.core.answer import UNCHECKED, Answer
from bayesbench.core.context import Context
from bayesbench.core.findings import Check, Doubt, Finding, Question
from bayesbench.verdict.thresholds import ERROR_ESTIMATES, LIMITS, REQUIRED
from bayesbench.verdict.wording import WORDING, Untried

ONLY_AUTO = Untried()
OWN_ADVICE = "Compare it with NUTS, by `bb.compare`, or try `auto`."


def fails(finding: Finding) -> bool:
    """NaN fails too."""
    return not finding.size <= LIMITS[finding.check]


def failed(answer: Answer, *checks: Check) -> bool:
    """Whether one of these checks has failed; by default, any check."""
    return any(fails(found) for found in answer.findings if not checks or found.check in checks)


def doubts_about(answer: Answer, untried: Untried = ONLY_AUTO) -> list[Doubt]:
    untried = replace(untried, out_of_time=failed(answer, Check.TIME))
    doubts = list(
        dict.fromkeys(_doubt(found, untried) for found in answer.findings if fails(found))
    )
    # The default stands for "no word from the method". With a form, the findings speak instead.
    own = [text for text in answer.doubts if not (answer.forms and text == UNCHECKED)]
    doubts += [
        Doubt(
            Check.UNCHECKED if text == UNCHECKED else Check.METHOD, None, math.nan, text, OWN_ADVICE
        )
        for text in own
    ]
    made = {found.check for found in answer.findings}
    missing = [check for form in answer.forms for check in REQUIRED[form] if check not in made]
    # Checks stop at the first failure, so those that are missing are named only if none failed.
    if missing and not doubts:
        return [_doubt(Finding(Check.UNCHECKED, len(missing), how=", ".join(missing)), untried)]
    if missing:  # so nothing vouches for the other scalars
        return [replace(doubt, confined_to=()) for doubt in doubts]
    return doubts


def reason_for(doubts: Sequence[Doubt]) -> str:
    """Each doubt's message, with advice that several share given once."""
    parts = [part for doubt in doubts for part in (doubt.message, doubt.advice) if part]
    return " ".join(dict.fromkeys(parts))


def examined(answer: Answer, findings: Iterable[Finding]) -> Answer:
    """The answer with these findings, which are made one by one until one of them fails."""
    if not failed(answer):
        for finding in findings:
            answer = answer.noting(finding)
            if fails(finding):
                break
    return answer


def doubts_about_modes(answer: Answer) -> list[Finding]:
    return [f for f in answer.findings if f.check.question is Question.MODES and fails(f)]


def out_of_time(answer: Answer, context: Context) -> Answer:
    return answer.noting(Finding(Check.TIME, 1, how=f"{context.max_seconds:g}"))


def estimated_error(answer: Answer) -> float:
    """In sds. Infinite if no check has estimated it."""
    estimated = any(found.check in ERROR_ESTIMATES for found in answer.findings)
    return answer.size_of(*ERROR_ESTIMATES) if estimated else math.inf


def _doubt(finding: Finding, untried: Untried) -> Doubt:
    template, advice = WORDING[finding.check][0], untried.advice(finding.check)
    size = float(finding.size)
    message = finding.defect or template.format(
        label=finding.label or "The outer density",
        size=f"{size:.2g}" if size < 1000 else "more than 1000",
        percent=f"{size:.0%}",
        how=finding.how,
    )
    return Doubt(finding.check, finding.label, size, message, advice, finding.confined_to)
