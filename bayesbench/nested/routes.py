"""Chooses between a field and independent groups, from the model's structure."""

from collections.abc import Iterator, Sequence

from bayesbench.core.answer import Answer
from bayesbench.core.errors import NotApplicable
from bayesbench.core.findings import Check
from bayesbench.model.target import Target
from bayesbench.nested.field.planning import field_of
from bayesbench.nested.groups.integral import Groups
from bayesbench.nested.integration import Effort, Rule, integrated
from bayesbench.nested.split import Split, find_field, find_groups, structure_of
from bayesbench.verdict.trust import failed

# In a larger field the errors of many groups add up, so that Laplace's method seldom serves.
SMALL_FIELD = 150
# Groups leave intercepts and slopes outside. With at most this many, the outer rule stays small.
FEW_OUTER = 3
INNER = Check.INNER_ERROR, Check.INNER_TAILS, Check.DRAWS, Check.QUANTILES


def answers(
    target: Target,
    latent: Sequence[str] | None,
    tolerance: float,
    budget: int,
    rule: Rule | None = None,
) -> Iterator[Answer]:
    """A finished answer from each way to integrate the latent variables, the cheapest first.

    Another way cannot mend a second mode, and might only miss it. Nor can groups mend the outer
    integral of a field, since they leave more variables to it.
    """
    declined: list[NotApplicable] = []
    answer = None
    for split in _splits(target, latent, declined):
        try:
            inner = field_of(target, split) if len(split.blocks) == 1 else Groups(target, split)
            found = integrated(inner, Effort(tolerance, budget), rule)
        except NotApplicable as refusal:
            declined.append(refusal)
            continue
        if found is not None:
            yield (answer := found)
            is_done = len(split.blocks) == 1 and (split.quadratic or not failed(answer, *INNER))
            if is_done or failed(answer, Check.INNER_MODE, Check.OTHER_MODE):
                return
    if answer is None and declined:
        raise declined[0]


def _splits(
    target: Target, latent: Sequence[str] | None, declined: list[NotApplicable]
) -> Iterator[Split]:
    """A field comes first if it is exactly Gaussian, or small with a Gaussian prior, as its outer
    posterior has the fewest dimensions. Groups come first where they are many or not Gaussian."""
    try:
        field = find_field(target, latent)
    except NotApplicable as refusal:
        declined.append(refusal)
        yield from filter(None, [find_groups(target, latent)])
        return
    gaussian = set(field.latent) <= set(structure_of(target).gaussian)
    if field.quadratic or (gaussian and field.blocks.size <= SMALL_FIELD):
        yield field
        yield from filter(None, [find_groups(target, latent)])
    elif (groups := find_groups(target, latent)) is None:
        yield field
    else:
        yield from (groups, field) if len(groups.outer) <= FEW_OUTER else (field, groups)
