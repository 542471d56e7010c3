"""A Gaussian at the mode.

g(x) ~ g(m) exp(-(x - m)' V^-1 (x - m) / 2), with V the inverse of minus the Hessian of log g at
the mode m, so that Z ~ g(m) (2 pi)^(d/2) |V|^(1/2).
"""

from bayesbench.core.answer import Answer
from bayesbench.model.target import Target
from bayesbench.refinement.gaussians import at_modes
from bayesbench.refinement.search import searched


def approximate(target: Target) -> Answer:
    search = searched(target)
    return at_modes(target, search, [search.smooth_mode()])
