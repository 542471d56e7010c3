"""The cheapest method that meets a tolerance, or the best answer with the reason that it does not."""

from pydantic import PositiveFloat, PositiveInt

from bayesbench.answer import Answer
from bayesbench.methods.common.effort import first_within, rising
from bayesbench.methods.common.modes import find_modes
from bayesbench.target import Target


def approximate(
    target: Target, *, tolerance: PositiveFloat = 0.02, max_evaluations: PositiveInt = 500_000
) -> Answer:
    answer = first_within(rising(target, find_modes(target), tolerance, max_evaluations), tolerance)
    assert answer is not None
    return answer
