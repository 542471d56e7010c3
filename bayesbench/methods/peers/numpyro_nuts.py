"""NumPyro's NUTS, with Stan's warm-up of 1000 steps: 4 chains, one after another."""

from typing import Any

from pydantic import PositiveInt

from bayesbench.core.answer import Answer
from bayesbench.methods.peers._adapter import SEED, imported
from bayesbench.methods.peers._chains import CHAINS, LogDensity, sampled_in_jax
from bayesbench.model.target import Target

FAMILY = "peer"
WARM_UP = 1000


def approximate(target: Target, *, draws: PositiveInt = 1000, seed: int = SEED) -> Answer:
    import jax

    numpyro = imported(target, "numpyro")

    def sampler(log_density: LogDensity, starts: Any, key: Any) -> Any:
        kernel = numpyro.infer.NUTS(potential_fn=lambda point: -log_density(point))

        def step(state: Any, _: None) -> Any:
            state = kernel.sample(state, (), {})
            return state, (state.z, state.num_steps, state.diverging)

        def chain(start: Any, key: Any) -> Any:
            state = kernel.init(key, WARM_UP, start, (), {})
            _, (points, steps, diverging) = jax.lax.scan(step, state, length=WARM_UP + draws)
            return points[WARM_UP:], 1 + steps.sum(), diverging[WARM_UP:].sum()

        return jax.lax.map(lambda pair: chain(*pair), (starts, jax.random.split(key, CHAINS)))

    return sampled_in_jax(target, sampler, seed)
