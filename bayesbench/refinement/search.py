"""The search that most methods begin with, whose Gaussian is the first answer of a fit."""

import numpy as np

from bayesbench.core.answer import Answer
from bayesbench.core.findings import Form
from bayesbench.core.gaussians import Mixture
from bayesbench.integrate.modes import ModeSearch, find_modes
from bayesbench.model.target import Target
from bayesbench.numerics import sobol
from bayesbench.numerics.elliptical import log_normal
from bayesbench.verdict.modes import other_modes

# Where the log weights of a Gaussian's own points vary by more than this, it is no guide.
TESTED_POINTS, UNEVEN = 16, 1.5


def searched(target: Target, starts: int | None = None) -> ModeSearch:
    # The user's own starts come first, and must not crowd out the others.
    search = find_modes(target, starts or (len(target.starts) if len(target.initvals) else None))
    main, context = search.modes[0], target.context
    if context.has_deadline and context.best is None and not main.defect:
        standard, counted = (
            sobol.normal(TESTED_POINTS, target.dim, context.stream(1)),
            context.evaluations,
        )
        log_weights = target.log_density(main.frame.place(standard)) - log_normal(standard)
        context.evaluations = counted  # so that a deadline that is met changes nothing
        if np.isfinite(log_weights).all() and log_weights.std() < UNEVEN:
            gaussian = Answer(
                Mixture([main.frame], np.ones(1)),
                log_evidence=main.log_mass,
                forms=[Form.GAUSSIANS],
            )
            context.keep(gaussian.noting(other_modes(main, search.others)))
    return search
