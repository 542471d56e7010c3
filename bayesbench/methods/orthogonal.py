"""A product of Gauss rules, each chosen by its parameter's support and fitted at the mode.

Laguerre's rule on a half-line is exact for a gamma density times a polynomial, Jacobi's on an
interval for a beta density times one, and Hermite's on the line for a normal density times one.
Each weight has the posterior's mode and curvature in the unconstrained coordinate. Correlation
is a shear: a coordinate is shifted by its regression on those before it, bounded ones first.
"""

from typing import Annotated

import numpy as np
from pydantic import Field, PositiveInt

from bayesbench.core.answer import Answer
from bayesbench.core.errors import NotApplicable
from bayesbench.core.limits import MAX_EVALUATIONS
from bayesbench.core.posteriors import Quadrature
from bayesbench.model.supports import supports
from bayesbench.model.target import Target
from bayesbench.numerics import gauss
from bayesbench.numerics.axes import Axis
from bayesbench.quadrature import product_rule
from bayesbench.search.modes import find_modes, require_smooth
from bayesbench.verdict import checks

DEFAULT_NODES = {1: 31, 2: 21, 3: 15, 4: 11, 5: 8, 6: 6, 7: 5}
BASES = {"line": "hermite", "half-line": "laguerre", "interval": "jacobi"}
# On the log or logit scale. A gamma or beta weight any wider has its mass where doubles end.
WIDEST_SD = 10.0


def approximate(
    target: Target,
    *,
    nodes: Annotated[int, Field(ge=1, le=gauss.MOST_NODES)] | None = None,
    max_evaluations: PositiveInt = MAX_EVALUATIONS,
) -> Answer:
    nodes = product_rule.choose_nodes(nodes, DEFAULT_NODES, target.dim, max_evaluations)
    modes = find_modes(target)
    mode = require_smooth(modes)
    bases = np.array([BASES[support.kind] for support in supports(target)])
    order = np.argsort(bases == "hermite", kind="stable")
    frame, back = product_rule.reordered(mode.frame, order), np.argsort(order)

    def axes(count: int) -> list[Axis]:
        fits = zip(bases[order], frame.centre, np.diag(frame.scale), strict=True)
        return [_axis(count, *fit) for fit in fits]

    def integrate(count: int) -> tuple[Quadrature, float]:
        return product_rule.integrate(target, axes(count), lambda z: frame.place(z)[:, back])

    posterior, log_total = integrate(nodes)
    moments = posterior.moments(target)
    # A tail that the weight does not share slows the rule to a power of the order, so the
    # orders to compare with lie well below it.
    lower = round(0.55 * nodes)
    doubts, diagnostics = product_rule.against_lower_orders(
        target, moments, nodes, (lower, lower + 1), lambda count: integrate(count)[0]
    )
    reach = min(np.abs(axis.nodes).max() for axis in axes(nodes)) + 0.5
    if diagnostics.get("change_between_orders", np.inf) < 1e-6:
        # The weights have the posterior's own form, so they hold its tails beyond the nodes.
        reach = max(reach, 6)
    doubts = checks.other_modes(modes) + doubts
    return Answer(
        posterior,
        log_evidence=log_total + frame.log_volume,
        doubts=doubts or checks.heavy_tails(target, mode.frame, moments, reach),
        diagnostics={"modes": len(modes), "nodes": nodes, "bases": bases.tolist(), **diagnostics},
    )


def _axis(count: int, basis: str, centre: float, sd: float) -> Axis:
    if basis == "hermite":
        return gauss.normal(count)
    if sd > WIDEST_SD:
        raise NotApplicable(
            f"A bounded parameter has sd {sd:.3g} on its unconstrained scale, which is too wide "
            f"for a {basis.title()} weight. Try `grid`."
        )
    return gauss.laguerre(count, sd) if basis == "laguerre" else gauss.jacobi(count, centre, sd)
