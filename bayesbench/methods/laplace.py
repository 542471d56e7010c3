"""A Gaussian at the mode.

g(x) ~ g(m) exp(-(x - m)' V^-1 (x - m) / 2), with V the inverse of minus the Hessian of log g at
the mode m, so that Z ~ g(m) (2 pi)^(d/2) |V|^(1/2).
"""

from bayesbench.core.answer import Answer
from bayesbench.methods.refinement.gaussians import at_modes
from bayesbench.methods.refinement.survey import surveyed
from bayesbench.model.target import Target


def approximate(target: Target) -> Answer:
    survey = surveyed(target)
    return at_modes(target, survey, [survey.smooth_mode()])
