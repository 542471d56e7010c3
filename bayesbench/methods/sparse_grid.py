"""Smolyak's sparse combination of Gauss-Hermite rules, centred and scaled at the mode.

Z ~ |L| sum_i w_i g(m + L u_i) / phi(u_i), with L L' the modal dispersion and phi the standard
normal density. Some w_i are negative, so the mass or a variance can be too: it is then reported,
and what depends on it is left empty.
"""

from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np
from pydantic import Field, PositiveInt

from bayesbench.core.answer import Answer
from bayesbench.core.errors import NotApplicable
from bayesbench.core.findings import Check, Finding, Form
from bayesbench.core.limits import MAX_EVALUATIONS, require_affordable
from bayesbench.core.posteriors import Quadrature
from bayesbench.integrate.importance.renewal import Renewal
from bayesbench.integrate.quadrature.adaptive_hermite import smooth_size
from bayesbench.model.target import Target
from bayesbench.numerics import Array, hermite, product, smolyak, sobol, weighted
from bayesbench.numerics.elliptical import Frame, log_normal
from bayesbench.numerics.weighted import Sample
from bayesbench.refinement.search import searched
from bayesbench.verdict.comparison import against_lower_orders
from bayesbench.verdict.mass.surroundings import Surroundings
from bayesbench.verdict.trust import examined

MOST_DIMENSIONS = 100
# The default nodes, by the most dimensions that they serve.
DEFAULT_NODES = {3: 15, 4: 13, 6: 11, 13: 9, 25: 7}
# The rule's points leave the mode along a few axes at a time, so its cross-check needs many points.
WORTH_POINTS = 2**14


@dataclass(frozen=True)
class _Placed:
    """Rows of a sparse matrix, made dense and placed only when they are sliced."""

    standard: Any
    frame: Frame

    def __len__(self) -> int:
        return self.standard.shape[0]

    def __getitem__(self, rows: slice) -> Array:
        return self.frame.place(self.standard[rows].toarray())


def approximate(
    target: Target,
    *,
    nodes: Annotated[int, Field(ge=1, le=41)] | None = None,
    max_evaluations: PositiveInt = MAX_EVALUATIONS,
) -> Answer:
    nodes = nodes or next((n for most, n in DEFAULT_NODES.items() if target.dim <= most), 5)
    require_affordable(smolyak.size(nodes, target.dim), max_evaluations)
    if target.dim > MOST_DIMENSIONS:
        raise NotApplicable(
            f"The model has {target.dim:,} dimensions, and the limit for a sparse grid is "
            f"{MOST_DIMENSIONS}. Try `importance` or `nested`."
        )
    search = searched(target)
    mode = search.smooth_mode()
    rule = smolyak.SparseRule(nodes, target.dim)
    standard = rule.points()
    points: Any = _Placed(standard, mode.frame)
    log_ratios = product.evaluate(target.log_density, points) + standard.power(2).sum(axis=1) / 2
    ratios, log_scale = weighted.normalise(log_ratios)
    masses = rule.weights(-1) * ratios
    diagnostics: dict[str, Any] = {"modes": len(search.modes), "nodes": nodes}
    diagnostics["negative_mass"] = bool(masses.sum() <= 0)
    if diagnostics["negative_mass"]:
        defect = "The rule's total mass is negative, so it gives no answer."
        empty = Answer(Quadrature(points, masses * np.nan), forms=[Form.RULE])
        return empty.noting(Finding.failed(Check.ORDER, defect), **diagnostics)

    def smooth(seed: int) -> Sample:
        width = 1 + 0.5 / np.sqrt(target.dim)
        unit = sobol.normal(max(2**13, smooth_size(nodes) // 2), target.dim, seed)
        weights = rule.interpolate(np.sqrt(ratios), width * unit) ** 2
        weights *= np.exp(log_normal(width * unit) - log_normal(unit))
        return Sample(mode.frame.place(width * unit), weights / weights.sum())

    def lower_rule(order: int) -> Quadrature:
        rough = rule.weights(order // 2) * ratios
        return Quadrature(points, rough / rough.sum())

    fresh = Renewal(target.log_density, mode.frame)
    # Off the axes the nodes are few, and the polynomial can misplace a tail but keep the moments.
    posterior = Quadrature(points, masses / masses.sum(), smooth, fresh, sound_interpolant=False)
    moments = posterior.moments(target)
    negative = np.flatnonzero(np.isnan(moments.sd) & np.isfinite(moments.mean))
    diagnostics["negative_variances"] = labels = [target.labels[column] for column in negative]
    # The lower rules use points of this one: the next, and one far enough down to show a drift.
    below = 2 * ((nodes - 1) // 2) - 1
    lower = sorted({below, min(below, max(5, round(0.55 * nodes) | 1))})
    if labels:
        defect = f"The rule gives {labels[0]} a negative variance."
        order = Finding.failed(Check.ORDER, defect, labels[0])
    else:
        order = against_lower_orders(target, moments, nodes, lower, lower_rule)
    answer = Answer(
        posterior,
        log_evidence=log_scale + np.log(masses.sum()) + mode.log_mass - mode.log_density,
        forms=[Form.RULE],
        findings=[order],
        diagnostics=diagnostics,
    )
    reach, others = hermite.reach(nodes), search.others
    return examined(
        answer, Surroundings(target, search, posterior, reach, others, None, WORTH_POINTS)
    )
