"""Deterministic Bayesian computation on PyMC models, benchmarked against MCMC.

`approximate` fits a model and says whether to trust the fit, and `approximate_many` does so for
many data sets. `sample` takes the place of `pm.sample`. `compare` scores methods against NUTS.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from bayesbench.core.errors import BayesBenchError, BayesBenchWarning, ModelError, NotApplicable

if TYPE_CHECKING:
    from bayesbench.batch.fitting import approximate_many
    from bayesbench.bench.scoring.comparison import compare
    from bayesbench.core.answer import Answer
    from bayesbench.core.gaussians import Gaussian
    from bayesbench.core.posteriors import WeightedPoints
    from bayesbench.fit.approximation import Approximation
    from bayesbench.fit.fitting import approximate
    from bayesbench.fit.sampling import sample
    from bayesbench.fit.saving import load
    from bayesbench.model.draws import Draws

# Loaded on first use, so that the command line starts without JAX and PyMC.
_HOMES = {
    "Answer": "core.answer",
    "Approximation": "fit.approximation",
    "Draws": "model.draws",
    "Gaussian": "core.gaussians",
    "WeightedPoints": "core.posteriors",
    "approximate": "fit.fitting",
    "approximate_many": "batch.fitting",
    "compare": "bench.scoring.comparison",
    "load": "fit.saving",
    "sample": "fit.sampling",
}

__all__ = [
    "Answer",
    "Approximation",
    "BayesBenchError",
    "BayesBenchWarning",
    "Draws",
    "Gaussian",
    "ModelError",
    "NotApplicable",
    "WeightedPoints",
    "approximate",
    "approximate_many",
    "compare",
    "load",
    "sample",
]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'bayesbench' has no attribute {name!r}")
    return getattr(import_module(f"bayesbench.{_HOMES[name]}"), name)
