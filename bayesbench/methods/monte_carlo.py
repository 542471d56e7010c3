"""Plain Monte Carlo on seeded, independent draws from the Gaussian at the mode or the prior.

Z ~ mean of w_i = g(x_i) / q(x_i), and E[h] ~ sum w_i h(x_i) / sum w_i. When q is the prior, w is
the likelihood. Errors fall as 1 / sqrt(points), which is the baseline for `importance`.
"""

from itertools import chain
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field, NonNegativeInt, PositiveInt

from bayesbench.core.answer import Answer
from bayesbench.core.errors import NotApplicable
from bayesbench.core.findings import Check, Finding, Form
from bayesbench.core.limits import MAX_EVALUATIONS, require_affordable
from bayesbench.core.posteriors import RenewedPoints
from bayesbench.integrate.importance.delta_method import standard_errors
from bayesbench.integrate.importance.renewal import Renewal
from bayesbench.model.target import Target
from bayesbench.numerics import Array, weighted
from bayesbench.numerics.elliptical import Frame, log_normal
from bayesbench.numerics.pareto import pareto_k
from bayesbench.refinement.search import searched
from bayesbench.verdict.effort.weights import Scatter, few_points, independent_scatter, pareto
from bayesbench.verdict.mass.surroundings import Surroundings
from bayesbench.verdict.thresholds import MOST_LOST_DRAWS
from bayesbench.verdict.trust import examined

MOST_STORED_NUMBERS = 50_000_000
# In sds. Draws from the prior go wherever it does, so only a far tail can escape them.
REACH = {"gaussian": 3.5, "prior": 7.0}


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
    search = searched(target)
    if proposal == "gaussian":
        frame, left_out = search.smooth_mode().frame, search.others
        drawn, log_ratios = _from_gaussian(target, frame, points, seed)
    else:
        (drawn, log_ratios), left_out = _from_prior(target, points, seed), []
    findings = []
    if (lost := np.isinf(drawn).any(axis=1).mean()) > MOST_LOST_DRAWS:
        defect = f"{lost:.1%} of the prior's draws round to a bound."
        findings.append(Finding.failed(Check.WALL, defect))
    weights, log_total = weighted.normalise(log_ratios)
    if not np.isfinite(log_total):
        raise NotApplicable("The density is zero at every point.")

    if proposal == "gaussian":
        # More points from the Gaussian would miss the same part of a long tail.
        posterior = RenewedPoints(drawn, log_ratios, Renewal(target.log_density, frame))
    else:
        posterior = RenewedPoints(
            drawn,
            log_ratios,
            lambda *asked: weighted.from_logs(*_from_prior(target, *asked)),
            proposed=True,
        )
    moments, errors = posterior.moments(target), standard_errors(target, posterior)
    size = weighted.effective_size(weights)
    diagnostics: dict[str, Any] = {
        "modes": len(search.modes),
        "ess": size,
        "pareto_k": pareto_k(log_ratios),
        "log_evidence_se": float(np.sqrt(max(points / size - 1, 0) / (points - 1))),
        "mean_se": dict(zip(target.labels, (errors.mean * moments.sd).tolist(), strict=True)),
        "sd_se": dict(zip(target.labels, (errors.sd * moments.sd).tolist(), strict=True)),
    }
    findings += [few_points(weights), independent_scatter(target, moments, errors, weights)]
    answer = Answer(
        posterior,
        log_evidence=log_total - np.log(points),
        forms=[Form.POINTS],
        findings=[*findings, pareto(log_ratios)],
        diagnostics=diagnostics,
    )
    far = Scatter.of(target, posterior, moments, weights != 0).far_points()
    # Without a smooth mode, only the points themselves show where the check should look.
    shape = _frame_of(drawn, weights) if search.modes[0].defect and size > 2 * target.dim else None
    around = Surroundings(target, search, posterior, REACH[proposal], left_out, shape, points)
    return examined(answer, chain([far], around))


def _frame_of(points: Array, weights: Array) -> Frame:
    mean, covariance = weighted.covariance(
        weighted.Sample(points[weights > 0], weights[weights > 0])
    )
    return Frame(mean, np.linalg.cholesky(covariance + 1e-9 * np.diag(np.diag(covariance))))


def _from_gaussian(target: Target, frame: Frame, count: int, seed: int) -> tuple[Array, Array]:
    standard = np.random.default_rng(seed).standard_normal((count, target.dim))
    drawn = frame.place(standard)
    return drawn, target.log_density(drawn) - log_normal(standard) + frame.log_volume


def _from_prior(target: Target, count: int, seed: int) -> tuple[Array, Array]:
    from bayesbench.model import prior

    drawn = prior.draw(target, count, seed)
    usable = np.isfinite(drawn).all(axis=1)
    log_ratios = np.full(count, -np.inf)
    log_ratios[usable] = prior.log_likelihood(target, drawn[usable])
    return drawn, log_ratios
