"""The covariance function of the Gaussian process cases."""

from typing import Any

import numpy as np
import pymc as pm

from bayesbench.numerics import Array


def squared_exponential(x: Array, amplitude: Any, length: Any) -> Any:
    return amplitude**2 * pm.math.exp(-0.5 * np.subtract.outer(x, x) ** 2 / length**2)
