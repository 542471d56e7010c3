"""A Gaussian at the mode.

g(x) ~ g(m) exp(-(x - m)' V^-1 (x - m) / 2), with V the inverse of minus the Hessian of log g at
the mode m, so that Z ~ g(m) (2 pi)^(d/2) |V|^(1/2).
"""

import numpy as np

from bayesbench.core.answer import Answer
from bayesbench.core.posteriors import Gaussian
from bayesbench.model.target import Target
from bayesbench.numerics import sobol, weighted
from bayesbench.numerics.elliptical import log_normal
from bayesbench.numerics.pareto import pareto_k
from bayesbench.search.modes import find_modes, require_smooth
from bayesbench.verdict import checks

CHECK_POINTS = 512
# Three sds out, so few check points fall that the tails need a look of their own.
CHECK_REACH = 3.0


def approximate(target: Target) -> Answer:
    modes = find_modes(target)
    mode = require_smooth(modes)
    gaussian = Gaussian(mode.frame.centre, mode.frame.covariance)

    # The check: how far the Gaussian's own points move when weighted by the true density.
    standard = sobol.normal(CHECK_POINTS, target.dim)
    points = mode.frame.place(standard)
    log_ratios = target.log_density(points) - log_normal(standard)
    weights, _ = weighted.normalise(log_ratios)
    level = weighted.moments([target.sample_at(points, np.full(CHECK_POINTS, 1 / CHECK_POINTS))])
    shift = checks.change(target, level, weighted.moments([target.sample_at(points, weights)]))
    shape = pareto_k(log_ratios)
    # Weights that hardly vary have no tail worth the name, whatever shape is fitted to it.
    nearly_level = weights.max() * CHECK_POINTS < 2
    doubts = (
        checks.other_modes(modes)
        or checks.unsettled(shift, "when the Gaussian is reweighted to the posterior")
        or ([] if nearly_level else checks.uneven_weights(shape))
        or checks.heavy_tails(target, mode.frame, gaussian.moments(target), CHECK_REACH)
    )
    diagnostics = {"modes": len(modes), "reweighting_shift": shift.size, "pareto_k": shape}
    return Answer(gaussian, log_evidence=mode.log_mass, doubts=doubts, diagnostics=diagnostics)
