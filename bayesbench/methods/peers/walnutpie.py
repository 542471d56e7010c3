"""walnutpie's WALNUTS, which adapts its step within each trajectory: 4 chains, one after another.

It calls our gradient through Python, which on a small model is most of its time. It reports no
divergences. Its own rules for stopping early are off, since they depend on the timing of threads.
"""

import numpy as np
from pydantic import PositiveInt

from bayesbench.core.answer import Answer
from bayesbench.methods.peers._adapter import SEED, imported
from bayesbench.methods.peers._chains import CHAINS, jittered_starts, judged_points
from bayesbench.model.target import Target
from bayesbench.numerics import Array

FAMILY = "peer"
WARM_UP = 1000


def approximate(target: Target, *, draws: PositiveInt = 1000, seed: int = SEED) -> Answer:
    import jax
    import jax.numpy as jnp

    walnutpie, (program, data) = imported(target, "walnutpie"), target.program
    starts = jittered_starts(target, CHAINS, seed)
    joined = jax.jit(lambda *given: jnp.hstack(jax.value_and_grad(program)(*given)))
    compiled = joined.lower(starts[0], data).compile()

    def density_and_gradient(point: Array) -> tuple[float, Array]:
        target.context.spend(1)
        with jax.enable_x64(True):  # in walnutpie's own thread
            both = np.asarray(compiled(point, data))
        return (both[0], both[1:]) if np.isfinite(both).all() else (-np.inf, np.zeros(target.dim))

    chains = [
        walnutpie.walnuts_pyfunc(
            density_and_gradient,
            inits=start,
            num_chains=1,
            seed=int(own_seed),
            min_warmup_iter=WARM_UP,
            max_warmup_iter=WARM_UP,
            min_sampling_iter=draws,
            max_sampling_iter=draws,
        )
        for start, own_seed in zip(
            starts, np.random.SeedSequence(seed).generate_state(CHAINS), strict=True
        )
    ]
    return judged_points(target, np.concatenate(chains), divergences=0)
