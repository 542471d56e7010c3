"""Refuses posteriors that have no finite integral."""

import numpy as np

from bayesbench.errors import ModelError
from bayesbench.numerics.elliptical import Frame
from bayesbench.target import Target


def require_proper(target: Target, frame: Frame, peak: float, singular: bool) -> None:
    """Look along each principal axis for a side on which the density never falls."""
    sd = frame.sd
    axes, lengths, _ = np.linalg.svd(frame.scale / sd[:, None])
    directions = np.concatenate([(axes * lengths).T, -(axes * lengths).T])
    radii = np.array([3.0, 30.0, 300.0])
    points = frame.centre + radii[:, None, None] * directions * sd
    heights = target.log_density(points.reshape(-1, target.dim)).reshape(len(radii), -1)
    level = (np.abs(heights - peak) < 0.05).all(axis=0)
    if level.any():
        weight = np.abs(directions[np.argmax(level)])
        names = dict.fromkeys(
            map(target.coordinates.name_at, np.flatnonzero(weight > 0.2 * weight.max()))
        )
        raise ModelError(
            f"The posterior is improper: it does not fall off along {', '.join(map(repr, names))}. "
            "Give it a proper prior, or remove what the data cannot identify."
        )
