"""Dimension reduction with no derivation by hand: the latent variables are integrated numerically.

With outer variables psi and latent ones phi, p(psi | x) ~ int g(phi, psi) dphi, and
E[h] = E[E[h | psi]]. The inner integral over a field is Laplace's, with corrections that chains
measure. Where the latent variables fall into groups that are independent given psi,
it may be a product of adaptive Gauss-Hermite rules, at a cost linear in the groups.
"""

from typing import Annotated

from pydantic import Field, PositiveFloat, PositiveInt

from bayesbench.core.answer import Answer
from bayesbench.core.errors import BayesBenchError, NotApplicable
from bayesbench.core.limits import require_affordable
from bayesbench.integrate.modes import ModeSearch
from bayesbench.model.target import Target
from bayesbench.numerics import hermite
from bayesbench.refinement.fixed import by_importance, by_product_rule
from bayesbench.refinement.rising import first_trusted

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
    # Here, since they load JAX and PyMC.
    from bayesbench.nested.groups.integral import Groups
    from bayesbench.nested.integration import Effort, integrated
    from bayesbench.nested.marginal import Marginal
    from bayesbench.nested.routes import answers
    from bayesbench.nested.split import find_groups

    if nodes and points:
        raise BayesBenchError("`nested` takes nodes or points for its outer rule, not both.")

    def given_rule(marginal: Marginal, search: ModeSearch) -> Answer:
        size = nodes or points or 0
        count = size**marginal.dim if nodes else size
        require_affordable(count * marginal.inner.evaluations(), max_evaluations)
        return (by_product_rule if nodes else by_importance)(marginal, search, size)

    rule = given_rule if nodes or points else None
    if not inner_nodes:
        answer = first_trusted(answers(target, latent, tolerance, max_evaluations, rule))
    elif (split := find_groups(target, latent)) is None:
        raise NotApplicable(
            "The latent variables are not in small independent groups, so there is no rule "
            "for `inner_nodes` to fix."
        )
    else:
        outer_points = nodes ** len(split.outer) if nodes else points or 1
        require_affordable(outer_points * inner_nodes ** split.blocks.shape[1], max_evaluations)
        effort = Effort(tolerance, max_evaluations)
        answer = integrated(Groups(target, split, inner_nodes), effort, rule)
    if answer is None:
        raise NotApplicable(f"No answer fits within max_evaluations, which is {max_evaluations:,}.")
    return answer
