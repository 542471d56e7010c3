"""The usual search as one JAX program, for a model that is fitted often enough to repay it."""

from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from bayesbench.model.jax_engine import JaxEngine
from bayesbench.model.jax_scope import jax_scope
from bayesbench.model.kernel import COMPILER_OPTIONS
from bayesbench.model.target import Target
from bayesbench.numerics import Array, newton
from bayesbench.numerics.masked_rows import MaskedRows
from bayesbench.numerics.rows import PickedRows

# Seconds: Python's share of a round of Newton's method, and the compilation of the method itself.
ROUND_SECONDS, OWN_COMPILE_SECONDS = 3e-4, 1.5
# Past these the arithmetic outweighs Python's share, and the kernels can use several cores.
WIDEST, MOST_DIMENSIONS = 2**14, 32
# A squared distance in sds, within which two climbs ended at the same point.
SAME_POINT = 1e-6


@dataclass
class _Account:
    """The searches that one compiled model has had in Python, and their rounds."""

    searches: int = 0
    rounds: int = 0
    repaid: bool = False

    def repays(self, seconds: float, to_come: int) -> bool:
        """As many fits again are expected as there have been, unless more are known of."""
        each = self.rounds / max(self.searches, 1)
        self.repaid |= each * max(self.searches, to_come) * ROUND_SECONDS >= seconds
        return self.repaid


def climb(target: Target, starts: Array) -> newton.Ascent:
    """The program's result is taken only if all climbs met at one summit.

    Anything else, such as where a climb gave up, may turn on rounding. Python then climbs again,
    so that no verdict depends on whether the program has been compiled.
    """
    engine = target.compiled.engine
    small = target.cost <= WIDEST and target.dim <= MOST_DIMENSIONS
    if not (small and isinstance(engine, JaxEngine)):
        return newton.ascend(target, starts, merge=True)
    account = target.part(("climbs", len(starts)), _Account)
    spent = target.compiled.meter.parts
    seconds = OWN_COMPILE_SECONDS + spent.get("density", 0) + spent.get("derivatives", 0)
    if account.repays(seconds, target.compiled.fits_to_come):
        found = target.run(("climb", len(starts)), lambda: _compile(engine, starts.shape), starts)
        progress = newton.Progress(*found)
        if _met(progress):
            target.context.spend(int(progress.evaluations))
            return progress.ascent
    progress = newton.ascend_rows(target, starts, PickedRows(np.arange(len(starts))), merge=True)
    account.searches += 1
    account.rounds += progress.rounds * _met(progress)
    return progress.ascent


def _met(ascent: newton.Progress) -> bool:
    tops = ascent.stationary.nonzero()[0]
    if not (len(tops) and (ascent.stationary | ascent.merged).all()):
        return False
    offsets = ascent.points[tops] - ascent.points[tops[0]]
    return bool(np.abs((offsets @ ascent.hessians[tops[0]] * offsets).sum(1)).max() < SAME_POINT)


def _compile(engine: JaxEngine, shape: tuple[int, ...]) -> Any:
    def ascend(starts: Any, data: Any) -> list[Any]:
        def derivatives(points: Any) -> tuple[Any, ...]:
            [point] = points
            value, gradient, hessian = engine.derivatives(point, data)
            value = jnp.where(jnp.isfinite(value), value, -jnp.inf)
            return value[None], gradient[None], hessian[None]

        log_density = jax.vmap(engine.log_density_of(data))
        density: Any = SimpleNamespace(log_density=log_density, derivatives=derivatives)
        rows = MaskedRows(jnp.ones(len(starts), bool))
        return list(newton.ascend_rows(density, starts, rows, merge=True))

    lowered = jax.jit(ascend).lower(jax.ShapeDtypeStruct(shape, jnp.float64), engine.data())
    compiled = lowered.compile(COMPILER_OPTIONS)

    def run(inputs: list[Array], data: Any) -> list[Array]:
        with jax_scope():
            return [np.asarray(part) for part in compiled(*inputs, data)]

    return run
