"""Checks of a Gaussian process that stands in for the integrand."""

import numpy as np

from bayesbench.core.density import Density
from bayesbench.core.findings import Check, Finding
from bayesbench.numerics import Array
from bayesbench.numerics.kernel_quadrature import Process, log_envelope
from bayesbench.numerics.weighted import Moments
from bayesbench.verdict.comparison import promised
from bayesbench.verdict.thresholds import FEWEST_POINTS_A_DIMENSION


def misfit(
    density: Density, process: Process, width: float, points: Array, moments: Moments
) -> Finding:
    """The integral of |error| (1 + z^2) / 2 at its worst over the standardised scalars z.

    It bounds the error of a mean or an sd, since no error is allowed to cancel another.
    """
    if len(points) < FEWEST_POINTS_A_DIMENSION * density.dim:
        defect = (
            f"Fewer than {FEWEST_POINTS_A_DIMENSION} points for each dimension cannot be checked."
        )
        return Finding.failed(Check.MISFIT, defect)
    errors = np.abs(process.left_out_errors()) / np.exp(log_envelope(process.points, width))
    with np.errstate(all="ignore"):
        squares = density.sample_at(points, np.ones(len(points))).squared_offsets(moments.mean)
        squares = (squares / moments.sd**2)[:, promised(density, moments)]
    squares[process.values == 0] = np.nan_to_num(squares[process.values == 0], posinf=0)
    worst = (errors @ (1 + squares)).max(initial=0) / (2 * len(errors))
    return Finding(Check.MISFIT, float(worst / process.integral()[0]))
