"""What the rival samplers share: their starts, their density and their usual diagnostics."""

from collections.abc import Callable
from typing import Any

import numpy as np

from bayesbench.core.answer import Answer
from bayesbench.core.errors import NotApplicable
from bayesbench.core.posteriors import Posterior, WeightedPoints
from bayesbench.methods.peers._adapter import draws_of, imported
from bayesbench.model.target import Target
from bayesbench.numerics import Array

CHAINS = 4
JITTERS = 10
MOST_RHAT = 1.01
# The promise of 0.1 sd is then three Monte Carlo errors.
LEAST_ESS = 900

type LogDensity = Callable[[Any], Any]
# From a density, (chain, dim) starts and a key: (chain, draw, dim) points, and the numbers of
# gradients and of divergences, which may be given chain by chain.
type Sampler = Callable[[LogDensity, Any, Any], tuple[Any, Any, Any]]


def jittered_starts(target: Target, chains: int, seed: int) -> Array:
    """As in `pm.sample`: within 1 of the initial point, and drawn again where there is no mass."""
    rng, starts = np.random.default_rng(seed), np.empty((0, target.dim))
    for _ in range(JITTERS):
        points = target.starts[0] + rng.uniform(-1, 1, (chains, target.dim))
        starts = np.concatenate([starts, points[np.isfinite(target.log_density(points))]])
        if len(starts) >= chains:
            return starts[:chains]
    raise NotApplicable("The chains cannot start: the density is zero around the initial point.")


def nutpie_model(target: Target) -> Any:
    """Compiled once for all the settings that use it."""
    nutpie = imported(target, "nutpie")
    return target.part("nutpie", lambda: nutpie.compile_pymc_model(target.model), of_data=True)


def sampled_in_jax(target: Target, sampler: Sampler, seed: int, chains: int = CHAINS) -> Answer:
    """The whole run, with its warm-up, is one compiled program."""
    import jax
    import jax.numpy as jnp

    program, data = target.program

    def run(starts: Any, key: Any, data: Any) -> tuple[Any, Any, Any]:
        def log_density(point: Any) -> Any:
            value = program(point, data)
            return jnp.where(jnp.isfinite(value), value, -jnp.inf)

        return sampler(log_density, starts, key)

    given = jittered_starts(target, chains, seed), jax.random.key(seed), data
    points, gradients, divergences = map(np.asarray, jax.jit(run)(*given))
    target.context.spend(int(gradients.sum()))
    return judged_points(target, points, int(divergences.sum()))


def judged_points(target: Target, points: Array, divergences: int) -> Answer:
    rows = points.reshape(-1, target.dim)
    values = target.scalars(rows).reshape(*points.shape[:2], -1)
    return judged(WeightedPoints(rows), values[..., target.covered], divergences)


def judged(posterior: Posterior, values: Array, divergences: int) -> Answer:
    """By R-hat, the bulk ESS and divergences, over the (chain, draw, scalar) values that vary."""
    from arviz_stats.base import array_stats

    chains = np.moveaxis(values[..., np.ptp(values, axis=(0, 1)) > 1e-12], 2, 0)
    rhat = float(np.max(array_stats.rhat(chains))) if len(chains) else np.nan
    ess = float(np.min(array_stats.ess(chains))) if len(chains) else 0.0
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


def judged_tree(target: Target, tree: Any) -> Answer:
    """Of a DataTree. Its gradients are counted if it has the warm-up's too."""
    if "warmup_sample_stats" in tree.children:
        stages = tree["warmup_sample_stats"], tree["sample_stats"]
        target.context.spend(sum(int(stage["n_steps"].sum()) for stage in stages))
    posterior = draws_of(target, tree)
    values = posterior.sample(target).values[:, target.covered]
    divergences = int(np.sum(tree["sample_stats"].get("diverging", 0)))
    return judged(posterior, values.reshape(CHAINS, -1, values.shape[1]), divergences)
