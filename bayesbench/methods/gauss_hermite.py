"""Adaptive Gauss-Hermite quadrature: a product rule centred and scaled at the mode.

Z ~ |L| sum_i W_i exp(u_i'u_i / 2) g(m + L u_i), with L L' the modal dispersion, and u_i and W_i
the nodes and weights for exp(-u'u / 2). E[h] is the same sum with h g in place of g, over Z.
"""

from typing import Annotated

from pydantic import Field, PositiveInt

from bayesbench.core.answer import Answer
from bayesbench.core.limits import MAX_EVALUATIONS, require_affordable
from bayesbench.model.target import Target
from bayesbench.numerics import hermite
from bayesbench.refinement.fixed import by_product_rule
from bayesbench.refinement.search import searched


def approximate(
    target: Target,
    *,
    nodes: Annotated[int, Field(ge=1, le=hermite.MOST_NODES)] = 7,
    max_evaluations: PositiveInt = MAX_EVALUATIONS,
) -> Answer:
    require_affordable(nodes**target.dim, max_evaluations)
    return by_product_rule(target, searched(target), nodes)
