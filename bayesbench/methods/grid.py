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
from bayesbench.core.limits import MAX_EVALUATIONS
from bayesbench.core.posteriors import Quadrature
from bayesbench.model.target import Target
from bayesbench.numerics import Array, gauss
from bayesbench.numerics.axes import Axis, marginal, simpson, trapezoid
from bayesbench.numerics.product import ProductGrid, batches
from bayesbench.quadrature import product_rule
from bayesbench.quadrature.box import GridBox, find_box, read_sides
from bayesbench.search.modes import Mode, find_modes
from bayesbench.verdict import checks

RULES = {"trapezoid": trapezoid, "simpson": simpson, "legendre": gauss.legendre}
DEFAULT_NODES = {1: 201, 2: 81, 3: 33, 4: 17, 5: 11}
NEGLIGIBLE_LOG_MASS = -16.0
# The trapezoid rule's error on a Gaussian is 2 exp(-2 pi^2 / h^2), which is 0.4% at h = 1.8 sds.
WIDEST_SPACING = 1.8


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
    main, *others = modes = find_modes(target)
    heavy = [m for m in others if not m.flaw and m.log_mass - main.log_mass > NEGLIGIBLE_LOG_MASS]
    region = find_box(target, [main, *heavy], sides, nodes)

    def integrate(count: int) -> tuple[Quadrature, float]:
        return product_rule.integrate(target, _axes(region, rule, count), region.place)

    posterior, log_total = integrate(nodes)
    moments = posterior.moments(target)
    step = 2 if rule == "simpson" else 1
    lower = max(3, min(nodes - 2 * step, 1 + step * round(0.7 * (nodes - 1) / step)))
    doubts, diagnostics = product_rule.against_lower_orders(
        target,
        moments,
        nodes,
        sorted({lower, min(lower + step, nodes - step)}),
        lambda count: integrate(count)[0],
    )
    axes = _axes(region, rule, nodes)
    diagnostics["edge_share"] = edge = _edge_share(target, region, axes, posterior)
    if not edge <= checks.TRUSTED_ERROR / 2:
        doubts.append("The mass at the edge of the box is not negligible.")
    if nodes >= product_rule.FEWEST_CHECKED_NODES:
        doubts += _missed_modes(target, region, axes, modes, posterior.weights)
    doubts += checks.unfinished_search(modes)
    if not doubts and not main.flaw:
        # A Deterministic may grow faster than the density falls, well outside the box.
        reach = np.abs(region.ends[len(sides) :]).max(initial=6)
        doubts = checks.heavy_tails(target, main.frame, moments, reach)
    return Answer(
        posterior,
        log_evidence=log_total + region.log_volume,
        doubts=doubts,
        diagnostics={"modes": len(modes), "nodes": nodes, **diagnostics},
    )


def _axes(region: GridBox, rule: str, count: int) -> list[Axis]:
    axes = [RULES[rule](count, low, high) for low, high in region.ends]
    for index, side in enumerate(region.given):
        log_slopes = side.coordinate(axes[index].nodes)[1]
        axes[index] = replace(axes[index], log_weights=axes[index].log_weights + log_slopes)
    return axes


def _edge_share(target: Target, region: GridBox, axes: list[Axis], posterior: Quadrature) -> float:
    """The largest share of a mass or variance beyond one face, if it falls off as 1 / r^2."""
    moments = posterior.moments(target)
    varying = checks.varying(moments)
    masses = posterior.weights.reshape([len(axis.nodes) for axis in axes])
    shares = [0.0]
    for index, axis in enumerate(axes):
        support = region.given[index].support if index < len(region.given) else None
        middle = marginal(masses, index) @ axis.nodes
        for end, bound in zip((0, -1), axis.ends, strict=True):
            # The mass that lies beyond is limited by the room that the support leaves.
            limits = [support.start, support.end] if support else [-np.inf, np.inf]
            room = min(abs(bound - middle), abs(bound - sorted(limits)[end]))
            width = np.exp(axis.log_weights[end])
            if support:
                width /= np.exp(region.given[index].coordinate(axis.nodes[end])[1])
            nodes = [other.nodes[[end]] if other is axis else other.nodes for other in axes]
            face, weights = ProductGrid(nodes, region.place), masses.take(end, index).ravel()
            share = np.zeros(varying.sum())
            for rows in batches(len(face), 2**10) if room else ():
                with np.errstate(all="ignore"):
                    offsets = (target.scalars(face[rows]) - moments.mean) / moments.sd
                    kept = weights[rows] > 0
                    share += weights[rows][kept] @ (1 + offsets[kept][:, varying] ** 2)
            shares.append(share.max(initial=0) * room / width)
    return float(np.max(shares))


def _missed_modes(
    target: Target, region: GridBox, axes: list[Axis], modes: list[Mode], masses: Array
) -> list[str]:
    """Orders can agree on a peak that falls between the nodes, or on missing it."""
    shaped = masses.reshape([len(axis.nodes) for axis in axes])
    if max(marginal(shaped, index).max() for index in range(len(axes))) > 0.75:
        return ["One node carries most of the mass. Raise `nodes`."]
    for mode in modes:
        if mode is not modes[0] and not (elsewhere := checks.other_modes([modes[0], mode])):
            continue
        if mode.flaw:
            if mode is modes[0]:
                continue
            return elsewhere
        for axis, centre, sd in zip(axes, *region.locate(target, mode), strict=True):
            if not axis.ends[0] <= centre <= axis.ends[1]:
                return ["A mode lies outside the box."]
            after = np.clip(np.searchsorted(axis.nodes, centre), 1, len(axis.nodes) - 1)
            if (spacing := (axis.nodes[after] - axis.nodes[after - 1]) / sd) > WIDEST_SPACING:
                return [f"The nodes are {spacing:.2g} sds apart at a mode. Raise `nodes`."]
    return []
