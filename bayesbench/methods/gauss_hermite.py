"""Adaptive Gauss-Hermite quadrature: a product rule centred and scaled at the mode.

Z ~ |L| sum_i W_i exp(u_i'u_i / 2) g(m + L u_i), with L L' the modal dispersion, and u_i and W_i
the nodes and weights for exp(-u'u / 2). E[h] is the same sum with h g in place of g, over Z.
"""

from typing import Annotated

from pydantic import Field, PositiveInt

from bayesbench.answer import Answer
from bayesbench.methods.common import checks
from bayesbench.methods.common.hermite_rule import integrate
from bayesbench.methods.common.limits import MAX_EVALUATIONS, require_affordable
from bayesbench.methods.common.modes import find_modes, require_smooth
from bayesbench.numerics import hermite
from bayesbench.target import Target


def approximate(
    target: Target,
    *,
    nodes: Annotated[int, Field(ge=1, le=hermite.MOST_NODES)] = 7,
    max_evaluations: PositiveInt = MAX_EVALUATIONS,
) -> Answer:
    require_affordable(nodes**target.dim, max_evaluations)
    modes = find_modes(target)
    frame = require_smooth(modes).frame
    posterior, log_evidence = integrate(target.log_density, frame, nodes)
    diagnostics: dict[str, float] = {"modes": len(modes)}

    doubts = checks.other_modes(modes)
    if nodes < 5:
        doubts.append("Fewer than 5 nodes leave no lower order to check against.")
    else:
        moments = posterior.moments(target)
        # Two lower orders, one odd and one even, since one alone can agree by chance.
        lower = min(nodes - 2, round(0.7 * nodes))
        changes = [
            checks.change(
                target, integrate(target.log_density, frame, n)[0].moments(target), moments
            )
            for n in (lower, lower + 1)
        ]
        diagnostics["change_between_orders"] = max(changes).size
        doubts += checks.unsettled(max(changes), f"between {lower} and {nodes} nodes")
        doubts = doubts or checks.heavy_tails(
            target, frame, moments, hermite.rule(nodes)[0][-1] + 0.5
        )
    return Answer(posterior, log_evidence=log_evidence, doubts=doubts, diagnostics=diagnostics)
