"""Turns PyTensor graphs into JAX functions, mending what would cost digits or derivatives."""

import warnings
from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
from pytensor.compile.mode import JAX
from pytensor.graph import FunctionGraph
from pytensor.graph.traversal import ancestors
from pytensor.link.utils import fgraph_to_python
from pytensor.scalar import GammaLn, Softplus

from bayesbench.model.jax_scope import dispatch

# Without this rewrite, JAX drops PyMC's checks and gives a negative sd a finite density.
REWRITES = JAX.including("local_check_parameter_to_ninf_switch").optimizer
# Beyond this, differences of log-gamma terms are rounding error, which a search takes for peaks.
LARGEST_GAMMA_ARGUMENT = 1e12


def has_cut(point: Any, outputs: Sequence[Any]) -> bool:
    return any(_is_cut(variable.owner, point) for variable in ancestors(outputs) if variable.owner)


def _is_cut(node: Any, point: Any) -> bool:
    scalar_op = getattr(node.op, "scalar_op", None)
    return isinstance(scalar_op, GammaLn) and point in ancestors(node.inputs)


def to_jax(
    point: Any, data: Sequence[Any], outputs: Sequence[Any], cut: bool = True
) -> Callable[..., Any]:
    """Without `cut`, log-gamma stays level past its largest argument, to show where it is cut."""
    fgraph = FunctionGraph([point, *data], list(outputs), clone=True)

    def convert(op: Any, node: Any = None, **context: Any) -> Callable[..., Any]:
        scalar_op = getattr(op, "scalar_op", None)
        if isinstance(scalar_op, Softplus):
            return _softplus
        if _is_cut(node, fgraph.inputs[0]):
            return _log_gamma if cut else _level_log_gamma
        return dispatch.jax_funcify(op, node=node, **context)

    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Skipping .* Op")
        REWRITES.rewrite(fgraph)
        return fgraph_to_python(fgraph, convert, type_conversion_fn=dispatch.jax_typify)


def _log_gamma(x: Any) -> Any:
    return jnp.where(x < LARGEST_GAMMA_ARGUMENT, jax.scipy.special.gammaln(x), jnp.nan)


def _level_log_gamma(x: Any) -> Any:
    return jax.scipy.special.gammaln(jnp.minimum(x, LARGEST_GAMMA_ARGUMENT))


def _softplus(x: Any) -> Any:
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
