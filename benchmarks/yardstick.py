"""The time that nutpie needs, on one thread, for a bulk ESS of 10,000."""

import time
from typing import Any

import numpy as np
import nutpie
import pyarrow
from arviz_stats.base import array_stats

from bayesbench.reference.nuts import compile_with_numba, dispersed_starts
from bayesbench.target.compiled import target_of

ESS, TUNE, DRAWS, CHAINS, ENOUGH_SECONDS = 10_000, 400, 1000, 4, 2.0


def nutpie_seconds(model: Any) -> float:
    """One warm-up, plus the time for the draws scaled to the least ESS of any coordinate.

    Each choice favours nutpie: no compilation, no Deterministics, no conversion of the trace,
    and each chain's ESS taken alone, so that chains in different modes are not held against it.
    """
    target = target_of(model)
    starts = dispersed_starts(target, seed=0)
    compiled, columns = compile_with_numba(target, lambda seed: starts[seed % len(starts)].copy())
    warm_ups: list[float] = []
    sampling, ess = 0.0, np.zeros(target.dim)
    while len(warm_ups) < CHAINS and sum(warm_ups) + sampling < ENOUGH_SECONDS:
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
    return float(np.mean(warm_ups) + sampling * ESS / ess.min())
