"""What is known of PyTensor's discrete distributions, by their names and in their parameters."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import scipy
from pymc.distributions.custom import CustomDistRV
from pytensor.tensor.random.op import RandomVariable
from pytensor.xtensor.vectorization import XRV

from bayesbench.numerics import Array

# The least and the greatest value, or None where there is none.
BOUNDS: dict[str, Callable[..., tuple[Any, Any]]] = {
    "bernoulli": lambda p: (0, 1),
    "beta_binomial": lambda n, a, b: (0, n),
    "binomial": lambda n, p: (0, n),
    "categorical": lambda p: (0, p.shape[-1] - 1),
    "discrete_uniform": lambda lower, upper: (lower, upper),
    "geometric": lambda p: (1, None),
    "hypergeometric": lambda good, bad, drawn: (0, drawn),
    "multinomial": lambda n, p: (0, n[..., None]),
    "negative_binomial": lambda n, p: (0, None),
    "poisson": lambda rate: (0, None),
}

# The mean and the variance.
MOMENTS: dict[str, Callable[..., tuple[Any, Any]]] = {
    "bernoulli": lambda p: (p, p * (1 - p)),
    "beta_binomial": lambda n, a, b: (
        n * a / (a + b),
        n * a * b * (a + b + n) / ((a + b) ** 2 * (a + b + 1)),
    ),
    "binomial": lambda n, p: (n * p, n * p * (1 - p)),
    "geometric": lambda p: (1 / p, (1 - p) / p**2),
    "negative_binomial": lambda n, p: (n * (1 - p) / p, n * (1 - p) / p**2),
    "poisson": lambda rate: (rate, rate),
}
# SciPy's names for those, where they differ. The parameters are the same.
IN_SCIPY = {
    "beta_binomial": "betabinom",
    "binomial": "binom",
    "geometric": "geom",
    "negative_binomial": "nbinom",
}
# Beyond this a double does not hold every whole number.
LARGEST_MEAN = 2.0**53


def is_discrete(variable: Any) -> bool:
    return not variable.dtype.startswith("float")


def _family(op: Any) -> str:
    """Empty for a distribution of the user's own, whatever they have named it."""
    return op.name if isinstance(op, RandomVariable) and not isinstance(op, CustomDistRV) else ""


def bounds(variable: Any) -> tuple[Any, Any]:
    """Numbers or graphs, or None for a side that is unbounded or not known."""
    op = variable.owner.op
    if isinstance(op, XRV):  # its parameters need not be in the order of its own dimensions
        name = _family(op.core_op)
        return (0, 1) if name == "bernoulli" else (0 if name in MOMENTS else None, None)
    return BOUNDS[name](*parameters(variable)) if (name := _family(op)) in BOUNDS else (None, None)


def has_moments(variable: Any) -> bool:
    return _family(variable.owner.op) in MOMENTS


def parameters(variable: Any) -> list[Any]:
    return list(variable.owner.op.dist_params(variable.owner))


def draw(variable: Any, given: Sequence[Array], rng: np.random.Generator) -> tuple[Array, Array]:
    """One value for each entry of the parameters, and where those are valid."""
    name = variable.owner.op.name
    distribution = getattr(scipy.stats, IN_SCIPY.get(name, name))
    with np.errstate(all="ignore"):
        valid = np.isfinite(distribution.support(*given)[0])
        valid = valid & (MOMENTS[name](*given)[0] < LARGEST_MEAN)
    given = [parameter[valid] for parameter in given]
    if name in ("binomial", "beta_binomial"):
        given[0] = given[0].astype(int)
    values = np.zeros(valid.shape, int)
    values[valid] = distribution.rvs(*given, size=valid.sum(), random_state=rng)
    return values, valid
