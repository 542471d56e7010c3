"""Plain Monte Carlo on seeded, independent draws from the Gaussian at the mode or the prior.

Z ~ mean of w_i = g(x_i) / q(x_i), and E[h] ~ sum w_i h(x_i) / sum w_i. When q is the prior, w is
the likelihood. Errors fall as 1 / sqrt(points), which is the baseline for `importance`.
"""

from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field, NonNegativeInt, PositiveInt

from bayesbench.core.answer import Answer
from bayesbench.core.errors import NotApplicable
from bayesbench.core.limits import MAX_EVALUATIONS, require_affordable
from bayesbench.core.posteriors import WeightedPoints
from bayesbench.importance.delta_method import standard_errors
from bayesbench.model.target import Target
from bayesbench.numerics import Array, weighted
from bayesbench.numerics.elliptical import log_normal
from bayesbench.numerics.pareto import pareto_k
from bayesbench.search.modes import find_modes, require_smooth
from bayesbench.verdict import checks

# Five of these fit within the promise, because a standard error from weights runs low.
TRUSTED_STANDARD_ERROR = 0.02
MOST_STORED_NUMBERS = 50_000_000
REACH = 3.5


def approximate(
    target: Target,
    *,
    points: Annotated[int, Field(ge=2)] = 10_000,
    proposal: Literal["gaussian", "prior"] = "gaussian",
    seed: NonNegativeInt = 0,
    max_evaluations: PositiveInt = MAX_EVALUATIONS,
) -> Answer:
    require_affordable(points, max_evaluations)
    if points * target.dim > MOST_STORED_NUMBERS:
        raise NotApplicable(
            f"{points:,} points in {target.dim:,} dimensions are {points * target.dim:,} numbers "
            f"to store, and the limit is {MOST_STORED_NUMBERS:,}."
        )
    modes = find_modes(target)
    if proposal == "gaussian":
        frame = require_smooth(modes).frame
        standard = np.random.default_rng(seed).standard_normal((points, target.dim))
        drawn = frame.place(standard)
        log_ratios = target.log_density(drawn) - log_normal(standard) + frame.log_volume
        doubts = checks.other_modes(modes)
    else:
        drawn, log_ratios, doubts = _from_prior(target, points, seed)
    weights, log_total = weighted.normalise(log_ratios)
    if not np.isfinite(log_total):
        raise NotApplicable("The density is zero at every point.")

    posterior = WeightedPoints(drawn, log_ratios)
    moments, errors = posterior.moments(target), standard_errors(target, posterior)
    size, worst = weighted.effective_size(weights), np.maximum(*errors)
    diagnostics: dict[str, Any] = {
        "modes": len(modes),
        "ess": size,
        "pareto_k": pareto_k(log_ratios),
        "log_evidence_se": float(np.sqrt(max(points / size - 1, 0) / (points - 1))),
        "mean_se": dict(zip(target.labels, (errors.mean * moments.sd).tolist(), strict=True)),
        "sd_se": dict(zip(target.labels, (errors.sd * moments.sd).tolist(), strict=True)),
    }
    if size < TRUSTED_STANDARD_ERROR**-2:
        doubts.append(f"The points are worth only {size:,.0f} independent draws.")
    elif worst.max() > TRUSTED_STANDARD_ERROR:
        label = target.labels[int(np.argmax(worst))]
        doubts.append(f"{label} has a standard error of {worst.max():.2g} sd.")
    # Weights that hardly vary have no tail worth the name, whatever shape is fitted to it.
    if weights.max() * points > 2:
        doubts = doubts or checks.uneven_weights(diagnostics["pareto_k"])
    if not modes[0].flaw:
        # Draws from the prior go wherever it does, so only a far tail can escape them.
        reach = REACH if proposal == "gaussian" else 2 * REACH
        doubts = doubts or checks.heavy_tails(target, modes[0].frame, moments, reach)
    return Answer(
        posterior, log_evidence=log_total - np.log(points), doubts=doubts, diagnostics=diagnostics
    )


def _from_prior(target: Target, count: int, seed: int) -> tuple[Array, Array, list[str]]:
    from bayesbench.model import prior

    drawn = prior.draw(target, count, seed)
    usable = np.isfinite(drawn).all(axis=1)
    log_ratios = np.full(count, -np.inf)
    log_ratios[usable] = prior.log_likelihood(target, drawn[usable])
    if (lost := np.isinf(drawn).any(axis=1).mean()) > 1e-3:
        return drawn, log_ratios, [f"{lost:.1%} of the prior's draws round to a bound."]
    return drawn, log_ratios, []
