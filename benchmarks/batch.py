"""Batch fits, and the warm fits of small models that they rest on. All in CPU time, on one core."""

import os
import tempfile
import time
from collections.abc import Iterator
from statistics import geometric_mean
from typing import Any
from unittest.mock import patch

import numpy as np
import psutil
import pymc as pm

import bayesbench as bb
from benchmarks.processes import alone, one_thread_pool
from benchmarks.tables import print_table
from benchmarks.timing import once, repeated
from benchmarks.yardstick import sampler_cost

FEWEST_ROWS, MOST_ROWS, DATA_SETS = 15, 500, 500
# The kind, the coefficients beside the intercept, and the rows.
SMALL_MODELS = (("regression", 1, 434), ("regression", 6, 46), ("autoregression", 5, 200))


def _data(rows: int, seed: int, slopes: int = 1) -> dict[str, Any]:
    rng = np.random.default_rng(seed)
    x = rng.normal(2, 1, (rows, slopes))
    return {"x": x, "y": 1 + x @ rng.normal(size=slopes) + rng.normal(size=rows)}


def _lagged(rows: int, lags: int) -> dict[str, Any]:
    y = np.random.default_rng(0).normal(size=rows + lags)
    for t in range(1, len(y)):
        y[t] += 0.7 * y[t - 1]
    return {"x": np.lib.stride_tricks.sliding_window_view(y[:-1], lags), "y": y[lags:]}


def _regression(data: dict[str, Any]) -> pm.Model:
    with pm.Model() as model:
        x, y = pm.Data("x", data["x"]), pm.Data("y", data["y"])
        mean = pm.Normal("a", 0, 10) + x @ pm.Normal("b", 0, 10, shape=data["x"].shape[1])
        pm.Normal("seen", mean, pm.HalfCauchy("sigma", 2.5), observed=y)
    return model


def _first_fit() -> float:
    model = _regression(_data(100, 0))
    approximate = bb.approximate  # which imports the library, outside the timing
    return once(lambda: approximate(model).summary()).cpu


def _batch(count: int) -> tuple[float, float, float, float]:
    """The seconds, the share trusted, the peak megabytes, and those of the data given."""
    rows = np.random.default_rng(0).integers(FEWEST_ROWS, MOST_ROWS + 1, count)
    sets = [_data(int(n), seed) for seed, n in enumerate(rows)]
    model, process, peaks = _regression(_data(100, 0)), psutil.Process(), []
    approximate_many, started = bb.approximate_many, time.process_time()
    fits = approximate_many(
        model, sets, cores=1, progress=lambda _: peaks.append(process.memory_info().rss)
    )
    trusted = fits.summary().groupby("dataset")["trusted"].all().mean()
    given = sum(array.nbytes for data in sets for array in data.values())
    return time.process_time() - started, trusted, max(peaks) / 2**20, given / 2**20


def _from_cold(function: Any, *arguments: Any) -> Any:
    """In a new process, with an empty cache of compiled code."""
    with tempfile.TemporaryDirectory() as cache, patch.dict(os.environ, BAYESBENCH_CACHE=cache):
        return alone(function, *arguments)


def _small_model(kind: str, slopes: int, rows: int) -> tuple[float, float]:
    """The seconds of a warm fit, and of nutpie."""
    model = _regression(_data(rows, 0, slopes) if kind == "regression" else _lagged(rows, slopes))
    fit = bb.approximate(model)
    return repeated(lambda: bb.approximate(model).summary()).cpu, sampler_cost(model, fit).seconds


def _batch_rows(sizes: tuple[int, ...], found: list[float]) -> Iterator[list[str]]:
    first = _from_cold(_first_fit)
    yield ["one first fit", f"{first:.1f}", "1", "", "", ""]
    for count in sizes:
        seconds, trusted, peak, given = _from_cold(_batch, count)
        found.append(seconds)
        figures = f"{seconds:.1f}", f"{seconds / first:.1f}", f"{trusted:.1%}"
        yield [f"{count:,}", *figures, f"{peak:.0f}", f"{given:.1f}"]


def report(count: int = DATA_SETS) -> None:
    print(f"Regressions of {FEWEST_ROWS} to {MOST_ROWS} rows, with compilation")
    print(f"(target: {DATA_SETS} in the time of at most 15 first fits)\n")
    seconds: list[float] = []
    heading = ["data sets", "s", "first fits", "trusted", "peak MB", "MB of data"]
    print_table(heading, _batch_rows((count, 10 * count), seconds))
    print(f"Ten times the data sets: {seconds[1] / seconds[0]:.1f} times the time (target 11)\n")

    with one_thread_pool(1) as pool:
        times = list(pool.map(_small_model, *zip(*SMALL_MODELS, strict=True)))
    heading = ["model", "parameters", "rows", "ms", "nutpie, s"]
    rows = [
        [kind, slopes + 2, length, f"{1e3 * ours:.1f}", f"{theirs:.2f}"]
        for (kind, slopes, length), (ours, theirs) in zip(SMALL_MODELS, times, strict=True)
    ]
    print_table(heading, rows)
    ratio = geometric_mean(theirs / ours for ours, theirs in times)
    print(f"Geometric mean against nutpie: {ratio:.0f}")
