"""Evaluates a model's graphs with JAX, compiled once for any number of points."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import pytensor.tensor as pt

from bayesbench.core.jax_scope import jax_scope
from bayesbench.core.kernel import CHUNK_ELEMENTS, COMPILER_OPTIONS, Kernel, primitives
from bayesbench.graphs.conversions import converted, has_cut, simplified
from bayesbench.graphs.function import PYTENSOR, Data
from bayesbench.graphs.interpreter import Interpreter
from bayesbench.graphs.rewriting import replaced
from bayesbench.graphs.savings import of_data_alone
from bayesbench.model.engines.linear_normal import LinearNormal, linear_normals
from bayesbench.model.engines.signature import Signature
from bayesbench.model.graph import ModelGraph
from bayesbench.numerics import Array

# Of a point and of the engine's arguments.
type Program = Callable[[Any, Sequence[Any]], Any]

# JAX's operations that have derivatives of any order. With these alone, no trial is needed.
SMOOTH = frozenset(
    """
    abs add and broadcast_in_dim cholesky concatenate cond convert_element_type copy cos cumsum
    custom_jvp_call digamma div dot_general dynamic_slice dynamic_update_slice eq erf erfc exp expm1
    floor gather ge gt integer_pow iota is_finite jit le lgamma log log1p logistic lt max min mul ne
    neg not or pad pow reduce_and reduce_max reduce_min reduce_or reduce_sum reshape rev round rsqrt
    scan scatter scatter-add select_n sign sin slice split sqrt square squeeze stack stop_gradient
    sub tanh transpose triangular_solve
    """.split()  # noqa: SIM905
)


@dataclass(frozen=True, eq=False)
class JaxEngine:
    """`function` turns graphs of the value variables into a Program, whose data have the types of
    `data`. `reduced` is the density, from sufficient statistics where there are any.
    `derive` gives the arrays in it that follow from the data alone, which are arguments too.

    `variables` gives the reported ones. It is `computed`, unless that has spare rows, which only a
    target's `columns` take out.

    `width` is the size of the largest array behind one evaluation of the model as it is written.
    """

    name = "jax"

    graph: ModelGraph
    signature: Signature
    singular: bool
    normals: list[LinearNormal]
    derive: Callable[[list[Any]], list[Any]]
    function: Callable[..., Program]
    reduced: Program
    computed: Program
    variables: Program
    point: jax.ShapeDtypeStruct
    data: list[jax.ShapeDtypeStruct]
    shapes: list[tuple[int, ...]]
    reduced_width: int
    width: int

    def serves(self, data: Data) -> bool:
        return self.signature.serves(data)

    @jax_scope()
    def arguments_for(self, data: Data) -> list[Any]:
        statistics = [part for normal in self.normals for part in normal.statistics_of(data)]
        given = [*map(data.get, self.signature.shapes), *statistics]
        return [jnp.array(value) for value in (*given, *self.derive(given))]

    def row_by_row(self) -> Program:
        """The density as the model has it, which shows the structure of latent variables."""
        return self.function([self.graph.log_density]) if self.normals else self.reduced

    def log_density_with_data(self) -> Program:
        return lambda point, data: self.reduced(point, data)[0]

    def log_density_of(self, data: Sequence[Any]) -> Callable[[Any], Any]:
        @jax_scope()
        def log_density(point: Any) -> Any:
            [value] = self.reduced(jnp.asarray(point, jnp.float64), data)
            return jnp.where(jnp.isfinite(value), value, -jnp.inf)

        return log_density

    def computed_scalars(self, point: Any, data: Sequence[Any]) -> Any:
        return jnp.concatenate([part.ravel().astype(float) for part in self.computed(point, data)])

    def _kernel(self, function: Program, width: int) -> Kernel:
        return Kernel(function, [self.point.shape], self.data, width)

    def compile_density(self) -> Kernel:
        return self._kernel(self.reduced, self.reduced_width)

    def compile_gradient(self) -> Kernel:
        slope = jax.value_and_grad(self.log_density_with_data())
        return self._kernel(lambda point, data: list(slope(point, data)), 2 * self.reduced_width)

    def compile_one_gradient(self) -> Callable[[Array, Sequence[Any]], Array]:
        """The log density and then its gradient, for a sampler that takes one point at a time."""
        density = self.row_by_row()
        slope = jax.value_and_grad(lambda point, data: density(point, data)[0])
        lowered = jax.jit(lambda *given: jnp.hstack(slope(*given))).lower(self.point, self.data)
        compiled = lowered.compile(COMPILER_OPTIONS)

        def run(point: Array, data: Sequence[Any]) -> Array:
            with jax.enable_x64(True):  # the whole of `jax_scope` would cost more than the call
                return np.array(compiled(point, data))

        return run

    def has_cut(self) -> bool:
        return has_cut(self.graph.point, self.graph.of_point([self.graph.log_density]))

    def compile_uncut(self) -> Kernel:
        return self._kernel(self.function([self.graph.log_density], cut=False), self.width)

    def compile_derivatives(self) -> Kernel:
        return self._kernel(partial(_derivatives, self.reduced), CHUNK_ELEMENTS)

    def compile_scalars(self) -> Kernel:
        return self._kernel(lambda point, data: [self.computed_scalars(point, data)], 1)

    def compile_graphs(self, outputs: Sequence[Any]) -> Kernel:
        return self._kernel(self.function(outputs), self.width)


@jax_scope()
def jax_engine(
    graph: ModelGraph, arguments: Sequence[Any], data: Data, singular: bool
) -> JaxEngine:
    """`singular` says that infinities arise on the way to the density."""
    signature = Signature.of(graph.shared, arguments, data)
    normals = dict(linear_normals(graph, data))
    statistics = [variable for normal in normals.values() for variable in normal.statistics]
    given = {s: pt.tensor(dtype=s.dtype, shape=shape) for s, shape in signature.shapes.items()}
    inputs, swaps = [*given.values(), *statistics], signature.constants() | given

    def prepared(outputs: Sequence[Any]) -> list[Any]:
        return simplified([graph.point, *inputs], graph.of_point(outputs, swaps))

    terms = [normals[k].term if k in normals else term for k, term in enumerate(graph.terms)]
    density = prepared([sum(term.sum() for term in terms)])
    derived = {variable: variable.type() for variable in of_data_alone(density, inputs)}
    interpreter = Interpreter(inputs, list(derived), ["the density"] * len(derived))
    every = [*inputs, *derived.values()]

    def program(outputs: Sequence[Any], cut: bool = True) -> Program:
        flat = converted([graph.point], every, outputs, singular, cut)
        return jax_scope()(lambda point, data: [jnp.asarray(out) for out in flat(point, *data)])

    def function(outputs: Sequence[Any], cut: bool = True) -> Program:
        with jax_scope(), PYTENSOR:
            return program(prepared(outputs), cut)

    reduced, variables = program(replaced(density, derived)), function(graph.variables)
    point = jax.ShapeDtypeStruct((graph.coordinates.size,), jnp.float64)
    types = [jax.ShapeDtypeStruct(variable.type.shape, variable.dtype) for variable in every]
    traced = jax.make_jaxpr(reduced)(point, types).jaxpr
    width = max([1, *(v.aval.size for step in traced.eqns for v in step.outvars)])  # type: ignore[attr-defined]
    if not primitives(traced) <= SMOOTH:  # some compile and have no derivative
        jax.eval_shape(partial(_derivatives, reduced), point, types)
    return JaxEngine(
        graph=graph,
        signature=signature,
        singular=singular,
        normals=list(normals.values()),
        derive=lambda values: interpreter(dict(zip(inputs, values, strict=True))),
        function=function,
        reduced=reduced,
        computed=variables,
        variables=variables,
        point=point,
        data=types,
        shapes=[out.shape for out in jax.eval_shape(variables, point, types)],
        reduced_width=width,
        width=max([width, *(normal.rows for normal in normals.values())]),
    )


def _derivatives(density: Program, point: Any, data: Sequence[Any]) -> list[Any]:
    def slope(point: Any) -> tuple[Any, tuple[Any, Any]]:
        value, gradient = jax.value_and_grad(lambda x: density(x, data)[0])(point)
        return gradient, (value, gradient)

    hessian, (value, gradient) = jax.jacfwd(slope, has_aux=True)(point)
    return [value, gradient, hessian]
