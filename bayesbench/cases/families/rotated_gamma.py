"""A skewed density with an exact answer in any dimension.

The entries of Q x are the logs of independent Gamma variables with shapes from 3 to 10, where Q is
the orthogonal cosine transform. The evidence is 1. Each dimension adds as much skew as the last,
along no coordinate axis, so errors can be followed far below the noise of a gold standard.
"""

import numpy as np
import pymc as pm
from scipy import fft
from scipy.special import digamma, gammaln, polygamma

from bayesbench.cases.common.exact import Exact, exact_answer
from bayesbench.numerics import Array

SOURCE = "Constructed"
DIFFICULTY = "moderate"
REAL_DATA = False
REFERENCE = {"target_accept": 0.9}


def _shapes_and_rotation(dimension: int) -> tuple[Array, Array]:
    return np.linspace(3, 10, dimension), fft.dct(np.eye(dimension), axis=0, norm="ortho")


def model(dimension: int = 5) -> pm.Model:
    shapes, rotation = _shapes_and_rotation(dimension)
    with pm.Model() as skewed:
        logs = pm.math.dot(rotation, pm.Flat("x", shape=dimension))
        pm.Potential("density", shapes * logs - pm.math.exp(logs) - gammaln(shapes))
    return skewed


def exact(dimension: int = 5) -> Exact:
    shapes, rotation = _shapes_and_rotation(dimension)
    means, sds = digamma(shapes) @ rotation, np.sqrt(polygamma(1, shapes) @ rotation**2)
    return exact_answer(
        0.0, {f"x[{i}]": {"mean": means[i], "sd": sds[i]} for i in range(dimension)}
    )
