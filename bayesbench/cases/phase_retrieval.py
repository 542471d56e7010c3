"""Phase retrieval: a signal seen through squared projections, with a million modes.

intensity ~ N((Q signal)^2, sd 0.1), where Q is the orthogonal cosine transform of size 20, and
signal ~ N(guess, 1). Each projection's sign is lost, which makes 2^20 separated modes of unequal
mass. The posterior factorises along Q, which gives the exact answer, and which no method is told.
"""

import numpy as np
import pymc as pm
from scipy import fft, stats

from bayesbench.cases.common.exact import Box, Exact, exact_answer

SOURCE = "Constructed"
DIFFICULTY = "extreme"
REAL_DATA = False
REFERENCE = {
    "sampler": "none",
    "reason": "NUTS cannot cross between the modes, and they outnumber the particles of SMC.",
}


SIZE, NOISE = 20, 0.1
TRANSFORM = fft.dct(np.eye(SIZE), axis=0, norm="ortho")
GUESS = 0.4 * np.sin(np.arange(SIZE) ** 2)
INTENSITY = np.linspace(1.0, 3.0, SIZE)


def model() -> pm.Model:
    with pm.Model() as retrieval:
        signal = pm.Normal("signal", GUESS, 1.0)
        pm.Normal("intensity", pm.math.dot(TRANSFORM, signal) ** 2, NOISE, observed=INTENSITY)
    return retrieval


def exact() -> Exact:
    def projection(guess: float, intensity: float) -> Box:
        return Box(
            lambda x: stats.norm.logpdf(x, guess) + stats.norm.logpdf(intensity, x**2, NOISE),
            [(-2.2, 2.2)],
            nodes=400,
        )

    boxes = list(map(projection, TRANSFORM @ GUESS, INTENSITY))
    marginals = [box.marginal(0) for box in boxes]
    means = np.array([marginal["mean"] for marginal in marginals]) @ TRANSFORM
    sds = np.sqrt(np.array([marginal["sd"] ** 2 for marginal in marginals]) @ TRANSFORM**2)
    return exact_answer(
        sum(box.log_integral for box in boxes),
        {f"signal[{i}]": {"mean": means[i], "sd": sds[i]} for i in range(SIZE)},
    )
