"""pymc-extras' `fit_pathfinder`: 1000 draws resampled from 4 paths, run one after another."""

from bayesbench.methods.peers._adapter import SEED, draws_of, extras, timed_fairly
from bayesbench.model.draws import Draws
from bayesbench.model.target import Target

FAMILY = "peer"


def approximate(target: Target, *, seed: int = SEED) -> Draws:
    inference = extras(target).inference
    with timed_fairly(target):
        tree = inference.fit_pathfinder(random_seed=seed, progressbar=False, parallel=False)
    return draws_of(target, tree)
