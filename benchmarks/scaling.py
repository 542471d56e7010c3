"""How time and memory grow with rows, points and groups, and what a refit compiles."""

import resource
import sys
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from typing import Any

import bayesbench as bb
from benchmarks.timing import model_of, repeated

STEPS: dict[str, tuple[str, list[tuple[dict[str, int], dict[str, Any]]]]] = {
    "10,000 to 100,000 rows": (
        "logistic_regression",
        [({"rows": rows}, {"method": "importance", "points": 1024}) for rows in (10**4, 10**5)],
    ),
    # The first step crosses the size past which point sets are not cached, and the second does not.
    **{
        f"{few:,} to {10 * few:,} Sobol points": (
            "logistic_regression",
            [({"rows": 100}, {"method": "importance", "points": n}) for n in (few, 10 * few)],
        )
        for few in (100_000, 400_000)
    },
    "2,000 to 20,000 groups": (
        "random_intercept_logistic",
        [({"groups": groups}, {}) for groups in (2000, 20000)],
    ),
}


def _measure(
    family: str, knobs: dict[str, int], options: dict[str, Any]
) -> tuple[float, float, bool]:
    """Warm seconds, the process's peak memory in MB, and the verdict."""
    model = model_of(family, **knobs)
    trusted = bb.approximate(model, **options).trusted
    seconds = repeated(lambda: bb.approximate(model, **options).summary()).wall
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return seconds, peak / (2**20 if sys.platform == "darwin" else 2**10), trusted


def _refit() -> None:
    import jax
    import numpy as np
    import pymc as pm

    with pm.Model() as model:
        pm.Normal("y", pm.Normal("mu"), 1.0, observed=pm.Data("data", np.zeros(3)))
    events: list[str] = []
    jax.monitoring.register_event_duration_secs_listener(
        lambda event, *_, **__: events.append(event)
    )
    bb.approximate(model)
    first = sum("backend_compile" in event for event in events)
    events.clear()
    pm.set_data({"data": np.full(3, 4.0)}, model)
    mean = bb.approximate(model).summary().loc["mu", "mean"]
    again = sum("backend_compile" in event for event in events)
    print(f"\nCompilations: {first} in the first fit, and {again} after pm.set_data (target 0).")
    print(f"The refit's mean is {mean:.6f}, and the exact one for the new data is 3.")


def report() -> None:
    print(
        "| step | seconds | ratio (target 12 at most) | peak MB | trusted |\n|---|---|---|---|---|"
    )
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
        for name, (family, sizes) in STEPS.items():
            small, large = (pool.submit(_measure, family, *size).result() for size in sizes)
            print(
                f"| {name} | {small[0]:.2f} to {large[0]:.2f} | {large[0] / small[0]:.1f} "
                f"| {small[1]:.0f} to {large[1]:.0f} | {small[2] and large[2]} |",
                flush=True,
            )
    _refit()
