"""The cheapest method that meets a tolerance, or the best answer and why it falls short.

The model's structure decides. A hierarchical or a large model goes to `nested`. Any other gets
Gauss-Hermite rules in up to four dimensions, and else importance sampling. Beyond four dimensions,
each route is the other's fallback.
"""

from collections.abc import Callable, Iterator
from typing import Annotated

from pydantic import Field, PositiveFloat, PositiveInt

from bayesbench.core.answer import Answer
from bayesbench.core.errors import NotApplicable
from bayesbench.model.target import Target
from bayesbench.nested.routes import answers as nested_answers
from bayesbench.nested.split import structure_of
from bayesbench.refinement import rising
from bayesbench.refinement.search import searched

# Up to here a product rule on all the variables is cheaper than any use of structure.
FEW_DIMENSIONS = 4
# From here on, sampling all the variables at once needs more points than a latent field does.
MANY_DIMENSIONS = 40
# The share of the budget that the first route may spend.
FIRST_SHARE = 0.75

SEEDED = True


def approximate(
    target: Target,
    *,
    tolerance: PositiveFloat = 0.02,
    max_evaluations: PositiveInt = 500_000,
    latent: Annotated[list[str], Field(min_length=1)] | None = None,
) -> Answer:
    def joint(budget: int) -> Iterator[Answer | None]:
        answers = rising.rising(target, searched(target), rising.Effort(tolerance, budget))
        yield rising.first_within(answers, tolerance, target.context.keep)

    def nested(budget: int) -> Iterator[Answer | None]:
        return nested_answers(target, latent, tolerance, budget)

    routes: list[Callable[[int], Iterator[Answer | None]]] = [joint]
    if latent is not None or target.dim > MANY_DIMENSIONS:
        routes = [nested, joint]
    elif target.dim > FEW_DIMENSIONS:
        routes = [nested, joint] if structure_of(target).hierarchical else [joint, nested]
    tried: dict[str, None] = {}
    declined: list[str] = []

    def answers() -> Iterator[Answer]:
        for route in routes:
            try:
                share = 1 if route is routes[-1] else FIRST_SHARE
                for answer in filter(None, route(int(share * max_evaluations))):
                    tried[answer.diagnostics["chosen"]] = None
                    yield answer
            except NotApplicable as refusal:
                declined.append(str(refusal))

    if (answer := rising.first_trusted(answers(), tolerance)) is None:
        spent = f"No answer fits within max_evaluations, which is {max_evaluations:,}."
        raise NotApplicable(" ".join(declined) or spent)
    return answer.noting(tried=list(tried))
