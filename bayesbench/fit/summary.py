"""The default summary of a fit, whose quantiles get more points where a promise needs them."""

import numpy as np

from bayesbench.core.answer import Answer
from bayesbench.core.density import Density
from bayesbench.core.findings import Finding
from bayesbench.core.posteriors import LARGEST_SAMPLE, Quadrature, WeightedPoints
from bayesbench.fit.approximation import PROBABILITIES
from bayesbench.importance.renewal import PILOT, ROUNDS
from bayesbench.numerics import Array, sobol
from bayesbench.numerics.weighted import Sample
from bayesbench.verdict.comparison import absent_moments, largest
from bayesbench.verdict.quantiles import LEVELS, departure, quantile_error
from bayesbench.verdict.trust import doubts_about, examined, fails

FRESH_POINTS = (2**14, 2**16, 2**18)


def summarised(density: Density, answer: Answer, budget: float) -> tuple[Answer, Array]:
    """The answer with its last findings, and the table. `budget` is of all evaluations."""
    posterior = answer.posterior
    moments = posterior.moments(density)
    # A user's method may leave scalars empty. Ours must say so in a doubt.
    answer = examined(answer, [absent_moments(density, moments, not answer.forms)])
    # The checks of a rule's moments have not seen its interpolant, which gives the quantiles.
    interpolated = isinstance(posterior, Quadrature) and not isinstance(posterior, WeightedPoints)
    if interpolated and posterior.renews and not doubts_about(answer):
        answer, quantiles = _checked(density, answer, budget)
    else:
        quantiles = posterior.quantiles(density, PROBABILITIES)
    return answer, np.column_stack([*moments, *quantiles])


def _checked(density: Density, answer: Answer, budget: float) -> tuple[Answer, Array]:
    rule, context = answer.posterior, density.context
    assert isinstance(rule, Quadrature)
    moments = rule.moments(density)

    def look() -> tuple[Sample, Array, Finding]:
        sample = rule.sample(density)
        assert sample is not None
        found = rule.quantiles(density, np.r_[PROBABILITIES, LEVELS])
        quantiles, at_levels = np.split(found, [len(PROBABILITIES)])
        return sample, quantiles, quantile_error(density, sample, at_levels, moments)

    sample, quantiles, finding = look()
    finding = largest([finding, departure(density, sample, moments)])
    most = max(LARGEST_SAMPLE // density.layout.size, FRESH_POINTS[0] // 4)
    for count in sorted({min(count, most) for count in FRESH_POINTS}):
        if not fails(finding) or context.evaluations + count + PILOT * ROUNDS > budget:
            break
        context.announce(f"weighing {count:,} points for the quantiles")
        with sobol.used_once():
            rule.renew_sample(density, count)
        _, quantiles, finding = look()
    return answer.noting(finding), quantiles
