"""`pm.sample` as most people run it: nutpie's NUTS, with 4 chains of 1000 draws.

With discrete variables it is PyMC's own NUTS, in turn with its Metropolis and Gibbs steps.
"""

from pydantic import PositiveInt

from bayesbench.core.answer import Answer
from bayesbench.methods.peers._adapter import SEED, timed_fairly
from bayesbench.methods.peers._chains import CHAINS, judged_tree
from bayesbench.model.target import Target

FAMILY = "peer"


def approximate(target: Target, *, draws: PositiveInt = 1000, seed: int = SEED) -> Answer:
    import pymc as pm

    is_discrete = target.conditionals is not None
    with timed_fairly(target):
        tree = pm.sample(
            draws,
            chains=CHAINS,
            cores=1,
            nuts_sampler="pymc" if is_discrete else "nutpie",
            random_seed=seed,
            progressbar=False,
            compute_convergence_checks=False,
            # Metropolis steps do not count their evaluations, and a partial count would mislead.
            discard_tuned_samples=is_discrete,
        )
    return judged_tree(target, tree)
