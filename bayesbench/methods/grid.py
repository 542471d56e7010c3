"""A product rule on a box: trapezoid, Simpson or Gauss-Legendre along each axis.

Z ~ sum_i w_i g(x_i), and E[h] ~ sum_i w_i h(x_i) g(x_i) / Z. Unless it is given, the box lies
along the axes of the modal dispersion and holds every mode that has mass. The trapezoid rule is
the default, because its error falls geometrically when the integrand vanishes at the ends.
"""

from dataclasses import replace
from typing import Annotated, Literal

import numpy as np
from pydantic import Field, FiniteFloat, PositiveInt

from bayesbench.core.answer import Answer
from bayesbench.core.errors import BayesBenchError
from bayesbench.core.findings import Form
from bayesbench.core.limits import MAX_EVALUATIONS
from bayesbench.core.posteriors import Quadrature
from bayesbench.integrate.quadrature import product_rule
from bayesbench.integrate.quadrature.box import GridBox, find_box, read_sides
from bayesbench.model.target import Target
from bayesbench.numerics import gauss
from bayesbench.numerics.axes import Axis, simpson, trapezoid
from bayesbench.refinement.search import searched
from bayesbench.verdict.comparison import against_lower_orders
from bayesbench.verdict.effort.box import edge, spacing
from bayesbench.verdict.mass.surroundings import Surroundings
from bayesbench.verdict.trust import examined

RULES = {"trapezoid": trapezoid, "simpson": simpson, "legendre": gauss.legendre}
DEFAULT_NODES = {1: 201, 2: 81, 3: 33, 4: 17, 5: 11}
NEGLIGIBLE_LOG_MASS = -16.0
# In sds, for the look at the tails where every side of the box is given.
GIVEN_REACH = 6.0


def approximate(
    target: Target,
    *,
    nodes: Annotated[int, Field(ge=3, le=1001)] | None = None,
    rule: Literal["trapezoid", "simpson", "legendre"] = "trapezoid",
    box: dict[str, tuple[FiniteFloat, FiniteFloat]] | None = None,
    max_evaluations: PositiveInt = MAX_EVALUATIONS,
) -> Answer:
    nodes = product_rule.choose_nodes(nodes, DEFAULT_NODES, target.dim, max_evaluations)
    if rule == "simpson" and nodes % 2 == 0:
        raise BayesBenchError(f"Simpson's rule needs an odd number of nodes, and got {nodes}.")
    sides = read_sides(target, box or {})
    search = searched(target)
    main, *others = search.modes
    heavy = [m for m in others if not m.defect and m.log_mass - main.log_mass > NEGLIGIBLE_LOG_MASS]
    region = find_box(target, [main, *heavy], sides, nodes)

    def integrate(count: int) -> tuple[Quadrature, float]:
        return product_rule.integrate(target, _axes(region, rule, count), region.place)

    posterior, log_total = integrate(nodes)
    moments = posterior.moments(target)
    step = 2 if rule == "simpson" else 1
    lower = max(3, min(nodes - 2 * step, 1 + step * round(0.7 * (nodes - 1) / step)))
    orders = sorted({lower, min(lower + step, nodes - step)})
    order = against_lower_orders(target, moments, nodes, orders, lambda count: integrate(count)[0])
    axes = _axes(region, rule, nodes)
    at_edge = edge(target, region, axes, posterior)
    answer = Answer(
        posterior,
        log_evidence=log_total + region.log_volume,
        forms=[Form.BOX],
        findings=[order, at_edge, *spacing(target, region, axes, search.modes, posterior.weights)],
        diagnostics={"modes": len(search.modes), "nodes": nodes, "edge_share": at_edge.size},
    )
    reach = np.abs(region.ends[len(sides) :]).max(initial=GIVEN_REACH)
    left_out = [mode for mode in others if mode.defect and not main.defect]
    return examined(answer, Surroundings(target, search, posterior, reach, left_out))


def _axes(region: GridBox, rule: str, count: int) -> list[Axis]:
    axes = [RULES[rule](count, low, high) for low, high in region.ends]
    for index, side in enumerate(region.given):
        axis = axes[index]
        log_weights = axis.log_weights + side.log_slopes(axis.nodes)
        axes[index] = replace(axis, log_weights=log_weights, log_slopes=side.log_slopes)
    return axes
