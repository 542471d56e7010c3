"""Where each free scalar lives, and the way back from its own scale to its coordinate."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from bayesbench.model.target import Target
from bayesbench.numerics import Array

# So far out that a logistic has reached its bound and an exponential has overflowed.
FAR = 800.0


@dataclass(frozen=True)
class Support:
    """The scalar's limits as its coordinate goes to minus and to plus infinity."""

    start: float = -np.inf
    end: float = np.inf

    @property
    def kind(self) -> Literal["line", "half-line", "interval"]:
        if np.isfinite(self.end):
            return "interval"
        return "half-line" if np.isfinite(self.start) else "line"

    def coordinate(self, values: Array) -> tuple[Array, Array]:
        """The coordinates of the scalar's values, and the log of the slope of that map."""
        if self.kind == "line":
            return values, np.zeros_like(values)
        near = np.log(np.abs(values - self.start))
        if self.kind == "half-line":
            return near, -near
        far = np.log(np.abs(self.end - values))
        return near - far, np.log(abs(self.end - self.start)) - near - far


def supports(target: Target) -> list[Support]:
    """One for each coordinate. One that has no scalar to itself, as in a simplex, is a line."""
    found = [Support()] * target.dim
    own = np.flatnonzero(target.elementwise >= 0)
    points = np.zeros((2, target.dim))
    points[:, own] = [[-FAR], [FAR]]
    starts, ends = target.scalars(points)[:, target.elementwise[own]]
    for index, start, end in zip(own, starts, ends, strict=True):
        if (start, end) != (-FAR, FAR) and np.isfinite(start) and not np.isnan(end):
            found[index] = Support(float(start), float(end))
    return found
