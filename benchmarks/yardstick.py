"""The CPU time that NUTS needs for one warm-up and a bulk ESS of 2,500, on one thread."""

import dataclasses
import time
import warnings
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from math import inf
from typing import Any, NamedTuple

import numpy as np
import nutpie
import pyarrow
import pymc as pm
import pytensor
from arviz_stats.base import array_stats

import bayesbench as bb
from bayesbench.numerics import Array

ESS, TUNE, DRAWS = 2500, 400, 1000
# `pm.sample`'s own warm-up. It compiles at each call, so a few long chains are cheapest.
COMPOUND_TUNE, COMPOUND_DRAWS = 1000, 5000
# Scaling up from less than this ESS would mostly measure one chain's luck.
LEAST_ESS = 400
# Chains are added for this long if they are cheap, and for the longer time to reach that ESS.
CHEAP_SECONDS, LONG_SECONDS, MOST_CHAINS = 1.0, 20.0, 8
# An adaptation that is this many times as dear as the other gets no further chain.
HOPELESS = 2.0


class Chain(NamedTuple):
    """The CPU seconds of the warm-up and of the draws, and each coordinate's bulk ESS."""

    warm_up: float
    sampling: float
    ess: Array


class Cost(NamedTuple):
    """`ess` is what `seconds` was scaled up from."""

    seconds: float
    ess: float
    sampler: str


# From a seed and a limit on the CPU seconds. It gives None for a chain that passes the limit.
type Sampler = Callable[[int, float], Chain | None]


def sampler_cost(model: Any, fit: bb.Approximation | None) -> Cost:
    """Of the better of nutpie's two adaptations, or of `pm.sample` if a variable is discrete.

    Each choice favours the sampler: no compilation, no Deterministics, a start at a draw of `fit`
    if that is trusted, where it cannot be trapped, and each chain's ESS taken alone, so that
    chains in different modes are not held against it.
    """
    start = {}
    if fit is not None and fit.trusted:
        draw = fit.to_datatree(draws=1, chains=1).posterior
        start = {variable.name: draw[variable.name].to_numpy()[0, 0] for variable in model.free_RVs}
    if model.discrete_value_vars:
        return cheapest({"pm.sample": partial(_compound, model, start)})
    compiled = _compiled(model, start)
    return cheapest({name: partial(_nutpie, compiled, name) for name in ("diag", "low_rank")})


def cheapest(samplers: dict[str, Sampler]) -> Cost:
    """Runs their chains in turn, and each one's only while it could win.

    A chain that outlasts a rival's whole cost is stopped, as a low-rank warm-up may well do.
    """
    chains: dict[str, list[Chain]] = {name: [] for name in samplers}
    costs: dict[str, Cost] = {}
    running = dict(samplers)
    for seed in range(MOST_CHAINS):
        for name, sampler in list(running.items()):
            rival = min((c.seconds for c in costs.values() if c.sampler != name), default=inf)
            hopeless = name in costs and costs[name].seconds > HOPELESS * rival
            if hopeless or (chain := sampler(seed, rival)) is None:
                del running[name]
                continue
            chains[name].append(chain)
            warm_up, sampling, each_ess = map(sum, zip(*chains[name], strict=True))
            ess = float(np.min(each_ess))
            costs[name] = Cost(warm_up / len(chains[name]) + sampling * ESS / ess, ess, name)
            if warm_up + sampling > (LONG_SECONDS if ess < LEAST_ESS else CHEAP_SECONDS):
                del running[name]
    return min(costs.values())


def _bulk_ess(draws: Array) -> Array:
    return array_stats.ess(draws.T[:, None])


def _compiled(model: Any, start: dict[str, Array]) -> Any:
    # nutpie names its own mode for the density. Its initial point is not worth Numba's time.
    with (
        warnings.catch_warnings(action="ignore"),
        pytensor.config.change_flags(mode="FAST_COMPILE"),
    ):
        compiled = nutpie.compile_pymc_model(
            model, var_names=[], initial_points=start, jitter_rvs=set() if start else None
        )
    return dataclasses.replace(compiled, dims={}, _coords={})  # it panics on coords of tuples


def _nutpie(compiled: Any, adaptation: Any, seed: int, limit: float) -> Chain | None:
    started, readings = time.process_time(), [(0, 0.0)]

    def read_clock(chains: Any) -> None:
        readings.append((chains[0].finished_draws, time.process_time() - started))

    running = nutpie.sample(
        compiled,
        chains=1,
        cores=1,
        tune=TUNE,
        draws=DRAWS,
        seed=seed,
        adaptation=adaptation,
        progress_bar=False,
        progress_callback=read_clock,
        progress_rate=20,
        return_raw_trace=True,
        blocking=False,
    )
    trace = None
    while trace is None:
        if time.process_time() - started > limit:
            running.cancel()
            return None
        with suppress(TimeoutError):
            trace = running.wait(timeout=0.5)
    seconds = time.process_time() - started
    [draws], [stats] = trace.get_arrow_trace()
    # A step costs more while a low-rank matrix is fitted, so steps only fill in between readings.
    steps = np.r_[0, np.cumsum(pyarrow.array(stats.column("n_steps")))]
    done, clock = zip(*readings, (TUNE + DRAWS, seconds), strict=True)
    warm_up = float(np.interp(steps[TUNE], steps[list(done)], clock))
    columns = (pyarrow.array(draws.column(name)) for name in draws.column_names)
    flat = (column.flatten() if hasattr(column, "flatten") else column for column in columns)
    kept = np.hstack([np.asarray(part).reshape(TUNE + DRAWS, -1)[TUNE:] for part in flat])
    return Chain(warm_up, seconds - warm_up, _bulk_ess(kept))


def _compound(model: Any, start: dict[str, Array], seed: int, _: float) -> Chain:
    names = [variable.name for variable in model.free_RVs]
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
    draws = np.hstack([trace.posterior[n].to_numpy().reshape(COMPOUND_DRAWS, -1) for n in names])
    warmed = clock[COMPOUND_TUNE - 1]
    return Chain(warmed - clock[0], clock[-1] - warmed, _bulk_ess(draws))
