"""Gradients and Hessians by central differences, with steps fitted to each coordinate."""

from collections.abc import Callable

import numpy as np

from bayesbench.numerics import Array

type Function = Callable[[Array], Array]


def _at(function: Function, points: Array) -> Array:
    result = function(points.reshape(-1, points.shape[-1]))
    return result.reshape(*points.shape[:-1], *result.shape[1:])


class Differences:
    """Steps are fitted to give a second difference of `curvature`, which is their square in sds.

    Each call starts from the steps that the last one found.
    """

    def __init__(self, curvature: float = 1e-5, first_step: float = 1e-4) -> None:
        self.curvature = curvature
        self._steps: Array | float = first_step

    def _fit(self, function: Function, points: Array, values: Array) -> tuple[Array, Array, Array]:
        """Steps (n, d), and the function one step ahead and one behind along each axis."""
        wanted = np.maximum(self.curvature, 1e-10 * np.abs(values))[:, None]
        steps = np.maximum(self._steps, 1e-10 * np.abs(points))
        for attempt in range(12):
            offsets = steps[:, :, None] * np.eye(points.shape[1])
            ahead, behind = _at(function, points[:, None] + np.stack([offsets, -offsets]))
            curvature, rise = np.abs(ahead + behind - 2 * values[:, None]), np.abs(ahead - behind)
            # Where the function is nearly linear, its rise limits the step instead.
            change = np.minimum(np.sqrt(wanted / curvature), 300 * np.sqrt(wanted) / rise)
            change = np.where(np.isfinite(curvature), np.clip(change, 1e-3, 1e2), 0.05)
            poor = ((change < 0.3) | (change > 5)) & np.isfinite(values)[:, None]
            if not poor.any() or attempt == 11:
                break
            steps = np.where(poor, steps * change, steps)
        if not poor[best := np.argmax(np.nan_to_num(values, nan=-np.inf))].any():
            self._steps = steps[best] * change[best]
        return steps, ahead, behind

    def slopes(self, function: Function, points: Array) -> tuple[Array, Array]:
        """Values and gradients, a point at a time to bound memory."""
        values, gradients = function(points), np.empty(points.shape)
        with np.errstate(all="ignore"):
            for row in range(len(points)):
                steps, ahead, behind = self._fit(function, points[[row]], values[[row]])
                gradients[row] = (ahead - behind) / (2 * steps)
        return values, gradients

    def __call__(
        self, function: Function, points: Array, gradient: Function | None = None
    ) -> tuple[Array, Array, Array]:
        """Values, gradients and Hessians at each point, from batched calls."""
        dim = points.shape[1]
        with np.errstate(all="ignore"):
            values = function(points)
            steps, ahead, behind = self._fit(function, points, values)
            offsets = steps[:, :, None] * np.eye(dim)
            if gradient is not None:
                forward, backward = _at(gradient, points[:, None] + np.stack([offsets, -offsets]))
                hessians = (forward - backward) / (2 * steps[:, :, None])
                return values, gradient(points), (hessians + hessians.swapaxes(1, 2)) / 2

            seconds = ahead + behind - 2 * values[:, None]
            second = seconds[:, :, None] * np.eye(dim)
            if dim > 1:
                row, column = np.triu_indices(dim, 1)
                diagonals = offsets[:, row] + offsets[:, column]
                both = _at(function, points[:, None] + np.stack([diagonals, -diagonals])).sum(0)
                cross = (both - 2 * values[:, None] - seconds[:, row] - seconds[:, column]) / 2
                second[:, row, column] = second[:, column, row] = cross
            hessians = second / steps[:, :, None] / steps[:, None]
            return values, (ahead - behind) / (2 * steps), hessians
