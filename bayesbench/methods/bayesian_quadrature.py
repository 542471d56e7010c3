"""Bayesian Monte Carlo: a Gaussian process on the integrand, integrated in closed form.

With k the kernel, z_i the integral of k(x_i, .) and y the integrand at the points, Z is normal
with mean z' K^-1 y and variance (the double integral of k) - z' K^-1 z, about a mean function that
is Laplace's approximation. Moments and quantiles are those of the process's posterior mean.
"""

from typing import Annotated

import numpy as np
from pydantic import Field, NonNegativeInt

from bayesbench.core.answer import Answer
from bayesbench.core.errors import NotApplicable
from bayesbench.core.posteriors import WeightedPoints
from bayesbench.model.target import Target
from bayesbench.numerics import Array, kernel_quadrature, sobol
from bayesbench.numerics.kernel_quadrature import Process, log_envelope
from bayesbench.numerics.weighted import Moments
from bayesbench.search.modes import find_modes, require_smooth
from bayesbench.verdict import checks

# The fit costs the cube of the points, and so few of them say nothing in many dimensions.
MOST_POINTS, MOST_DIMENSIONS = 2048, 20
SURROGATE_POINTS = 2**13
REACH = 3.0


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
    modes = find_modes(target)
    mode = require_smooth(modes)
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
    posterior = WeightedPoints(mode.frame.place(dense), log_weights)
    moments = posterior.moments(target)
    misfit = _misfit(process, width, target.scalars(mode.frame.place(design)), moments) / integral

    doubts = checks.other_modes(modes)
    if sd / integral > checks.TRUSTED_ERROR / 2:
        doubts.append(f"The evidence is uncertain by {sd / integral:.0%}.")
    elif not misfit <= 2 * checks.TRUSTED_ERROR:
        doubts.append(f"The process misses {misfit:.0%} of the integrand at points left out.")
    elif len(design) < 16 * target.dim:
        doubts.append("Fewer than 16 points for each dimension are too few to check the process.")
    else:
        within = ((design.min(axis=0) <= dense) & (dense <= design.max(axis=0))).all(axis=1)
        seen = WeightedPoints(mode.frame.place(dense[within]), log_weights[within])
        change = checks.change(target, seen.moments(target), moments)
        doubts += checks.unsettled(change, "with what the process extrapolates beyond the points")
    reach = max(REACH, np.abs(design).max(axis=0).min() - 1)
    return Answer(
        posterior,
        log_evidence=np.log(integral) + peak + mode.frame.log_volume,
        doubts=doubts or checks.heavy_tails(target, mode.frame, moments, reach),
        diagnostics={
            "modes": len(modes),
            "log_evidence_sd": float(sd / integral),
            "misfit": float(misfit),
            "length_scale": float(process.length),
            "envelope": process.width,
        },
    )


def _misfit(process: Process, width: float, scalars: Array, moments: Moments) -> float:
    """The integral of |error| (1 + z^2) / 2 at its worst over the standardised scalars z.

    It bounds the error of a mean or an sd, since no error is allowed to cancel another.
    """
    errors = np.abs(process.left_out_errors()) / np.exp(log_envelope(process.points, width))
    with np.errstate(all="ignore"):
        squares = np.square((scalars - moments.mean) / moments.sd)[:, checks.varying(moments)]
    squares[process.values == 0] = np.nan_to_num(squares[process.values == 0], posinf=0)
    return float((errors @ (1 + squares)).max(initial=0) / (2 * len(errors)))
