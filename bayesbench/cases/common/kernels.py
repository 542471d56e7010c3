"""The covariance function of the Gaussian process cases."""

from typing import Any

import numpy as np

from bayesbench.numerics import Array


def squared_exponential(x: Array, amplitude: Any, length: Any) -> Any:
    """The amplitude and the length may be arrays or tensors."""
    return amplitude**2 * np.exp(-0.5 * np.subtract.outer(x, x) ** 2 / length**2)
