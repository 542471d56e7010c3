"""A Gaussian at each of some modes, weighted by Laplace's mass, with its checks."""

from itertools import chain

import numpy as np

from bayesbench.core.answer import Answer
from bayesbench.core.density import Density
from bayesbench.core.findings import Check, Form
from bayesbench.core.gaussians import Mixture
from bayesbench.integrate.modes import Mode, ModeSearch
from bayesbench.numerics import weighted
from bayesbench.verdict.effort.gaussians import reweighted
from bayesbench.verdict.mass.surroundings import Surroundings
from bayesbench.verdict.modes import other_modes
from bayesbench.verdict.thresholds import LEAST_REACH
from bayesbench.verdict.trust import examined


def at_modes(density: Density, search: ModeSearch, modes: list[Mode]) -> Answer:
    frames = [mode.frame for mode in modes]
    shares, log_evidence = weighted.normalise(np.array([mode.log_mass for mode in modes]))
    mixture = Mixture(frames, shares)
    left_out = [mode for mode in search.modes if not any(mode is used for used in modes)]
    answer = examined(
        Answer(mixture, log_evidence=log_evidence, forms=[Form.GAUSSIANS]),
        chain(
            [other_modes(modes[0], left_out)],
            reweighted(density, frames, shares),
            Surroundings(density, search, mixture, LEAST_REACH, left_out),
        ),
    )
    measured = {found.check: found.size for found in answer.findings}
    return answer.noting(
        modes=len(modes),
        weights=shares.tolist(),
        overlap=measured.get(Check.OVERLAP, np.nan),
        reweighting_shift=measured.get(Check.REWEIGHTING, np.nan),
    )
