"""Dimension reduction with no derivation by hand: the latent variables are integrated numerically.

With outer variables psi and latent ones phi, p(psi | x) ~ int g(phi, psi) dphi, and
E[h] = E[E[h | psi]]. The inner integral over a field is Laplace's, with corrections that are
checked by annealing. Where the latent variables fall into groups that are independent given psi,
it may be a product of adaptive Gauss-Hermite rules, at a cost linear in the groups.
"""

from collections.abc import Iterator
from typing import Annotated

from pydantic import Field, PositiveFloat, PositiveInt

from bayesbench.core.answer import Answer
from bayesbench.core.errors import BayesBenchError, NotApplicable
from bayesbench.core.limits import require_affordable
from bayesbench.model.target import Target
from bayesbench.nested.groups.nesting import Groups
from bayesbench.nested.inner import Nesting
from bayesbench.nested.routes import nestings
from bayesbench.nested.split import find_groups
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
    if nodes and points:
        raise BayesBenchError("`nested` takes nodes or points for its outer rule, not both.")

    def candidates() -> Iterator[Nesting]:
        if not inner_nodes:
            yield from nestings(target, latent, tolerance, max_evaluations)
            return
        if (split := find_groups(target, latent)) is None:
            raise NotApplicable(
                "The latent variables are not in small independent groups, so there is no rule "
                "for `inner_nodes` to fix."
            )
        outer_points = nodes ** len(split.outer) if nodes else points or 1
        require_affordable(outer_points * inner_nodes ** split.blocks.shape[1], max_evaluations)
        yield Groups(target, split, tolerance, max_evaluations, inner_nodes)

    def answer_of(nesting: Nesting) -> Answer | None:
        marginal = nesting.marginal
        if not (marginal.dim and (size := nodes or points)):
            return nesting.answer()
        count = size**marginal.dim if nodes else size
        require_affordable(count * marginal.evaluations_each, max_evaluations)
        rule = by_product_rule if nodes else by_importance
        return nesting.completed(rule(marginal, nesting.search, size))

    answer = first_trusted(filter(None, map(answer_of, candidates())))
    if answer is None:
        raise NotApplicable(f"No answer fits within max_evaluations, which is {max_evaluations:,}.")
    return answer
