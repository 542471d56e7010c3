"""Differential equations as PyTensor graphs, which every backend can differentiate."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pytensor
import pytensor.tensor as pt

from bayesbench.numerics import Array


def runge_kutta(slope: Callable[..., Any], start: Any, mesh: Array, *parameters: Any) -> Any:
    """The state at mesh[1:], by classical fourth-order steps of slope(time, state, *parameters)."""

    def step(time: Any, width: Any, state: Any, *parameters: Any) -> Any:
        first = slope(time, state, *parameters)
        second = slope(time + width / 2, state + width / 2 * first, *parameters)
        third = slope(time + width / 2, state + width / 2 * second, *parameters)
        fourth = slope(time + width, state + width * third, *parameters)
        return state + width / 6 * (first + 2 * second + 2 * third + fourth)

    return pytensor.scan(
        step,
        sequences=[pt.constant(mesh[:-1]), pt.constant(np.diff(mesh))],
        outputs_info=[start],
        non_sequences=list(parameters),
        return_updates=False,
    )


def subdivided(times: Array, steps: int) -> Array:
    """A mesh with `steps` equal steps from each time to the next."""
    starts = np.linspace(times[:-1], times[1:], steps, endpoint=False, axis=1)
    return np.append(starts, times[-1])
