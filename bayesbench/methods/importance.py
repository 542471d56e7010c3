"""Importance sampling from an adapted Student-t proposal, on scrambled Sobol points.

Z ~ mean of w_i = g(x_i) / q(x_i), and E[h] ~ sum w_i h(x_i) / sum w_i. The proposal q starts with
a component at each mode, and is refitted to its own weighted points until the weights are even.
"""

from typing import Annotated

from pydantic import Field, PositiveInt

from bayesbench.core.answer import Answer
from bayesbench.core.limits import MAX_EVALUATIONS, require_affordable
from bayesbench.model.target import Target
from bayesbench.refinement.fixed import by_importance
from bayesbench.refinement.search import searched

SEEDED = True


def approximate(
    target: Target,
    *,
    points: Annotated[int, Field(ge=16)] = 8192,
    max_evaluations: PositiveInt = MAX_EVALUATIONS,
) -> Answer:
    require_affordable(points, max_evaluations)
    return by_importance(target, searched(target), points)
