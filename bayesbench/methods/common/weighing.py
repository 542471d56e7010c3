"""The answer and the verdict that a set of importance weights supports."""

from typing import Any

import numpy as np

from bayesbench.answer import Answer
from bayesbench.methods.common import checks
from bayesbench.numerics import Array, weighted
from bayesbench.numerics.pareto import pareto_k
from bayesbench.posteriors import WeightedPoints
from bayesbench.target import Target


def judge(target: Target, points: Array, log_ratios: Array, diagnostics: dict[str, Any]) -> Answer:
    posterior = WeightedPoints(points, log_ratios)
    weights, log_total = weighted.normalise(log_ratios)
    shape = pareto_k(log_ratios)
    return Answer(
        posterior,
        log_evidence=log_total - np.log(len(points)),
        doubts=checks.uneven_weights(shape),
        diagnostics={**diagnostics, "pareto_k": shape, "ess": weighted.effective_size(weights)},
    )
