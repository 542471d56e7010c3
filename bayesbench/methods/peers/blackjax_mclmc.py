"""BlackJAX's microcanonical Langevin sampler: 4 chains, with a draw every ten steps.

It has no Metropolis step, so its tuning holds its bias down but more draws do not remove it.
"""

from typing import Any

from pydantic import PositiveInt

from bayesbench.core.answer import Answer
from bayesbench.core.errors import NotApplicable
from bayesbench.methods.peers._adapter import SEED, imported
from bayesbench.methods.peers._chains import CHAINS, LogDensity, sampled_in_jax
from bayesbench.model.target import Target

FAMILY = "peer"
STEPS_PER_DRAW = 10
# Those of McLachlan's integrator, which is the default.
GRADIENTS_PER_STEP = 2
# BlackJAX tunes for a third of the steps that it is told of, which is too few in a short run.
FEWEST_TUNED_STEPS = 10_000


def approximate(target: Target, *, draws: PositiveInt = 1000, seed: int = SEED) -> Answer:
    import jax

    if target.dim < 2:
        raise NotApplicable("Microcanonical dynamics need two dimensions or more.")
    blackjax = imported(target, "blackjax")
    kernel, steps = blackjax.mclmc.build_kernel(), draws * STEPS_PER_DRAW

    def sampler(log_density: LogDensity, starts: Any, key: Any) -> Any:
        def chain(start: Any, keys: Any) -> Any:
            state = blackjax.mclmc.init(start, log_density, keys[0])
            state, tuned, tuning_steps = blackjax.mclmc_find_L_and_step_size(
                kernel, max(steps, FEWEST_TUNED_STEPS), state, keys[1], log_density
            )

            def step(state: Any, key: Any) -> Any:
                state, info = kernel(key, state, log_density, **tuned._asdict())
                return state, ~info.nonans

            def draw(state: Any, key: Any) -> Any:
                state, diverging = jax.lax.scan(step, state, jax.random.split(key, STEPS_PER_DRAW))
                return state, (state.position, diverging.sum())

            _, (points, diverging) = jax.lax.scan(draw, state, jax.random.split(keys[2], draws))
            return points, 1 + GRADIENTS_PER_STEP * (tuning_steps + steps), diverging.sum()

        return jax.lax.map(lambda pair: chain(*pair), (starts, jax.random.split(key, (CHAINS, 3))))

    return sampled_in_jax(target, sampler, seed)
