"""Compares an answer with importance sampling that shares none of its blind spots.

Low orders of a rule, or the blocks of a point set, can agree with each other and all miss a light
mode, a thin plateau or a curved arm. A wide sample goes there, and follows what it finds.
"""

import numpy as np

from bayesbench.core.density import Density
from bayesbench.core.findings import Check, Finding
from bayesbench.core.posteriors import Posterior
from bayesbench.integrate.importance.defensive import WideSample
from bayesbench.verdict import thresholds as limit
from bayesbench.verdict.comparison import worst_of
from bayesbench.verdict.mass.cross_scores import CrossScores, tail_moments

# The points of each round, and the numbers of rounds that are sure and that a hint brings.
ROUND_SIZES, SURE_ROUNDS, HINTED_ROUNDS = (128, 128, 256, 256, 512, 1024, 2048), 2, 4


def wide_sample_size(dim: int, answer_points: int) -> int:
    """By the dimension and by the answer's own effort, and never by the cost of the density."""
    wanted = max(min(128 * dim, 1024), 256, min(answer_points // 4, 8192))
    return 1 << (wanted - 1).bit_length()


def cross_check(
    density: Density, posterior: Posterior, wider: WideSample, eager: bool = False
) -> tuple[Finding, WideSample]:
    """The finding, and the wide sample with the points that were sent into the tails.

    Each round sends them to the outermost mass so far, and so walks along any arm. The first
    rounds are always made, the next on a hint of trouble or if `eager`, and the last while the
    sample's noise leaves the matter open.
    """
    moments = posterior.moments(density)
    own_tail, own_far = tail_moments(posterior.rule(density), moments)
    least, seen = len(wider.points) // 2, CrossScores(density, wider, moments)
    errors, growth = seen.errors(own_tail), 0.0
    for number, size in enumerate(ROUND_SIZES):
        gap, worst = seen.raw_excess(own_tail).max(), errors.max()
        undecided = gap > limit.OPEN_EXCESS or worst > limit.SECOND_LOOK or growth > limit.GROWING
        hinted = gap > limit.OPEN_EXCESS / 2 or (seen.far - 2 * own_far).max() > limit.FAR_SHARE
        if number >= HINTED_ROUNDS:
            wanted = undecided and worst < 2 * limit.TRUSTED_CROSS_CHECK
        else:
            wanted = number < SURE_ROUNDS or eager or hinted or undecided
        if not wanted or not (emphases := seen.emphases(errors)):
            break
        seed = density.context.stream(101 + number)
        wider = wider.towards(density, emphases, max(size, least), seed)
        before = seen.far
        seen.follow(wider)
        errors, growth = seen.errors(own_tail), (seen.far - before).max()
    # An error that has stood out from the noise to the end is real, and is judged by its size.
    likely = seen.errors(own_tail, limit.NOISE_OF_REAL_ERROR)
    errors = np.where(errors > limit.SECOND_LOOK, likely, errors)
    return worst_of(Check.CROSS_CHECK, density, errors, seen.among), wider
