"""Lets a deterministic route finish without the scalars that have no variance, such as ratios."""

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from bayesbench.core.answer import Answer
from bayesbench.core.findings import Question
from bayesbench.model.target import Target
from bayesbench.verdict.mass.heavy_tails import diverging_along_rays, with_power_tails
from bayesbench.verdict.trust import fails

type Route = Callable[[Target], Iterator[Answer]]


def withholding(route: Route, target: Target, patience: int = 0) -> Iterator[Answer]:
    """The route's answers, begun again if one is doubted for such a scalar.

    Looking costs some thousands of draws, so it waits for `patience` evaluations.
    """
    looked, start = set[str](), target.evaluations
    for answer in route(target):
        blamed = _blamed(target, answer) - looked
        if blamed and target.evaluations - start >= patience:
            looked |= blamed
            if len(columns := _without_variance(target, answer, blamed)):
                labels = tuple(target.labels[column] for column in columns)
                for again in withholding(route, target.leaving_out(columns), patience):
                    yield replace(again, withheld=(*labels, *again.withheld))
                return
        yield answer


def _blamed(target: Target, answer: Answer) -> set[str]:
    """The variables that the doubts name."""
    doubts = [f for f in answer.findings if fails(f) and f.check.question is not Question.MODES]
    return {(found.label or "").partition("[")[0] for found in doubts} & target.layout.slices.keys()


def _without_variance(target: Target, answer: Answer, names: set[str]) -> np.ndarray:
    suspects = np.zeros(target.layout.size, bool)
    for name in names:
        suspects[target.layout.slices[name]] = True
    suspects &= target.covered & ~target.layout.is_whole
    if (shown := suspects & diverging_along_rays(target)).any():
        return np.flatnonzero(shown)
    # A free variable's tail is the route's own weak spot, so its draws are no evidence of it.
    for name in names & target.coordinates.slices.keys():
        suspects[target.layout.slices[name]] = False
    return with_power_tails(target, answer.posterior, np.flatnonzero(suspects))
