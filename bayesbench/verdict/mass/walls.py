"""Whether the posterior has mass beside a region where its density could not be computed."""

import numpy as np

from bayesbench.core.density import Density
from bayesbench.core.findings import Check, Finding
from bayesbench.numerics import Array
from bayesbench.numerics.elliptical import Frame, squared_norm
from bayesbench.verdict.thresholds import FADED

MOST_APPROACHES, HALVINGS = 8, 10


def wall(density: Density, frame: Frame, points: Array, heights: Array) -> Finding:
    """Approaches the nearest of `points` that are cut off, and measures the density on the way."""
    if len(lost := points[heights == -np.inf]):
        lost = lost[np.argsort(squared_norm(frame.standardise(lost)))[: 8 * MOST_APPROACHES]]
        lost = lost[density.cut_off(lost)][:MOST_APPROACHES]
    if not len(lost):
        return Finding(Check.WALL, 0.0)
    peak = heights.max()
    inside, height = np.tile(points[np.argmax(heights)], (len(lost), 1)), np.full(len(lost), peak)
    for _ in range(HALVINGS):
        # Once the density has faded on the way, it does not matter where the wall is.
        if not len(rows := np.flatnonzero(height > peak + FADED)):
            break
        middle = (inside[rows] + lost[rows]) / 2
        found = density.log_density(middle)
        alive = np.isfinite(found)
        inside[rows[alive]], height[rows[alive]] = middle[alive], found[alive]
        lost[rows[~alive]] = middle[~alive]
    scores = np.abs(inside - frame.centre) / frame.sd
    sizes = np.exp(height - peak) * (1 + scores.max(axis=1) ** 2)
    worst = int(np.argmax(sizes))
    label = density.coordinates.labels[int(np.argmax(scores[worst]))]
    return Finding(Check.WALL, float(sizes[worst]), label)
