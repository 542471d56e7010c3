"""Evaluates a model's graphs with JAX, compiled once for any number of points."""

from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import pytensor.tensor as pt

from bayesbench.core.jax_scope import jax_scope
from bayesbench.core.kernel import CHUNK_ELEMENTS, COMPILER_OPTIONS, Kernel
from bayesbench.graphs.conversions import has_cut, to_jax
from bayesbench.model.graph import ModelGraph
from bayesbench.model.linear_normal import linear_normals
from bayesbench.numerics import Array


class JaxEngine:
    """`arguments` are the data that may change without compiling again; the rest are frozen."""

    name = "jax"

    @jax_scope()
    def __init__(self, graph: ModelGraph, arguments: Sequence[Any], singular: bool) -> None:
        self.graph, self.arguments, self.singular = graph, list(arguments), singular
        self.frozen = {
            shared: pt.constant(shared.get_value())
            for shared in graph.shared
            if shared not in self.arguments
        }
        self._normals = dict(linear_normals(graph))
        terms = list(graph.terms)
        for place, normal in self._normals.items():
            terms[place] = normal.term
            self.arguments += normal.statistics
        # The density, from sufficient statistics where there are any.
        self._reduced = self.function([sum(term.sum() for term in terms)])
        self.variables = self._reported = self.function(graph.variables)
        self.point = jax.ShapeDtypeStruct((graph.coordinates.size,), jnp.float64)
        data = self.data()
        self.shapes = [out.shape for out in jax.eval_shape(self.variables, self.point, data)]
        traced = jax.make_jaxpr(self._reduced)(self.point, data)
        self._reduced_width = max(
            [1, *(v.aval.size for step in traced.eqns for v in step.outvars)]  # type: ignore[attr-defined]
        )
        self.width = max([self._reduced_width, *(n.rows for n in self._normals.values())])
        # Some operations compile and have no derivative, which is better found out now.
        jax.eval_shape(self.derivatives, self.point, data)

    def row_by_row(self) -> Callable[[Any, Sequence[Any]], Any]:
        """The density as the model has it, which shows the structure of latent variables."""
        return self.function([self.graph.log_density]) if self._normals else self._reduced

    def read_data(self) -> list[Any]:
        for normal in self._normals.values():
            normal.read_data()
        return self.data()

    @jax_scope()
    def data(self) -> list[Any]:
        return [jnp.array(shared.get_value(borrow=True)) for shared in self.arguments]

    @jax_scope()
    def function(
        self, outputs: Sequence[Any], cut: bool = True
    ) -> Callable[[Any, Sequence[Any]], Any]:
        """Graphs of the value variables, as a JAX function of (point, data)."""
        inputs = [
            pt.tensor(dtype=shared.dtype, shape=shared.get_value(borrow=True).shape)
            for shared in self.arguments
        ]
        stand_ins = dict(zip(self.arguments, inputs, strict=True))
        outputs = self.graph.of_point(outputs, self.frozen | stand_ins)
        flat = to_jax([self.graph.point], inputs, outputs, self.singular, cut)
        return jax_scope()(lambda point, data: [jnp.asarray(out) for out in flat(point, *data)])

    def log_density_with_data(self) -> Callable[[Any, Sequence[Any]], Any]:
        return lambda point, data: self._reduced(point, data)[0]

    def log_density_of(self, data: Sequence[Any]) -> Callable[[Any], Any]:
        @jax_scope()
        def log_density(point: Any) -> Any:
            [value] = self._reduced(jnp.asarray(point, jnp.float64), data)
            return jnp.where(jnp.isfinite(value), value, -jnp.inf)

        return log_density

    def derivatives(self, point: Any, data: Sequence[Any]) -> list[Any]:
        def slope(point: Any) -> tuple[Any, tuple[Any, Any]]:
            value, gradient = jax.value_and_grad(lambda x: self._reduced(x, data)[0])(point)
            return gradient, (value, gradient)

        hessian, (value, gradient) = jax.jacfwd(slope, has_aux=True)(point)
        return [value, gradient, hessian]

    def _kernel(self, function: Callable[..., Any], width: int) -> Kernel:
        return Kernel(function, [self.point.shape], self.data(), width)

    def compile_density(self) -> Kernel:
        return self._kernel(self._reduced, self._reduced_width)

    def compile_gradient(self) -> Kernel:
        slope = jax.value_and_grad(lambda point, data: self._reduced(point, data)[0])
        return self._kernel(lambda point, data: list(slope(point, data)), 2 * self._reduced_width)

    def compile_one_gradient(self) -> Callable[[Array, Sequence[Any]], Array]:
        """The log density and then its gradient, for a sampler that takes one point at a time."""
        density = self.row_by_row()
        slope = jax.value_and_grad(lambda point, data: density(point, data)[0])
        lowered = jax.jit(lambda *given: jnp.hstack(slope(*given))).lower(self.point, self.data())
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
        return self._kernel(self.derivatives, CHUNK_ELEMENTS)

    def scalars(self, point: Any, data: Sequence[Any]) -> Any:
        return jnp.concatenate([part.ravel().astype(float) for part in self._reported(point, data)])

    def compile_scalars(self) -> Kernel:
        return self._kernel(lambda point, data: [self.scalars(point, data)], 1)

    def compile_graphs(self, outputs: Sequence[Any]) -> Kernel:
        return self._kernel(self.function(outputs), self.width)
