"""The time that PyMC's sampler needs, on one thread, for a bulk ESS of 10,000."""

import time
from collections.abc import Callable
from typing import Any

import numpy as np
import nutpie
import pyarrow
import pymc as pm
from arviz_stats.base import array_stats
from pymc.initial_point import make_initial_point_fn

import bayesbench as bb
from bayesbench.bench.records import UNMIXED_ESS
from bayesbench.bench.reference.nuts import compile_with_numba
from bayesbench.model.compiled import target_of
from bayesbench.numerics import Array

# From a seed: the seconds of the warm-up, those of the draws, and the draws.
type Chain = Callable[[int], tuple[float, float, Array]]

ESS, TUNE, DRAWS, CHAINS, ENOUGH_SECONDS = 10_000, 400, 1000, 4, 2.0
# `pm.sample`'s own warm-up. It compiles at each call, so a few long chains are cheapest.
COMPOUND_TUNE, COMPOUND_DRAWS = 1000, 5000
MOST_CHAINS = 16


def sampler_seconds(model: Any, fit: bb.Approximation | None) -> tuple[float, float]:
    """One warm-up plus the draws' time scaled to the least ESS of any coordinate, and that ESS.

    The sampler is nutpie, or `pm.sample`'s compound one if a variable is discrete. Each choice
    favours it: no compilation, no Deterministics, a start at a draw of `fit` if that is trusted,
    where it cannot be trapped, and each chain's ESS taken alone, so that chains in different
    modes are not held against it.
    """
    start = {}
    if fit is not None and fit.trusted:
        draw = fit.to_datatree(draws=1, chains=1).posterior
        start = {variable.name: draw[variable.name].to_numpy()[0, 0] for variable in model.free_RVs}
    chain = (_compound if model.discrete_value_vars else _nutpie)(model, start)
    warm_ups: list[float] = []
    sampling, ess = 0.0, np.zeros(1)
    # Scaling up from a smaller ESS would mostly measure one chain's luck.
    while len(warm_ups) < MOST_CHAINS and (
        ess.min() < UNMIXED_ESS
        or (len(warm_ups) < CHAINS and sum(warm_ups) + sampling < ENOUGH_SECONDS)
    ):
        warm_up, seconds, draws = chain(len(warm_ups))
        warm_ups.append(warm_up)
        sampling += seconds
        ess = ess + array_stats.ess(draws.T[:, None])
    return float(np.mean(warm_ups) + sampling * ESS / ess.min()), float(ess.min())


def _nutpie(model: Any, start: dict[str, Array]) -> Chain:
    target = target_of(model)
    point = make_initial_point_fn(model=model, overrides=start)(0)
    names = target.compiled.graph.value_names
    first = np.concatenate([np.ravel(point[names[name]]) for name in target.coordinates.slices])
    compiled, columns = compile_with_numba(target, lambda _: first.copy())

    def chain(seed: int) -> tuple[float, float, Array]:
        started = time.process_time()
        trace = nutpie.sample(
            compiled,
            chains=1,
            cores=1,
            tune=TUNE,
            draws=DRAWS,
            seed=seed,
            progress_bar=False,
            return_raw_trace=True,
        )
        seconds = time.process_time() - started
        [draws], [stats] = trace.get_arrow_trace()
        steps = np.array(pyarrow.array(stats.column("n_steps")))
        warm_up = seconds * steps[:TUNE].sum() / steps.sum()
        parts = []
        for name in columns:
            column = pyarrow.array(draws.column(name))
            flat = column.flatten() if hasattr(column, "flatten") else column
            parts.append(np.asarray(flat).reshape(TUNE + DRAWS, -1)[TUNE:])
        return warm_up, seconds - warm_up, np.hstack(parts)

    return chain


def _compound(model: Any, start: dict[str, Array]) -> Chain:
    names = [variable.name for variable in model.free_RVs]

    def chain(seed: int) -> tuple[float, float, Array]:
        clock: list[float] = []
        trace = pm.sample(
            draws=COMPOUND_DRAWS,
            tune=COMPOUND_TUNE,
            chains=1,
            model=model,
            initvals=start or None,
            var_names=names,
            random_seed=seed,
            progressbar=False,
            compute_convergence_checks=False,
            callback=lambda **_: clock.append(time.process_time()),
        )
        draws = np.column_stack(
            [trace.posterior[n].to_numpy().reshape(COMPOUND_DRAWS, -1) for n in names]
        )
        warmed = clock[COMPOUND_TUNE - 1]
        return warmed - clock[0], clock[-1] - warmed, draws

    return chain
