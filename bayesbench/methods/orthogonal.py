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
from bayesbench.core.findings import Form
from bayesbench.core.limits import MAX_EVALUATIONS
from bayesbench.core.posteriors import Quadrature
from bayesbench.integrate.importance.renewal import Renewal
from bayesbench.integrate.quadrature import product_rule
from bayesbench.model.supports import supports
from bayesbench.model.target import Target
from bayesbench.numerics import gauss
from bayesbench.numerics.axes import Axis
from bayesbench.refinement.search import searched
from bayesbench.verdict.comparison import against_lower_orders
from bayesbench.verdict.mass.surroundings import Surroundings
from bayesbench.verdict.trust import examined

DEFAULT_NODES = {1: 31, 2: 21, 3: 15, 4: 11, 5: 8, 6: 6, 7: 5}
BASES = {"line": "hermite", "half-line": "laguerre", "interval": "jacobi"}
# On the log or logit scale. A gamma or beta weight any wider has its mass where doubles end.
WIDEST_SD = 10.0
# Orders that agree this well show that the weights have the posterior's own form, and so hold its
# tails out to this many sds, beyond the nodes.
SAME_FORM, SAME_FORM_REACH = 1e-6, 6.0


def approximate(
    target: Target,
    *,
    nodes: Annotated[int, Field(ge=1, le=gauss.MOST_NODES)] | None = None,
    max_evaluations: PositiveInt = MAX_EVALUATIONS,
) -> Answer:
    nodes = product_rule.choose_nodes(nodes, DEFAULT_NODES, target.dim, max_evaluations)
    search = searched(target)
    mode = search.smooth_mode()
    bases = np.array([BASES[support.kind] for support in supports(target)])
    order = np.argsort(bases == "hermite", kind="stable")
    frame, back = product_rule.reordered(mode.frame, order), np.argsort(order)

    def axes(count: int) -> list[Axis]:
        fits = zip(bases[order], frame.centre, np.diag(frame.scale), strict=True)
        return [_axis(count, *fit) for fit in fits]

    def integrate(count: int) -> tuple[Quadrature, float]:
        # Points in the rule's own cells would miss the ridge that it misses.
        fresh = Renewal(target.log_density, mode.frame)
        return product_rule.integrate(target, axes(count), lambda z: frame.place(z)[:, back], fresh)

    posterior, log_total = integrate(nodes)
    moments = posterior.moments(target)
    # A tail that the weight does not share slows the rule to a power of the order, so the
    # orders to compare with lie well below it.
    lower = round(0.55 * nodes)
    change = against_lower_orders(
        target, moments, nodes, (lower, lower + 1), lambda count: integrate(count)[0]
    )
    reach = min(np.abs(axis.nodes).max() for axis in axes(nodes)) + 0.5
    if change.size < SAME_FORM:
        reach = max(reach, SAME_FORM_REACH)
    answer = Answer(
        posterior,
        log_evidence=log_total + frame.log_volume,
        forms=[Form.RULE],
        findings=[change],
        diagnostics={"modes": len(search.modes), "nodes": nodes, "bases": bases.tolist()},
    )
    return examined(answer, Surroundings(target, search, posterior, reach, search.others))


def _axis(count: int, basis: str, centre: float, sd: float) -> Axis:
    if basis == "hermite":
        return gauss.normal(count)
    if sd > WIDEST_SD:
        raise NotApplicable(
            f"A bounded parameter has sd {sd:.3g} on its unconstrained scale, which is too wide "
            f"for a {basis.title()} weight. Try `grid`."
        )
    return gauss.laguerre(count, sd) if basis == "laguerre" else gauss.jacobi(count, centre, sd)
