"""pymc-extras' `fit_laplace`: 500 draws from a Gaussian at the mode that BFGS finds."""

from bayesbench.core.limits import require_dense
from bayesbench.methods.peers._adapter import SEED, draws_of, extras, timed_fairly
from bayesbench.model.draws import Draws
from bayesbench.model.target import Target

FAMILY = "peer"
# It holds a few matrices of all the coordinates, which then take 200 MB each.
MOST_DIMENSIONS = 5000


def approximate(target: Target, *, seed: int = SEED) -> Draws:
    require_dense(target.dim, MOST_DIMENSIONS)
    inference = extras(target).inference
    with timed_fairly(target):
        tree = inference.fit_laplace(random_seed=seed, progressbar=False)
    return draws_of(target, tree)
