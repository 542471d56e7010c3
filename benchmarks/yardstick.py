"""The time that nutpie needs, on one thread, for a bulk ESS of 10,000."""

import time
from typing import Any

import numpy as np
import nutpie
import pyarrow
from arviz_stats.base import array_stats
from pymc.initial_point import make_initial_point_fn

import bayesbench as bb
from bayesbench.bench.reference.nuts import compile_with_numba
from bayesbench.model.compiled import target_of
from bayesbench.model.target import Target
from bayesbench.numerics import Array

ESS, TUNE, DRAWS, CHAINS, ENOUGH_SECONDS = 10_000, 400, 1000, 4, 2.0
# Scaling up from a smaller ESS than this would mostly measure one chain's luck.
LEAST_ESS, MOST_CHAINS = 200, 16


def _posterior_draw(target: Target, fit: bb.Approximation) -> Array:
    draw = fit.to_datatree(draws=1, chains=1).posterior
    values = {variable: draw[variable.name].to_numpy()[0, 0] for variable in target.model.free_RVs}
    point = make_initial_point_fn(model=target.model, overrides=values)(0)
    names = target.compiled.graph.value_names
    return np.concatenate([np.ravel(point[names[name]]) for name in target.coordinates.slices])


def nutpie_seconds(model: Any, fit: bb.Approximation) -> tuple[float, float]:
    """One warm-up plus the draws' time scaled to the least ESS of any coordinate, and that ESS.

    Each choice favours nutpie: no compilation, no Deterministics, no conversion of the trace,
    a start at one of `fit`'s draws, where it cannot be trapped, and each chain's ESS taken
    alone, so that chains in different modes are not held against it.
    """
    target = target_of(model)
    start = _posterior_draw(target, fit)
    compiled, columns = compile_with_numba(target, lambda _: start.copy())
    warm_ups: list[float] = []
    sampling, ess = 0.0, np.zeros(target.dim)
    while len(warm_ups) < MOST_CHAINS and (
        ess.min() < LEAST_ESS
        or (len(warm_ups) < CHAINS and sum(warm_ups) + sampling < ENOUGH_SECONDS)
    ):
        started = time.process_time()
        trace = nutpie.sample(
            compiled,
            chains=1,
            cores=1,
            tune=TUNE,
            draws=DRAWS,
            seed=len(warm_ups),
            progress_bar=False,
            return_raw_trace=True,
        )
        seconds = time.process_time() - started
        [draws], [stats] = trace.get_arrow_trace()
        steps = np.array(pyarrow.array(stats.column("n_steps")))
        warm_ups.append(seconds * steps[:TUNE].sum() / steps.sum())
        sampling += seconds - warm_ups[-1]
        for name, part in columns.items():
            column = pyarrow.array(draws.column(name))
            flat = column.flatten() if hasattr(column, "flatten") else column
            values = np.asarray(flat).reshape(TUNE + DRAWS, -1)[TUNE:]
            ess[part] += array_stats.ess(values.T[:, None])
    return float(np.mean(warm_ups) + sampling * ESS / ess.min()), float(ess.min())
