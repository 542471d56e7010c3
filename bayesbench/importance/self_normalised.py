"""The answer and the verdict that a set of importance weights supports."""

from typing import NamedTuple

import numpy as np

from bayesbench.core.answer import Answer
from bayesbench.core.errors import NotApplicable
from bayesbench.core.posteriors import Posterior, WeightedPoints
from bayesbench.model.target import Target
from bayesbench.numerics import Array, weighted
from bayesbench.numerics.elliptical import Frame
from bayesbench.numerics.pareto import pareto_k
from bayesbench.numerics.weighted import Moments
from bayesbench.verdict import checks

BLOCKS = 8
FEWEST_EFFECTIVE_POINTS = 100
# A Pareto shape is fitted to any tail, however slight. It matters once one point has this share.
TELLING_SHARE = 0.004


class Spread(NamedTuple):
    error: checks.Change
    doubts: list[str]
    heaviest_tail: str
    kurtosis: float


def judge(
    target: Target, points: Array, log_ratios: Array, frame: Frame | None, wanted: float = np.inf
) -> Answer:
    """`frame` is where rays into the tails start.

    An answer whose error is above `wanted` is doubted for that, and spared the other checks.
    """
    weights, log_total = weighted.normalise(log_ratios)
    if not np.isfinite(log_total):
        raise NotApplicable("The density is zero at every point of the proposal.")
    posterior = WeightedPoints(points, log_ratios)
    moments = posterior.moments(target)
    spread = sampling_error(target, posterior, moments, weights != 0)
    effective = weighted.effective_size(weights)
    # Where a few points have all the weight, their scatter says nothing of the error.
    error = max(spread.error.size, float(weights.max()))
    diagnostics = {
        "ess": effective,
        "error_estimate": error,
        "heaviest_tail": spread.heaviest_tail,
        "kurtosis": spread.kurtosis,
    }
    if error > wanted:
        doubts = [f"The estimated error is {error:.2g} sd, above {wanted:g}."]
    else:
        diagnostics["pareto_k"] = shape = pareto_k(log_ratios)
        doubts = checks.uneven_weights(shape) if weights.max() > TELLING_SHARE else []
        if not doubts and effective < FEWEST_EFFECTIVE_POINTS:
            doubts = [f"The weights leave only {effective:.0f} effective points."]
        doubts = doubts or spread.doubts
        doubts = doubts or checks.unsettled(spread.error, "between parts of the point set")
    if not doubts and frame is not None:
        # A Student-t has stray points far out, but too few of them to integrate there.
        radii = np.abs(frame.standardise(points[:4096])).max(axis=1)
        doubts = checks.heavy_tails(target, frame, moments, max(3.0, np.sort(radii)[-8]))
    log_evidence = log_total - np.log(len(points))
    return Answer(posterior, log_evidence=log_evidence, doubts=doubts, diagnostics=diagnostics)


def sampling_error(target: Target, posterior: Posterior, moments: Moments, kept: Array) -> Spread:
    """One and a half standard errors of the worst moment, and a doubt if one seems not to exist.

    The errors come from the scatter between consecutive blocks of points. That overstates them
    for Sobol points, whose blocks make up for each other. `kept` marks the rows that have weight.
    """
    blocks = (np.arange(len(kept)) * BLOCKS // len(kept))[kept]
    varying = checks.varying(moments)
    sums = np.zeros((2, BLOCKS, target.layout.size))
    largest, fourth = np.zeros((2, target.layout.size))
    start = 0
    with np.errstate(all="ignore"):
        for batch in posterior.rule(target):
            member = blocks[start : start + len(batch.weights)] == np.arange(BLOCKS)[:, None]
            start += len(batch.weights)
            member = member * batch.weights
            squares = batch.squared_offsets(moments.mean)
            sums[0] += member @ (batch.values - moments.mean) / moments.sd
            sums[1] += (member @ squares / moments.sd**2 - member.sum(axis=1)[:, None]) / 2
            fourth += batch.weights @ np.square(squares / moments.sd**2)
            squares *= batch.weights[:, None]
            largest = np.maximum(largest, squares.max(axis=0, initial=0) / moments.sd**2)
        errors = 1.5 * np.sqrt((sums**2).sum(axis=1) * BLOCKS / (BLOCKS - 1)).max(axis=0)
    errors = np.where(varying, np.nan_to_num(errors, nan=np.inf), 0)
    worst = int(np.argmax(errors))
    error = checks.Change(float(errors[worst]), target.labels[worst])

    doubts = []
    suspect = int(np.argmax(np.where(varying, np.nan_to_num(largest), 0)))
    if varying[suspect] and largest[suspect] > max(2 * TELLING_SHARE, 30 / len(kept)):
        terms = [
            b.weights * b.squared_offsets(moments.mean)[:, suspect] for b in posterior.rule(target)
        ]
        with np.errstate(divide="ignore"):
            shape = pareto_k(np.log(np.concatenate(terms)))
        if shape > checks.TRUSTED_PARETO_K:
            label = target.labels[suspect]
            doubts = [
                f"The sd of {label} rests on a few far points (Pareto k is {shape:.2f}), "
                "and may not exist."
            ]
    fourth = np.where(varying, np.nan_to_num(fourth), 0)
    return Spread(error, doubts, target.labels[int(np.argmax(fourth))], float(fourth.max()))
