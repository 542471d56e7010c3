"""walnutpie's WALNUTS, which adapts its step within each trajectory: 4 chains, one after another.

It gets the density that nutpie compiles, and reports no divergences. Its rules for stopping early
are off, since they depend on the timing of threads. The thread that watches a chain never sleeps,
so its CPU time can be twice its wall time.
"""

from typing import Any

import numpy as np
from pydantic import PositiveInt

from bayesbench.core.answer import Answer
from bayesbench.core.errors import NotApplicable
from bayesbench.methods.peers._adapter import SEED, imported
from bayesbench.methods.peers._chains import CHAINS, jittered_starts, judged_points, nutpie_model
from bayesbench.model.target import Target

FAMILY = "peer"
WARM_UP = 1000


def approximate(target: Target, *, draws: PositiveInt = 1000, seed: int = SEED) -> Answer:
    walnutpie = imported(target, "walnutpie")
    if target.compiled.graph.rewritten:
        raise NotApplicable("walnutpie cannot take a discrete variable, an angle or an Assert.")
    compiled, count = nutpie_model(target), np.zeros(1, np.uint64)
    density = target.part("walnutpie", lambda: _counting(compiled), of_data=True)
    seeds = np.random.SeedSequence(seed).generate_state(CHAINS)
    chains = [
        walnutpie.walnuts_pyfunc(
            (walnutpie.logp_cfunc_type(density.address), count.ctypes.data),
            inits=start,
            num_chains=1,
            seed=int(own_seed),
            min_warmup_iter=WARM_UP,
            max_warmup_iter=WARM_UP,
            min_sampling_iter=draws,
            max_sampling_iter=draws,
        )
        for start, own_seed in zip(jittered_starts(target, CHAINS, seed), seeds, strict=True)
    ]
    target.context.spend(int(count[0]))
    return judged_points(target, np.concatenate(chains), divergences=0)


def _counting(compiled: Any) -> Any:
    """nutpie's density and gradient as a C function, whose last argument counts the calls."""
    import numba

    inner, data = compiled.compiled_logp_func.ctypes, compiled.user_data.ctypes.data

    @numba.cfunc("intc(uint64, CPointer(double), CPointer(double), CPointer(double), voidptr)")
    def density(size: Any, point: Any, gradient: Any, height: Any, count: Any) -> int:
        numba.carray(count, 1, np.uint64)[0] += 1
        if inner(size, point, gradient, height, data):
            height[0] = -np.inf
            numba.carray(gradient, size)[:] = 0
        return 0

    return density
