"""Special functions for JAX, where its own or PyTensor's lose digits or derivatives."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.custom_derivatives import SymbolicZero
from jax.scipy import special

type Function = Callable[..., Any]

# Fourth-order central differences. The step is a share of the range over which a shape matters,
# and leaves errors near 1e-11 in a first derivative and 1e-9 in a second.
OFFSETS, WEIGHTS, STEP = np.array([-2, -1, 1, 2]), np.array([1, -8, 8, -1]) / 12, 2e-3


def _incomplete(function: Function, density: Function) -> Function:
    """`function(*shapes, x)`, with derivatives of any order. `density` is its slope in x.

    JAX has one derivative of the incomplete gamma function in its shape, and none of the beta.
    """
    smooth = jax.custom_jvp(function)

    def slopes(primals: Any, tangents: Any) -> tuple[Any, Any]:
        parts = []
        for index, tangent in enumerate(tangents):
            if isinstance(tangent, SymbolicZero):
                continue
            if index == len(primals) - 1:
                parts.append(density(*primals) * tangent)
                continue
            shape = jax.lax.stop_gradient(primals[index])
            step = STEP * jnp.minimum(shape, jnp.sqrt(shape))
            moved = [jnp.broadcast_to(p, (len(OFFSETS), *p.shape)) for p in primals]
            moved[index] += jnp.tensordot(OFFSETS, step, 0)
            parts.append(jnp.tensordot(WEIGHTS, smooth(*moved), 1) / step * tangent)
        return smooth(*primals), sum(parts)

    smooth.defjvp(slopes, symbolic_zeros=True)
    return lambda *given: smooth(*jnp.broadcast_arrays(*(jnp.asarray(x, float) for x in given)))


def _gamma_density(a: Any, x: Any) -> Any:
    inside = (x > 0) & (x < jnp.inf)
    x = jnp.where(inside, x, 1.0)
    return jnp.where(inside, jnp.exp((a - 1) * jnp.log(x) - x - special.gammaln(a)), 0.0)


def _beta_density(a: Any, b: Any, x: Any) -> Any:
    inside = (x > 0) & (x < 1)
    x = jnp.where(inside, x, 0.5)
    constant = special.gammaln(a + b) - special.gammaln(a) - special.gammaln(b)
    return jnp.where(inside, jnp.exp((a - 1) * jnp.log(x) + (b - 1) * jnp.log1p(-x) + constant), 0)


lower_gamma = _incomplete(special.gammainc, _gamma_density)
upper_gamma = _incomplete(special.gammaincc, lambda a, x: -_gamma_density(a, x))
lower_beta = _incomplete(special.betainc, _beta_density)


def softplus(x: Any) -> Any:
    """PyTensor's own has NaN derivatives beyond 709."""
    return _stable_softplus(jnp.asarray(x, dtype=float))


@jax.custom_jvp
def _stable_softplus(x: Any) -> Any:
    return jnp.maximum(x, 0) + _log1p_of_fraction(jnp.exp(-jnp.abs(x)))


@_stable_softplus.defjvp
def _softplus_slope(primals: Any, tangents: Any) -> tuple[Any, Any]:
    [x], [tangent] = primals, tangents
    return _stable_softplus(x), tangent * jax.nn.sigmoid(x)


def _log1p_of_fraction(x: Any) -> Any:
    """log(1 + x) on [0, 1], as 2 atanh(x / (2 + x)) to 1e-16.

    XLA calls the C library once for each double's logarithm, and vectorises a polynomial.
    """
    ratio = x / (2 + x)
    square, series = ratio * ratio, 0.0
    for power in range(31, 0, -2):
        series = series * square + 2 / power
    return ratio * series
