"""Turns PyTensor graphs into JAX functions, mending what would cost digits or derivatives."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial, reduce
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import pymc  # noqa: F401  (it must register the rewrite below before we ask for it)
from pytensor import scalar
from pytensor.compile.builders import OpFromGraph
from pytensor.compile.mode import JAX
from pytensor.graph import FunctionGraph
from pytensor.graph.basic import Constant
from pytensor.graph.traversal import ancestors
from pytensor.link.utils import fgraph_to_python
from pytensor.raise_op import CheckAndRaise
from pytensor.scan.op import Scan
from pytensor.tensor.elemwise import Elemwise
from pytensor.tensor.subtensor import (
    AdvancedIncSubtensor,
    AdvancedSubtensor,
    Subtensor,
    indices_from_subtensor,
)

from bayesbench.core.jax_scope import dispatch
from bayesbench.graphs import special
from bayesbench.graphs.function import PYTENSOR
from bayesbench.graphs.rewriting import following
from bayesbench.graphs.savings import SAVINGS
from bayesbench.graphs.traced import Traced

type Function = Callable[..., Any]

# Without this rewrite, JAX drops PyMC's checks and gives a negative sd a finite density.
REWRITES = JAX.including("local_check_parameter_to_ninf_switch").optimizer
# Beyond this, differences of log-gamma terms are rounding error, which a search takes for peaks.
LARGEST_GAMMA_ARGUMENT = 1e12
# From so many entries on, our quicker special functions repay their longer compilation.
MANY = 64
SPECIAL: dict[type, Function] = {
    scalar.Softplus: special.softplus,
    scalar.GammaInc: special.lower_gamma,
    scalar.GammaIncC: special.upper_gamma,
    scalar.BetaInc: special.lower_beta,
}
# Their slopes stay finite, and still matter, when an argument is infinite.
PIECEWISE_LINEAR = (
    *(scalar.Add, scalar.Sub, scalar.Neg, scalar.Switch, scalar.Second, scalar.Identity),
    *(scalar.Cast, scalar.Maximum, scalar.Minimum, scalar.Clip),
)


def to_jax(
    sources: Sequence[Any],
    data: Sequence[Any],
    outputs: Sequence[Any],
    singular: bool,
    cut: bool = True,
) -> Function:
    """`singular` says that infinities arise on the way, which derivatives must then go round.

    Without `cut`, log-gamma stays level past its largest argument, to show where it is cut.
    """
    return converted(sources, data, simplified([*sources, *data], outputs), singular, cut)


def simplified(inputs: Sequence[Any], outputs: Sequence[Any]) -> list[Any]:
    """The first half of `to_jax`: PyTensor's rewrites and ours."""
    with PYTENSOR:
        fgraph = FunctionGraph(list(inputs), list(outputs), copy_inputs=False)
        REWRITES.rewrite(fgraph)
        SAVINGS.rewrite(fgraph)
        return list(fgraph.outputs)


def converted(
    sources: Sequence[Any], data: Sequence[Any], outputs: Sequence[Any], singular: bool, cut: bool
) -> Function:
    with PYTENSOR:
        fgraph = FunctionGraph([*sources, *data], list(outputs), clone=False)
        return _Conversion(fgraph, sources, singular, cut).function()


def has_cut(point: Any, outputs: Sequence[Any]) -> bool:
    return any(_takes_log_gamma(v.owner.op) for v in following([point], outputs) if v.owner)


def _takes_log_gamma(op: Any) -> bool:
    if isinstance(op, Traced):
        return op.has_cut
    if isinstance(op, Scan | OpFromGraph):
        return any(_takes_log_gamma(v.owner.op) for v in ancestors(op.fgraph.outputs) if v.owner)
    return isinstance(getattr(op, "scalar_op", None), scalar.GammaLn)


def can_be_singular(node: Any) -> bool:
    return (
        isinstance(node.op, Elemwise)
        and node.outputs[0].dtype.startswith("float")
        and not isinstance(node.op.scalar_op, PIECEWISE_LINEAR)
    )


