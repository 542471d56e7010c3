"""Dimension reduction with no derivation by hand: the latent variables are integrated numerically.

With outer variables psi and latent ones phi, p(psi | x) ~ int g(phi, psi) dphi, and
E[h] = E[E[h | psi]]. Where the latent variables fall into groups that are independent given psi,
the inner integral is a product of adaptive Gauss-Hermite rules, at a cost linear in the groups.
Otherwise it is a Gaussian at the conditional mode, corrected by importance weights.
"""

from typing import Annotated

from pydantic import Field, PositiveFloat, PositiveInt

from bayesbench.core.answer import Answer
from bayesbench.core.errors import BayesBenchError, NotApplicable
from bayesbench.core.limits import require_affordable
from bayesbench.latent.field import LatentField
from bayesbench.latent.groups import Groups
from bayesbench.latent.split import find_field, find_groups
from bayesbench.methods.refinement import rising
from bayesbench.model.target import Target
from bayesbench.numerics import hermite

type Order = Annotated[int, Field(ge=1, le=hermite.MOST_NODES)]

SEEDED = True


def approximate(
    target: Target,
    *,
    latent: Annotated[list[str], Field(min_length=1)] | None = None,
    nodes: Order | None = None,
    points: Annotated[int, Field(ge=16)] | None = None,
    inner_nodes: Order | None = None,
    tolerance: PositiveFloat = 0.01,
    max_evaluations: PositiveInt = 1_000_000,
) -> Answer:
    """`nodes` or `points` fixes the outer rule. With neither, the effort rises to `tolerance`."""
    if nodes and points:
        raise BayesBenchError("`nested` takes nodes or points for its outer rule, not both.")
    split = find_groups(target, latent) or find_field(target, latent)
    size = split.blocks.shape[1]
    if nodes or points or inner_nodes:
        outer_points = nodes ** len(split.outer) if nodes else points or 1
        require_affordable(outer_points * (inner_nodes or 1) ** size, max_evaluations)

    answer: Answer | None
    if split.independent:
        groups = Groups(target, split, tolerance, inner_nodes)
        if (nodes or points) and groups.outer.dim:
            require_affordable(outer_points * groups.outer.evaluations_each, max_evaluations)
            rule = rising.by_product_rule if nodes else rising.by_importance
            return groups.completed(rule(groups.outer, groups.modes, nodes or outer_points))
        answer = groups.rising(max_evaluations)
    elif nodes or inner_nodes:
        raise NotApplicable(
            "The latent variables are not in small independent groups, so they are integrated "
            "with Sobol points. Give `points`, not nodes."
        )
    elif points:
        return LatentField(target, split).fixed(points, max_evaluations)
    else:
        answer = rising.first_within(LatentField(target, split).rising(max_evaluations), tolerance)
    if answer is None:
        raise NotApplicable(f"No answer fits within max_evaluations, which is {max_evaluations:,}.")
    return answer
