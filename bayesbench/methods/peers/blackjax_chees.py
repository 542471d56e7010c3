"""BlackJAX's ChEES-HMC: 16 chains in lockstep, which learn one length of trajectory together."""

from typing import Any

from pydantic import PositiveInt

from bayesbench.core.answer import Answer
from bayesbench.core.limits import require_dense
from bayesbench.methods.peers._adapter import SEED, imported
from bayesbench.methods.peers._chains import LogDensity, sampled_in_jax
from bayesbench.model.target import Target

FAMILY = "peer"
CHAINS, WARM_UP, FIRST_STEP = 16, 500, 0.1
# Its warm-up holds a covariance of all the coordinates.
MOST_DIMENSIONS = 5000


def approximate(target: Target, *, draws: PositiveInt = 1000, seed: int = SEED) -> Answer:
    import jax

    require_dense(target.dim, MOST_DIMENSIONS)
    blackjax, optax = imported(target, "blackjax"), imported(target, "optax")

    def sampler(log_density: LogDensity, starts: Any, key: Any) -> Any:
        warm_key, draw_key = jax.random.split(key)
        adaptation = blackjax.chees_adaptation(
            log_density, CHAINS, mass_matrix_estimation="diagonal"
        )
        adam = optax.adam(0.25, b1=0, b2=0.95)
        (states, tuned), warm_up = adaptation.run(
            warm_key, starts, FIRST_STEP, adam, WARM_UP, max_sampling_steps=draws
        )
        kernel = jax.vmap(blackjax.dynamic_hmc(log_density, **tuned).step)

        def step(states: Any, keys: Any) -> Any:
            states, info = kernel(keys, states)
            return states, (states.position, info.num_integration_steps, info.is_divergent)

        keys = jax.random.split(draw_key, (draws, CHAINS))
        _, (points, steps, diverging) = jax.lax.scan(step, states, keys)
        gradients = CHAINS + warm_up.info.num_integration_steps.sum() + steps.sum()
        return points.swapaxes(0, 1), gradients, diverging

    return sampled_in_jax(target, sampler, seed, CHAINS)
