"""Chooses between a field and independent groups, from the model's structure."""

from collections.abc import Iterator, Sequence

from bayesbench.core.errors import NotApplicable
from bayesbench.latent.split import Split, find_field, find_groups, structure_of
from bayesbench.methods.nesting.field import Field
from bayesbench.methods.nesting.groups import Groups
from bayesbench.methods.nesting.inner import Nesting
from bayesbench.model.target import Target

# Past this size a dense factorisation at each outer point costs more than looking for groups.
SMALL_FIELD = 150
# Groups leave intercepts and slopes outside. With at most this many, the outer rule stays small.
FEW_OUTER = 3


def nestings(
    target: Target, latent: Sequence[str] | None, tolerance: float, budget: int
) -> Iterator[Nesting]:
    """Each way to integrate the latent variables, the most promising first.

    A small Gaussian field comes first, as its outer posterior has the fewest dimensions. Groups
    come first where they are many or not Gaussian, or where the field's Gaussians prove poor.
    """
    field: Split | None = None
    try:
        field = find_field(target, latent)
    except NotApplicable:
        if find_groups(target, latent) is None:
            raise

    def groups_first() -> Split | None:
        groups = find_groups(target, latent)
        return groups if groups and (field is None or len(groups.outer) <= FEW_OUTER) else None

    gaussian = field is not None and set(field.latent) <= set(structure_of(target).gaussian)
    small = field is not None and field.blocks.size <= SMALL_FIELD
    groups = None if gaussian and small else groups_first()
    if groups is not None:
        yield Groups(target, groups, tolerance, budget, None)
    if field is not None:
        nesting = Field(target, field, tolerance, budget)
        if groups is None and (nesting.sampler.burn_in or not nesting.sound):
            groups = groups_first() if nesting.sound else find_groups(target, latent)
            if groups is not None:
                yield Groups(target, groups, tolerance, budget, None)
        yield nesting
