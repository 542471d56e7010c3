"""The cheapest method that meets a tolerance, or the best answer and why it falls short.

Independent groups go to `nested`. Other models start with Gauss-Hermite rules in up to four
dimensions, or with importance sampling, and turn to `nested` on a latent field if that fails.
"""

from collections.abc import Callable, Iterable, Iterator
from typing import Annotated

from pydantic import Field, PositiveFloat, PositiveInt

from bayesbench.core.answer import Answer
from bayesbench.core.errors import NotApplicable
from bayesbench.latent.field import LatentField
from bayesbench.latent.groups import Groups
from bayesbench.latent.split import find_field, find_groups
from bayesbench.methods.refinement import rising
from bayesbench.model.target import Target
from bayesbench.search.modes import find_modes

# Up to here a product rule on all the variables is cheaper than looking for structure.
FEW_DIMENSIONS = 4
# From here on, sampling all the variables at once seldom copes with a hierarchy.
MANY_DIMENSIONS = 40

SEEDED = True


def approximate(
    target: Target,
    *,
    tolerance: PositiveFloat = 0.02,
    max_evaluations: PositiveInt = 500_000,
    latent: Annotated[list[str], Field(min_length=1)] | None = None,
) -> Answer:
    search = _Search(target, tolerance, max_evaluations, latent)
    answer = rising.first_within(search.answers(), tolerance)
    if answer is None:
        spent = f"No answer fits within max_evaluations, which is {max_evaluations:,}."
        raise NotApplicable(" ".join(search.declined) or spent)
    return rising.noted(answer, [], tried=list(search.tried))


class _Search:
    def __init__(
        self, target: Target, tolerance: float, budget: int, latent: list[str] | None
    ) -> None:
        self.target, self.tolerance, self.budget, self.latent = target, tolerance, budget, latent
        self.tried: dict[str, None] = {}
        self.declined: list[str] = []
        self.settled = False

    def answers(self) -> Iterator[Answer]:
        structured = self.latent is not None or self.target.dim > FEW_DIMENSIONS
        field_first = self.latent is not None or self.target.dim > MANY_DIMENSIONS
        if structured:
            yield from self._attempt(self._groups)
        if self.settled:
            return
        if field_first:
            yield from self._attempt(self._field)
        joint = self._attempt(self._joint)
        for answer in joint:
            yield answer
            if self._struggles(answer):
                break
        if not structured:
            yield from self._attempt(self._groups)
        if not field_first:
            yield from self._attempt(self._field)
        yield from joint

    def _struggles(self, answer: Answer) -> bool:
        found = answer.diagnostics
        uneven = "ess" in found and found["ess"] < 0.25 * found["points"]
        return uneven or self.target.evaluations > self.budget / 8

    def _attempt(self, stage: Callable[[], Iterable[Answer]]) -> Iterator[Answer]:
        try:
            for answer in stage():
                self.tried[answer.diagnostics["chosen"]] = None
                yield answer
        except NotApplicable as refusal:
            self.declined.append(str(refusal))

    def _share(self) -> int:
        """A stage may spend all but a quarter of what is left, which is kept for the others."""
        return self.budget - (self.budget - self.target.evaluations) // 4

    def _groups(self) -> Iterator[Answer]:
        split = find_groups(self.target, self.latent)
        if split is None:
            return
        groups = Groups(self.target, split, self.tolerance, None)
        if answer := groups.rising(self._share() if groups.inner.doubts else self.budget):
            # With the groups integrated well, any trouble left would be worse in more dimensions.
            self.settled = not groups.inner.doubts
            yield answer

    def _field(self) -> Iterator[Answer]:
        split = find_field(self.target, self.latent)
        # With nothing outside the field, this would be plain importance sampling with less care.
        if len(split.outer) and "nested" not in self.tried:
            yield from LatentField(self.target, split).rising(self._share())

    def _joint(self) -> Iterator[Answer]:
        return rising.rising(self.target, find_modes(self.target), self.tolerance, self.budget)
