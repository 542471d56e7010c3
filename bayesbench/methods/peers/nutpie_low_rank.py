"""nutpie's NUTS with a low-rank mass matrix, fitted to draws and gradients: 4 chains."""

from pydantic import PositiveInt

from bayesbench.core.answer import Answer
from bayesbench.methods.peers._adapter import SEED, imported
from bayesbench.methods.peers._chains import CHAINS, judged_tree
from bayesbench.model.target import Target

FAMILY = "peer"


def approximate(target: Target, *, draws: PositiveInt = 1000, seed: int = SEED) -> Answer:
    target.require_continuous("nutpie")
    nutpie = imported(target, "nutpie")
    compiled = target.part("nutpie", lambda: nutpie.compile_pymc_model(target.model), of_data=True)
    tree = nutpie.sample(
        compiled,
        adaptation="low_rank",
        draws=draws,
        chains=CHAINS,
        cores=1,
        seed=seed,
        progress_bar=False,
    )
    return judged_tree(target, tree)
