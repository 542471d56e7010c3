"""The search that most methods begin with, whose Gaussian is the first answer of a fit."""

import numpy as np

from bayesbench.core.answer import Answer
from bayesbench.core.findings import Form
from bayesbench.core.gaussians import Mixture
from bayesbench.model.target import Target
from bayesbench.search.modes import Survey, find_modes


def surveyed(target: Target, starts: int | None = None) -> Survey:
    survey = find_modes(target, starts)
    main = survey.modes[0]
    if target.context.best is None:
        gaussian = Mixture([main.frame], np.ones(1))
        target.context.best = Answer(gaussian, log_evidence=main.log_mass, forms=[Form.GAUSSIANS])
    return survey
