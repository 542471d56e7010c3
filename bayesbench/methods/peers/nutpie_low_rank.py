"""nutpie's NUTS with a low-rank mass matrix, fitted to draws and gradients: 4 chains."""

from pydantic import PositiveInt

from bayesbench.core.answer import Answer
from bayesbench.methods.peers._adapter import SEED, imported
from bayesbench.methods.peers._chains import CHAINS, judged_tree, nutpie_model
from bayesbench.model.target import Target

FAMILY = "peer"


def approximate(target: Target, *, draws: PositiveInt = 1000, seed: int = SEED) -> Answer:
    target.require_continuous("nutpie")
    tree = imported(target, "nutpie").sample(
        nutpie_model(target),
        adaptation="low_rank",
        draws=draws,
        chains=CHAINS,
        cores=1,
        seed=seed,
        progress_bar=False,
    )
    return judged_tree(target, tree)
