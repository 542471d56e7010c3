"""Checks of the sums over discrete variables, and of the moments that rest on their draws."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from bayesbench.core.findings import Check, Finding
from bayesbench.core.posteriors import Posterior
from bayesbench.discrete.posterior import WithDiscrete
from bayesbench.model.target import Target
from bayesbench.numerics import Array, weighted
from bayesbench.numerics.weighted import Sample
from bayesbench.verdict import thresholds as limit
from bayesbench.verdict.comparison import shift
from bayesbench.verdict.effort.weights import Scatter


def overflowing(target: Target, values: Array, edges: Array, weights: Array) -> list[str]:
    """The variables with more than a trace of their mass or variance at an edge of their window."""
    discrete = target.compiled.graph.discrete
    if discrete is None or (summation := discrete.summation) is None or not edges.any():
        return []
    mean, sd = weighted.moments([Sample(values[:, : edges.shape[2]].astype(float), weights)])
    ends = np.array([summation.each_entry(end) for end in (lambda w: w.lower, lambda w: w.upper)])
    scores = (ends - mean) / np.maximum(sd, limit.NEARLY_CERTAIN)
    heavy = ((weights @ edges) * (1 + scores**2) > limit.HEAVIEST_WINDOW_EDGE).any(axis=0)
    return list(
        dict.fromkeys(map(discrete.variables.layout.name_at, np.flatnonzero(heavy).tolist()))
    )


def truncation(name: str) -> Finding:
    defect = f"The sum over {name!r} stops where its posterior still has mass."
    return Finding.failed(Check.WALL, defect, name)


class _Rows(Posterior):
    def __init__(self, rows: Sample) -> None:
        self.rows = rows

    def sample(self, target: object) -> Sample:
        return self.rows


def estimates(target: Target, posterior: WithDiscrete) -> Iterator[Finding]:
    if (lost := posterior.joint.lost) > limit.MOST_LOST_DRAWS:
        yield Finding.failed(Check.WALL, f"{lost:.1%} of the points have no density.")
    if not (posterior.estimated & target.covered).any():
        return
    rows, moments = posterior.estimate, posterior.moments(target)
    # A zero sd leaves out the scalars that do not rest on the draws.
    own = moments._replace(sd=np.where(posterior.estimated, moments.sd, 0))
    scatter = Scatter.of(target, _Rows(rows), own, np.ones(len(rows.weights), bool))
    yield scatter.error(Check.DRAWS)
    yield scatter.far_points()
    # No scatter shows an error that all the points share. The moments that are known do.
    how = "going by the points that the discrete variables are drawn at"
    moved = shift(Check.DRAWS, target, weighted.moments([rows]), moments, how)
    size = weighted.effective_size(np.bincount(posterior.joint.owners, rows.weights))
    yield replace(moved, size=max(0.0, moved.size - limit.NOISE_ALLOWED / size**0.5))
