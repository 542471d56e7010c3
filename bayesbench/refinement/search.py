"""The search that most methods begin with, whose Gaussian is the first answer of a fit."""

import numpy as np

from bayesbench.core.answer import Answer
from bayesbench.core.findings import Form
from bayesbench.core.gaussians import Mixture
from bayesbench.integrate.modes import ModeSearch, find_modes
from bayesbench.model.target import Target


def searched(target: Target, starts: int | None = None) -> ModeSearch:
    search = find_modes(target, starts)
    main = search.modes[0]
    if target.context.best is None:
        gaussian = Mixture([main.frame], np.ones(1))
        target.context.best = Answer(gaussian, log_evidence=main.log_mass, forms=[Form.GAUSSIANS])
    return search
