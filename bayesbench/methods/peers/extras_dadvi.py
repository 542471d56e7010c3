"""pymc-extras' `fit_dadvi`: 1000 draws from a mean-field Gaussian, fitted on 30 fixed draws."""

from bayesbench.methods.peers._adapter import SEED, draws_of, extras, timed_fairly
from bayesbench.model.draws import Draws
from bayesbench.model.target import Target

FAMILY = "peer"


def approximate(target: Target, *, seed: int = SEED) -> Draws:
    inference = extras(target).inference
    with timed_fairly(target):
        tree = inference.fit_dadvi(random_seed=seed, progressbar=False)
    return draws_of(target, tree)
