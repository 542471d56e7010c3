"""Importance sampling from an adapted Student-t proposal, on scrambled Sobol points.

Z ~ mean of w_i = g(x_i) / q(x_i), and E[h] ~ sum w_i h(x_i) / sum w_i. The proposal q starts at
the modes, and is moved to the weighted mean and covariance of its own points.
"""

from typing import Annotated

from pydantic import Field, PositiveInt

from bayesbench.answer import Answer
from bayesbench.methods.common.limits import MAX_EVALUATIONS, require_affordable
from bayesbench.methods.common.modes import find_modes
from bayesbench.methods.common.proposal import adapt, proposal_at
from bayesbench.methods.common.weighing import judge
from bayesbench.target import Target


def approximate(
    target: Target,
    *,
    points: Annotated[int, Field(ge=16)] = 8192,
    max_evaluations: PositiveInt = MAX_EVALUATIONS,
) -> Answer:
    require_affordable(points, max_evaluations)
    modes = find_modes(target)
    proposal = adapt(target.log_density, proposal_at(modes), max(256, points // 4))
    drawn, log_proposal = proposal.draw(points)
    return judge(target, drawn, target.log_density(drawn) - log_proposal, {"modes": len(modes)})
