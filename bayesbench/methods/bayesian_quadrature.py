"""Bayesian Monte Carlo: a Gaussian process on the integrand, integrated in closed form.

With k the kernel, z_i the integral of k(x_i, .) and y the integrand at the points, Z is normal
with mean z' K^-1 y and variance (the double integral of k) - z' K^-1 z, about a mean function that
is Laplace's approximation. The moments are those of the process's posterior mean, and so are the
quantiles if they pass their check.
"""

from collections.abc import Iterator
from typing import Annotated

import numpy as np
from pydantic import Field, NonNegativeInt

from bayesbench.core.answer import Answer
from bayesbench.core.errors import NotApplicable
from bayesbench.core.findings import Check, Finding, Form
from bayesbench.core.posteriors import RenewedPoints, WeightedPoints
from bayesbench.integrate.importance.renewal import Renewal
from bayesbench.model.target import Target
from bayesbench.numerics import kernel_quadrature, sobol
from bayesbench.numerics.kernel_quadrature import log_envelope
from bayesbench.refinement.search import searched
from bayesbench.verdict.comparison import shift
from bayesbench.verdict.effort.process import misfit
from bayesbench.verdict.mass.surroundings import Surroundings
from bayesbench.verdict.trust import examined

# The fit costs the cube of the points, and so few of them say nothing in many dimensions.
MOST_POINTS, MOST_DIMENSIONS = 2048, 20
SURROGATE_POINTS = 2**13


def approximate(
    target: Target,
    *,
    points: Annotated[int, Field(ge=8, le=MOST_POINTS)] | None = None,
    seed: NonNegativeInt = 0,
) -> Answer:
    if target.dim > MOST_DIMENSIONS:
        raise NotApplicable(
            f"The model has {target.dim:,} dimensions, and the limit for a Gaussian process on "
            f"the integrand is {MOST_DIMENSIONS}. Try `importance` or `nested`."
        )
    search = searched(target)
    mode = search.smooth_mode()
    # Wider than the Gaussian, so that the process learns the tails, but less so where the
    # points would then miss the bulk.
    width = 1 + 0.9 / np.sqrt(target.dim)
    design = width * sobol.normal(points or min(512, 128 * target.dim), target.dim, seed)
    log_values = target.log_density(mode.frame.place(design))
    if not np.isfinite(peak := log_values.max()):
        raise NotApplicable("The density is zero at every point.")
    process = kernel_quadrature.fit(design, np.exp(log_values - peak))
    integral, sd = process.integral()
    if integral <= 0:
        raise NotApplicable("The process has a negative integral. Raise `points`.")

    dense = width * sobol.normal(SURROGATE_POINTS, target.dim, seed + 1)
    with np.errstate(divide="ignore"):
        log_weights = np.log(np.maximum(process.mean(dense), 0)) - log_envelope(dense, width)
    placed = mode.frame.place(dense)
    posterior = RenewedPoints(placed, log_weights, Renewal(target.log_density, mode.frame))
    moments = posterior.moments(target)
    missed = misfit(target, process, width, mode.frame.place(design), moments)
    answer = Answer(
        posterior,
        log_evidence=np.log(integral) + peak + mode.frame.log_volume,
        forms=[Form.SURROGATE],
        findings=[Finding(Check.EVIDENCE, sd / integral), missed],
        diagnostics={
            "modes": len(search.modes),
            "log_evidence_sd": float(sd / integral),
            "misfit": missed.size,
            "length_scale": float(process.length),
            "envelope": process.width,
        },
    )

    def further_checks() -> Iterator[Finding]:
        within = ((design.min(axis=0) <= dense) & (dense <= design.max(axis=0))).all(axis=1)
        seen = WeightedPoints(placed[within], log_weights[within])
        how = "with what the process extrapolates beyond the points"
        yield shift(Check.ORDER, target, seen.moments(target), moments, how)
        reach = np.abs(design).max(axis=0).min() - 1
        yield from Surroundings(target, search, posterior, reach, search.others)

    return examined(answer, further_checks())
