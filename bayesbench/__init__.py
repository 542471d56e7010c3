"""Deterministic Bayesian computation on PyMC models, benchmarked against MCMC."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from bayesbench.errors import BayesBenchError, ModelError, NotApplicable

if TYPE_CHECKING:
    from bayesbench.answer import Answer
    from bayesbench.approximation import Approximation
    from bayesbench.fitting import approximate
    from bayesbench.posteriors import Draws, Gaussian, WeightedPoints
    from bayesbench.scoring.comparison import compare

# Loaded on first use, so that the command line starts without JAX and PyMC.
_HOMES = {
    "Answer": "answer",
    "Approximation": "approximation",
    "Draws": "posteriors",
    "Gaussian": "posteriors",
    "WeightedPoints": "posteriors",
    "approximate": "fitting",
    "compare": "scoring.comparison",
}

__all__ = [
    "Answer",
    "Approximation",
    "BayesBenchError",
    "Draws",
    "Gaussian",
    "ModelError",
    "NotApplicable",
    "WeightedPoints",
    "approximate",
    "compare",
]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'bayesbench' has no attribute {name!r}")
    return getattr(import_module(f"bayesbench.{_HOMES[name]}"), name)
