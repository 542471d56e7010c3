"""`pm.sample` as most people run it: nutpie's NUTS, with 4 chains of 1000 draws.

With discrete variables it is PyMC's own NUTS, in turn with its Metropolis and Gibbs steps.
"""

import numpy as np
from pydantic import PositiveInt

from bayesbench.core.answer import Answer
from bayesbench.methods.peers._adapter import SEED, draws_of, timed_fairly
from bayesbench.model.target import Target

FAMILY = "peer"
CHAINS = 4
MOST_RHAT = 1.01
# The promise of 0.1 sd is then three Monte Carlo errors.
LEAST_ESS = 900


def approximate(target: Target, *, draws: PositiveInt = 1000, seed: int = SEED) -> Answer:
    import pymc as pm
    from arviz_stats.base import array_stats

    with timed_fairly(target):
        tree = pm.sample(
            draws,
            chains=CHAINS,
            cores=1,
            nuts_sampler="pymc" if target.conditionals else "nutpie",
            random_seed=seed,
            progressbar=False,
            compute_convergence_checks=False,
        )
    posterior = draws_of(target, tree)

    values = posterior.sample(target).values
    chains = values[:, np.ptp(values, axis=0) > 1e-12].T.reshape(-1, CHAINS, draws)
    rhat = float(np.max(array_stats.rhat(chains)))
    ess = float(np.min(array_stats.ess(chains)))
    divergences = int(np.sum(tree["sample_stats"].get("diverging", 0)))
    doubts = [
        doubt
        for passed, doubt in (
            (rhat < MOST_RHAT, f"R-hat is {rhat:.3f}."),
            (ess >= LEAST_ESS, f"The ESS is only {ess:.0f}."),
            (not divergences, f"{divergences} of the transitions diverged."),
        )
        if not passed
    ]
    diagnostics = {"rhat": rhat, "ess_bulk": ess, "divergences": divergences}
    return Answer(posterior, doubts=doubts, diagnostics=diagnostics)
