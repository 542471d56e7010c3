"""Gradients and Hessians by central differences, with steps fitted to each coordinate."""

from collections.abc import Callable

import numpy as np

from bayesbench.numerics import Array

type Function = Callable[[Array], Array]

# The second difference that a step should give: a step of 0.003 conditional sds.
BEND = 1e-5


def _at(function: Function, points: Array) -> Array:
    result = function(points.reshape(-1, points.shape[-1]))
    return result.reshape(*points.shape[:-1], *result.shape[1:])


def _fit_steps(function: Function, points: Array, values: Array) -> tuple[Array, Array, Array]:
    """Steps (n, d), and the function one step ahead and one behind along each axis."""
    wanted = np.maximum(BEND, 1e-10 * np.abs(values))[:, None]
    steps = 1e-4 * np.where(points == 0, 1, np.abs(points))
    for attempt in range(12):
        offsets = steps[:, :, None] * np.eye(points.shape[1])
        ahead, behind = _at(function, points[:, None] + np.stack([offsets, -offsets]))
        bend = np.abs(ahead + behind - 2 * values[:, None])
        # Where the function is nearly linear, its rise limits the step instead.
        change = np.minimum(np.sqrt(wanted / bend), 1e5 * wanted / np.abs(ahead - behind))
        change = np.where(np.isfinite(bend), np.clip(change, 1e-3, 1e3), 0.05)
        poor = (change < 0.3) | (change > 3)
        if not poor.any() or attempt == 11:
            break
        steps = np.where(poor, steps * change, steps)
    return steps, ahead, behind


def differentiate(
    function: Function, points: Array, gradient: Function | None = None
) -> tuple[Array, Array, Array]:
    """Values, gradients and Hessians at each point, from batched calls."""
    dim = points.shape[1]
    with np.errstate(all="ignore"):
        values = function(points)
        steps, ahead, behind = _fit_steps(function, points, values)
        offsets = steps[:, :, None] * np.eye(dim)
        if gradient is not None:
            forward, backward = _at(gradient, points[:, None] + np.stack([offsets, -offsets]))
            hessians = (forward - backward) / (2 * steps[:, :, None])
            return values, gradient(points), (hessians + hessians.swapaxes(1, 2)) / 2

        bends = ahead + behind - 2 * values[:, None]
        second = bends[:, :, None] * np.eye(dim)
        if dim > 1:
            row, column = np.triu_indices(dim, 1)
            diagonals = offsets[:, row] + offsets[:, column]
            both = _at(function, points[:, None] + np.stack([diagonals, -diagonals])).sum(axis=0)
            cross = (both - 2 * values[:, None] - bends[:, row] - bends[:, column]) / 2
            second[:, row, column] = second[:, column, row] = cross
        return values, (ahead - behind) / (2 * steps), second / steps[:, :, None] / steps[:, None]
