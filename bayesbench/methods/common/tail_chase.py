"""Tests whether a variance that importance sampling found really exists."""

from dataclasses import replace

import numpy as np

from bayesbench.answer import Answer
from bayesbench.methods.common import checks
from bayesbench.methods.common.proposal import Proposal, adapt
from bayesbench.numerics import Array, weighted
from bayesbench.target import Target

# An exponential distribution has 9.
SUSPECT_KURTOSIS = 16


def chase_tail(target: Target, proposal: Proposal, answer: Answer, size: int) -> list[str]:
    """Estimate the most doubtful variance again, with a proposal adapted to that very integral.

    A proposal for the posterior may have no points where a variance diverges. This one is drawn
    towards such a place.
    """
    label = answer.diagnostics["heaviest_tail"]
    column, moments = target.labels.index(label), answer.posterior.moments(target)

    def log_tilted(points: Array) -> Array:
        heights = target.log_density(points)
        with np.errstate(all="ignore"):
            squares = target.sample_at(points, np.ones(len(points))).squared_offsets(moments.mean)
            logs = heights + np.log1p(squares[:, column] / moments.sd[column] ** 2)
        return np.where(np.isfinite(logs), logs, -np.inf)

    for seed in (100, 200):
        proposal = adapt(log_tilted, replace(proposal, dof=3.0), max(size // 4, 512), 2, seed)
    points, log_proposal = replace(proposal, dof=3.0).draw(size, seed=300)
    _, log_total = weighted.normalise(log_tilted(points) - log_proposal)
    # The tilted integral is the evidence times one plus the ratio of the two variances.
    ratio = np.exp(min(log_total - np.log(size) - answer.log_evidence, 700)) - 1
    if ratio < (1 + 1.5 * checks.TRUSTED_ERROR) ** 2:
        return []
    return [f"The sd of {label} grows as its tail is explored, and may not exist."]
