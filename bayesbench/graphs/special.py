"""Special functions for JAX, where its own or PyTensor's lose digits, derivatives or time."""

import math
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
# Stirling's series in odd powers of 1 / x. From SHIFT on, it leaves an error below 1e-16.
STIRLING, SHIFT = (1 / 12, -1 / 360, 1 / 1260, -1 / 1680, 1 / 1188, -691 / 360360, 1 / 156), 10
# sin(pi x) in odd powers of x, to 1e-16 on [0, 1/2].
SINE = tuple((-1) ** k * math.pi ** (2 * k + 1) / math.factorial(2 * k + 1) for k in range(11))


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
    # In this form XLA sees that -x has the same logarithm, so a binomial needs only one.
    return jnp.maximum(x, 0) + _log1p_of_fraction(jnp.exp(jnp.minimum(x, -x)))


_stable_softplus.defjvps(lambda tangent, _, x: tangent * jax.nn.sigmoid(x))


def _log1p_of_fraction(x: Any) -> Any:
    """log(1 + x) on [0, 1], as 2 atanh(x / (2 + x)) to 1e-16.

    XLA calls the C library once for each double's logarithm, and vectorises a polynomial.
    """
    return _odd_series([2 / power for power in range(1, 32, 2)], x / (2 + x))


def _odd_series(coefficients: Any, x: Any) -> Any:
    square, series = x * x, 0.0
    for coefficient in reversed(coefficients):
        series = series * square + coefficient
    return x * series


def _log_gamma(x: Any) -> Any:
    """By reflection to positive x, a recurrence up to SHIFT, and Stirling's series."""
    negative = x < 0
    z = jnp.where(negative, 1 - x, x)
    near = z < SHIFT
    low, far = jnp.where(near, z, 1), jnp.where(near, z + SHIFT, z)
    rising = jnp.where(near, math.prod(low + k for k in range(SHIFT)), 1)
    sine = jnp.where(negative, _odd_series(SINE, jnp.abs(x - jnp.round(x))) / math.pi, 1)
    stirling = (far - 0.5) * (jnp.log(far) - 1) + _odd_series(STIRLING, 1 / far)
    stirling += (math.log(2 * math.pi) - 1) / 2
    divisor = jnp.where(negative, sine / rising, rising)
    return jnp.where(negative, -stirling, stirling) - jnp.log(divisor)


@jax.custom_jvp
def _digamma(x: Any) -> Any:
    return jax.jvp(_log_gamma, (x,), (jnp.ones_like(x),))[1]


# JAX's own pair calls the C library for sines and tangents. Its higher derivatives stay, since
# those of our series would be slow to compile.
log_gamma = jax.custom_jvp(_log_gamma)
log_gamma.defjvps(lambda tangent, _, x: tangent * _digamma(x))
_digamma.defjvps(lambda tangent, _, x: tangent * jax.lax.polygamma(1.0, x))


def power(base: Any, exponent: Any) -> Any:
    """Through a logarithm, which its slope needs too. XLA would call the C library twice."""
    return _power(*jnp.broadcast_arrays(jnp.asarray(base, float), jnp.asarray(exponent, float)))


@jax.custom_jvp
def _power(base: Any, exponent: Any) -> Any:
    log, parity = jnp.log(jnp.abs(base)), exponent / 2 - jnp.floor(exponent / 2)
    size = jnp.where((exponent == 0) | (log == 0), 1, jnp.exp(exponent * log))
    return jnp.where((base >= 0) | (parity == 0), size, jnp.where(parity == 0.5, -size, jnp.nan))


_power.defjvps(
    lambda tangent, value, base, exponent: tangent * (value * exponent / base),
    lambda tangent, value, base, _: tangent * (value * jnp.log(jnp.abs(base))),
)