@dataclass
class _Conversion:
    """One graph, whose `sources` are the inputs that change with the point."""

    fgraph: Any
    sources: Sequence[Any]
    singular: bool
    cut: bool

    def function(self, **_: Any) -> Function:
        self.moving = following(self.sources, self.fgraph.outputs)
        return fgraph_to_python(self.fgraph, self._convert, type_conversion_fn=dispatch.jax_typify)

    def __getattr__(self, name: str) -> Any:
        return getattr(self.fgraph, name)

    def _convert(self, op: Any, node: Any = None, **context: Any) -> Function:
        if isinstance(op, Traced):
            return op.make(self.cut)
        moves = node.outputs[0] in self.moving
        if isinstance(op, Scan | OpFromGraph):
            inner = replace(self, fgraph=op.fgraph, sources=op.fgraph.inputs if moves else [])
            return dispatch.jax_funcify.dispatch(type(op))(_Holder(op, inner), node=node, **context)
        if moves and getattr(node.outputs[0], "dtype", "").startswith("float"):
            indices_move = not self.moving.isdisjoint(node.inputs[1:])
            if isinstance(op, CheckAndRaise) and indices_move:
                return _checked
            if isinstance(op, Subtensor | AdvancedSubtensor) and indices_move:
                return lambda x, *given: _entries(x, indices_from_subtensor(given, op.idx_list))
        if isinstance(op, CheckAndRaise):  # of the data, which the Interpreter has checked
            return lambda value, *_: value
        if isinstance(op, AdvancedIncSubtensor) and op.ignore_duplicates > op.set_instead_of_inc:
            return lambda x, y, *given: _added_once(
                x, y, indices_from_subtensor(given, op.idx_list)
            )
        kind = type(op.scalar_op) if isinstance(op, Elemwise) else None
        if kind is scalar.GammaLn and moves:
            function = _log_gamma if self.cut else _level_log_gamma
        else:
            function = SPECIAL.get(kind) or dispatch.jax_funcify(op, node=node, **context)  # type: ignore[arg-type]
        root = kind is scalar.Sqrt or (kind is scalar.Pow and not _is_whole(node.inputs[1]))
        if root and kind is scalar.Pow and node.outputs[0].dtype == "float64":
            function = partial(_by_size, jnp.power, special.power)
        if moves and can_be_singular(node) and (root or self.singular):
            return _level_where_singular(function, root)
        return function


@dataclass
class _Holder:
    """An Op whose inner graph PyTensor hands back to us, so that it is mended like the outer."""

    op: Any
    fgraph: _Conversion

    def __getattr__(self, name: str) -> Any:
        return getattr(self.op, name)


dispatch.jax_funcify.register(_Conversion, _Conversion.function)


def _is_whole(exponent: Any) -> bool:
    return isinstance(exponent, Constant) and not np.any(exponent.data % 1)


def _level_where_singular(function: Function, root: bool) -> Function:
    """The same values, with no slope at an infinity or, for a `root`, at zero.

    Such an entry is held there by the data, or lies in a branch that is not taken. The chain rule
    would multiply its infinite slope by zero, and spoil every derivative.
    """

    def level(*inputs: Any) -> Any:
        fixed = jax.lax.stop_gradient([jnp.asarray(x) for x in inputs])
        smooth = reduce(jnp.logical_and, map(jnp.isfinite, [function(*fixed), *fixed]))
        if root:
            smooth &= fixed[0] != 0

        def held(x: Any) -> Any:
            return jnp.where(smooth, x, jax.lax.stop_gradient(x))

        shapes = [jnp.broadcast_to(x, smooth.shape) for x in inputs]
        return held(function(*map(held, shapes)))

    return level


def _checked(value: Any, *conditions: Any) -> Any:
    return jnp.where(reduce(jnp.logical_and, conditions), value, jnp.nan)


def _entries(array: Any, indices: Any) -> Any:
    """NaN for an index out of range, which JAX would clamp."""
    return jnp.asarray(array).at[tuple(indices)].get(mode="fill", fill_value=np.nan)


def _added_once(array: Any, values: Any, indices: Any) -> Any:
    """As NumPy's `+=`, where the last of a repeated index counts. JAX would add them all."""
    return array + jnp.zeros_like(array).at[tuple(indices)].set(values)


def _by_size(usual: Function, quick: Function, *inputs: Any) -> Any:
    return (quick if jnp.broadcast_arrays(*inputs)[0].size >= MANY else usual)(*inputs)


def _log_gamma(x: Any) -> Any:
    found = _by_size(jax.scipy.special.gammaln, special.log_gamma, jnp.asarray(x, float))
    return jnp.where(x < LARGEST_GAMMA_ARGUMENT, found, jnp.nan)


def _level_log_gamma(x: Any) -> Any:
    return jax.scipy.special.gammaln(jnp.minimum(x, LARGEST_GAMMA_ARGUMENT))
