"""The cheapest route that meets a tolerance, or the best answer and why it falls short.

There are three routes: a rule or importance sampling on all the variables at once, `nested`, and
`hamiltonian`. The structure predicts their costs. A route is left as soon as its first results show
that the next would be cheaper, and is taken up again if that one fails.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Annotated

from pydantic import Field, PositiveFloat, PositiveInt

from bayesbench.core.answer import Answer
from bayesbench.core.context import OutOfTime
from bayesbench.core.errors import NotApplicable
from bayesbench.core.findings import Check
from bayesbench.core.limits import MAX_EVALUATIONS
from bayesbench.integrate.modes import ModeSearch
from bayesbench.model.target import Target
from bayesbench.refinement import rising
from bayesbench.refinement.search import searched
from bayesbench.refinement.withholding import withholding
from bayesbench.verdict.modes import has_several_modes
from bayesbench.verdict.trust import doubts_about_modes, estimated_error, failed

# Up to here a product rule on all the variables is cheaper than any use of structure.
FEW_DIMENSIONS = 4
# Beyond the first, importance sampling is not tried first. Beyond the second it is hopeless.
MANY_DIMENSIONS, TOO_MANY_DIMENSIONS = 40, 100
# The gradients that chains typically take, with a map that undoes a hierarchy and without one.
MAPPED_CHAINS, USUAL_CHAINS = 40_000, 250_000
# `nested` gives way to chains after so many times their usual cost, as its points are cheaper.
NESTED_TRIAL = 4
# Importance sampling is left when it expects so many points. Chains are left when they expect to
# cost so many times the forecast of `nested`, which is rough, and which may end in a doubt.
MOST_TRIAL_POINTS, DOUBT_OF_FORECASTS = 400_000, 6
# What a deterministic route may spend at the default tolerance, and its share of what is left.
USUAL_TOLERANCE, DETERMINISTIC_BUDGET, SHARE = 0.02, 500_000, 0.75
# Evaluations that a route spends before a Deterministic's tails are looked at.
PATIENCE = 2**14

SEEDED = True


def approximate(
    target: Target,
    *,
    tolerance: PositiveFloat = USUAL_TOLERANCE,
    max_evaluations: PositiveInt = MAX_EVALUATIONS,
    latent: Annotated[list[str], Field(min_length=1)] | None = None,
) -> Answer:
    routes, declined = _Routes(target, tolerance, max_evaluations, latent), dict[str, None]()

    def answers() -> Iterator[Answer]:
        for route in routes.in_order():
            try:
                for answer in route():
                    routes.answers.append(answer)
                    yield answer
            except NotApplicable as refusal:
                declined[str(refusal)] = None

    try:
        answer = rising.first_trusted(answers(), tolerance)
    except OutOfTime:  # the route under way may not have caught up with an earlier one
        kept = filter(None, [target.context.best, *routes.answers])
        target.context.keep(min(kept, key=estimated_error, default=None))
        raise
    if answer is None:
        spent = f"No answer fits within max_evaluations, which is {max_evaluations:,}."
        raise NotApplicable(" ".join(declined) or spent)
    return answer.noting(tried=list(dict.fromkeys(a.diagnostics["chosen"] for a in routes.answers)))


@dataclass
class _Routes:
    """`answers` are those so far. A route that has finished gives none when it is called again."""

    target: Target
    tolerance: float
    budget: int
    latent: list[str] | None
    answers: list[Answer] = field(default_factory=list)
    search: ModeSearch | None = None
    finished: set[str] = field(default_factory=set)

    def in_order(self) -> list[Callable[[], Iterator[Answer]]]:
        from bayesbench.integrate.chains.hierarchy import LARGEST_DIMENSION
        from bayesbench.nested.forecast import forecast  # these routes load JAX and PyMC

        if self.latent is not None:
            return [self.nested, self.chains, self.joint]
        if self.target.dim <= FEW_DIMENSIONS:
            return [self.joint, self.chains]
        nested = forecast(self.target)
        cost = nested.gradients if nested else math.inf
        first: Callable[[], Iterator[Answer]] = partial(self.chains, DOUBT_OF_FORECASTS * cost)
        if self.target.dim <= MANY_DIMENSIONS and not (nested and nested.hierarchical):
            return [partial(self.joint, on_trial=True), first, self.nested, self.chains, self.joint]
        usual = MAPPED_CHAINS if self.target.dim <= LARGEST_DIMENSION else USUAL_CHAINS
        if cost <= usual:
            trial = partial(self.nested, min(NESTED_TRIAL * usual, DETERMINISTIC_BUDGET))
            return [trial, self.chains, self.nested, self.joint]
        return [first, self.nested, self.chains, self.joint]

    @property
    def _modes_in_doubt(self) -> bool:
        """No route that does not weigh several modes can lift that doubt, so none is run."""
        return any(map(doubts_about_modes, self.answers))

    def _limit(self, most: float = DETERMINISTIC_BUDGET) -> int:
        """The count of evaluations at which a deterministic route stops."""
        spent, finer = self.target.evaluations, max(1, USUAL_TOLERANCE / self.tolerance)
        return spent + int(min(SHARE * (self.budget - spent), most * finer))

    def joint(self, on_trial: bool = False) -> Iterator[Answer]:
        if "joint" in self.finished or (self.answers and self.target.dim > TOO_MANY_DIMENSIONS):
            return
        self.search = search = self.search or searched(self.target)
        several = has_several_modes(search)
        if self._modes_in_doubt and not several:
            return
        effort = rising.Effort(self.tolerance, self._limit())
        # Chains do not weigh separate modes, so with those there is no rival to give way to.
        most = MOST_TRIAL_POINTS * (USUAL_TOLERANCE / self.tolerance) ** 2
        on_trial = on_trial and not several
        self.finished.add("joint")

        def promising() -> Iterator[Answer]:
            for answer in withholding(
                lambda t: rising.rising(t, search, effort), self.target, PATIENCE
            ):
                yield answer
                ratio = estimated_error(answer) / self.tolerance
                needed = answer.diagnostics.get("points", 0) * ratio * ratio
                if on_trial and (needed > most or failed(answer, Check.FEW_POINTS)):
                    self.finished.remove("joint")
                    return

        if answer := rising.first_within(promising(), self.tolerance, self.target.context.keep):
            yield answer

    def nested(self, most: float = DETERMINISTIC_BUDGET) -> Iterator[Answer]:
        from bayesbench.nested import routes

        if "nested" not in self.finished and not self._modes_in_doubt:
            before, limit = self.target.evaluations, self._limit(most)
            asked = self.latent, self.tolerance, limit
            yield from withholding(lambda t: routes.answers(t, *asked), self.target)
            if self.target.evaluations < (before + limit) / 2:  # more effort would change nothing
                self.finished.add("nested")

    @cached_property
    def _chains(self) -> Iterator[float | Answer]:
        from bayesbench.refinement.sampling import sampled

        return sampled(self.target, self.tolerance, self.budget, self.search)

    def chains(self, most: float = math.inf) -> Iterator[Answer]:
        for news in () if self._modes_in_doubt else self._chains:
            if isinstance(news, Answer):
                yield news.noting(chosen="hamiltonian")
            elif news > most:
                return
