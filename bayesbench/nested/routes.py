"""Chooses between a field and independent groups, from the model's structure."""

from collections.abc import Iterator, Sequence

from bayesbench.core.answer import Answer
from bayesbench.core.errors import NotApplicable
from bayesbench.model.target import Target
from bayesbench.nested.field.nesting import Field
from bayesbench.nested.groups.nesting import Groups
from bayesbench.nested.inner import Nesting
from bayesbench.nested.split import Split, find_field, find_groups, structure_of

# In a larger field the errors of many groups add up, so that Laplace's method seldom serves.
SMALL_FIELD = 150
# Groups leave intercepts and slopes outside. With at most this many, the outer rule stays small.
FEW_OUTER = 3


def answers(
    target: Target, latent: Sequence[str] | None, tolerance: float, budget: int
) -> Iterator[Answer]:
    """A finished answer from each way to integrate the latent variables, the cheapest first."""
    return filter(None, (way.answer() for way in nestings(target, latent, tolerance, budget)))


def nestings(
    target: Target, latent: Sequence[str] | None, tolerance: float, budget: int
) -> Iterator[Nesting]:
    """Each way to integrate the latent variables, the most promising first.

    A field comes first if it is exactly Gaussian, or small with a Gaussian prior, as its outer
    posterior has the fewest dimensions. Groups come first where they are many or not Gaussian, or
    where the field's Gaussians prove poor.
    """
    tried = False

    def groups(few_outer: bool) -> Iterator[Nesting]:
        nonlocal tried
        split = None if tried else find_groups(target, latent)
        if split is not None and (len(split.outer) <= FEW_OUTER or not few_outer):
            tried = True
            yield Groups(target, split, tolerance, budget, None)

    try:
        split = find_field(target, latent)
        if not _suits_a_field(target, split):
            yield from groups(few_outer=True)
        field = Field(target, split, tolerance, budget)
    except NotApplicable:
        yield from groups(few_outer=False)
        if not tried:
            raise
        return
    if field.sampler.burn_in or not field.sound:
        yield from groups(few_outer=field.sound)
    yield field


def _suits_a_field(target: Target, split: Split) -> bool:
    gaussian = set(split.latent) <= set(structure_of(target).gaussian)
    return split.quadratic or (gaussian and split.blocks.size <= SMALL_FIELD)
