"""Whether a trusted fit's log evidence keeps its own promise.

A constant factor in the density moves no moment, so the checks of the moments say little of it.
"""

import math

from bayesbench.core.answer import Answer
from bayesbench.core.findings import Check, Form
from bayesbench.numerics import Array, weighted
from bayesbench.verdict.effort.weights import pareto
from bayesbench.verdict.thresholds import (
    EVIDENCE_STANDARD_ERRORS,
    TELLING_SHARE,
    TRUSTED_EVIDENCE_ERROR,
)
from bayesbench.verdict.trust import fails


def error_of_weights(weights: Array) -> float:
    """A bound on the error in the log of their mean, were the points independent."""
    variance = max(1 / weighted.effective_size(weights) - 1 / len(weights), 0)
    return EVIDENCE_STANDARD_ERRORS * math.sqrt(variance)


def own_error(answer: Answer) -> float:
    """Infinite if the method has not measured it."""
    if answer.evidence_error is None:
        return math.inf
    # The check of an inner integral holds the change in its level to twice its figure.
    inner = 2 * answer.size_of(Check.INNER_ERROR) if Form.NESTED in answer.forms else 0.0
    return math.hypot(answer.evidence_error, inner)


def error_against(log_evidence: float, log_ratios: Array) -> float:
    """A bound on its error, from the log weights of a separate importance sample."""
    weights, log_total = weighted.normalise(log_ratios)
    if not math.isfinite(log_total) or fails(pareto(log_ratios, TELLING_SHARE)):
        return math.inf
    return abs(log_evidence - log_total + math.log(len(weights))) + error_of_weights(weights)


def is_small(error: float) -> bool:
    return bool(error <= TRUSTED_EVIDENCE_ERROR)
