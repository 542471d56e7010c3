"""Looks for variance where importance sampling put no points."""

from dataclasses import replace

import numpy as np

from bayesbench.core.answer import Answer
from bayesbench.importance.student_mixture import Proposal, adapt
from bayesbench.model.target import Target
from bayesbench.numerics import Array, weighted
from bayesbench.verdict import checks

# A Gaussian has 3. A tail that the points missed lowers the estimate, so the bar is low.
SUSPECT_KURTOSIS = 6
ROUNDS, FEWEST_POINTS = 4, 2048


def chase_tails(target: Target, proposal: Proposal, answer: Answer, size: int) -> list[str]:
    """Estimate the sds again, with a proposal that has been drawn into the heaviest tails.

    A proposal for the posterior may have no points where a variance diverges, or on a light arm
    that bends away from it. Fitting it to the fourth moments moves it a step outwards each round.
    """
    moments = answer.posterior.moments(target)
    varying = checks.varying(moments)

    def squares_at(points: Array) -> Array:
        sample = target.sample_at(points, np.ones(len(points)))
        with np.errstate(all="ignore"):
            squares = sample.squared_offsets(moments.mean)[:, varying] / moments.sd[varying] ** 2
        return np.where(np.isfinite(squares), np.minimum(squares, 1e100), 0)

    def log_tilted(points: Array) -> Array:
        return target.log_density(points) + 2 * np.log1p(squares_at(points).max(axis=1))

    drawn_out = proposal
    for step in range(ROUNDS):
        wide = replace(drawn_out, dof=3.0)
        drawn_out = adapt(log_tilted, wide, max(size // 4, 512), 2, seed=100 * (step + 1))
    both = Proposal(
        proposal.frames + drawn_out.frames,
        np.concatenate([0.25 * proposal.shares, 0.75 * drawn_out.shares]),
        dof=3.0,
    )
    points, log_proposal = both.draw(max(size, FEWEST_POINTS), seed=1)
    weights, _ = weighted.normalise(target.log_density(points) - log_proposal)
    ratios = weights @ squares_at(points)
    if ratios.max() < (1 + 1.5 * checks.TRUSTED_ERROR) ** 2:
        return []
    label = target.labels[np.flatnonzero(varying)[np.argmax(ratios)]]
    return [f"The sd of {label} grows as its tail is explored, and may not exist."]
