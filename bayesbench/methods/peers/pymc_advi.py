"""`pm.fit`: mean-field ADVI for 10,000 steps. The Gaussian that it fits is scored as it is."""

import numpy as np
from pydantic import PositiveInt

from bayesbench.core.answer import Answer
from bayesbench.core.posteriors import RenewedPoints
from bayesbench.methods.peers._adapter import SEED, timed_fairly
from bayesbench.model.target import Target
from bayesbench.numerics import sobol
from bayesbench.numerics.weighted import from_logs

FAMILY = "peer"
POINTS = 4096


def approximate(target: Target, *, steps: PositiveInt = 10_000, seed: int = SEED) -> Answer:
    import pymc as pm

    target.require_continuous("ADVI")
    model = target.compiled.graph.model  # whose coordinates are the target's
    with timed_fairly(target):
        fitted = pm.fit(steps, method="advi", model=model, random_seed=seed, progressbar=False)
        mean, sd = fitted.mean.eval(), fitted.std.eval()

    def as_point(flat: np.ndarray) -> np.ndarray:
        parts = {name: flat[part] for name, part, *_ in fitted.ordering.values()}
        return target.compiled.graph.join(parts)

    centre, scale = as_point(mean), as_point(sd)

    def propose(count: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
        return centre + scale * sobol.normal(count, target.dim, seed), np.zeros(count)

    points = centre + scale * sobol.balanced_normal(POINTS, target.dim, seed)
    posterior = RenewedPoints(
        points, np.zeros(POINTS), lambda *asked: from_logs(*propose(*asked)), proposed=True
    )
    return Answer(posterior, diagnostics={"last_loss": float(fitted.hist[-1])})
