"""An expansion cannot see its own error, so it is compared with importance sampling."""

from dataclasses import replace

from bayesbench.core.answer import Answer
from bayesbench.core.density import Density
from bayesbench.core.findings import Check, Finding
from bayesbench.integrate.modes import ModeSearch
from bayesbench.refinement.fixed import by_importance
from bayesbench.verdict.comparison import absent_moments, shift
from bayesbench.verdict.modes import other_modes
from bayesbench.verdict.trust import examined, failed

CONTROL_POINTS = 4096


def controlled(density: Density, search: ModeSearch, answer: Answer) -> Answer:
    """The control never enters the answer. Its findings do, since the comparison rests on them."""
    moments = answer.posterior.moments(density)
    first = [other_modes(search.modes[0], search.others), absent_moments(density, moments)]
    if failed(answer := examined(answer, first)):
        return answer
    control = by_importance(density, search, CONTROL_POINTS)
    how = "when checked by importance sampling"
    moved = shift(Check.REWEIGHTING, density, moments, control.posterior.moments(density), how)
    # The two errors add up, and so does whatever the cross-check found the control to miss.
    missed = control.size_of(Check.CROSS_CHECK)
    findings: list[Finding] = [replace(moved, size=moved.size + missed), *control.findings]
    return answer.noting(*findings, check_shift=moved.size)
