"""pymc-extras' `fit_laplace`: 500 draws from a Gaussian at the mode that BFGS finds."""

from bayesbench.methods.peers._adapter import SEED, draws_of, extras, timed_fairly
from bayesbench.model.draws import Draws
from bayesbench.model.target import Target


def approximate(target: Target, *, seed: int = SEED) -> Draws:
    inference = extras(target).inference
    with timed_fairly(target):
        tree = inference.fit_laplace(random_seed=seed, progressbar=False)
    return draws_of(target, tree)
