"""Which entries of a step's inputs reach which entries of its outputs, as sparse Jacobians.

Linear steps have their true coefficients at one point, since those must cancel in a running sum.
Other steps get arbitrary positive ones. A step that is not known here is taken to be dense.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from scipy import sparse

from bayesbench.nested.field.program import Program, Step
from bayesbench.nested.sparse import graphs
from bayesbench.numerics import Array

# Each output is a copy of at most one entry of each input.
COPYING = frozenset(
    "slice dynamic_slice dynamic_update_slice gather scatter concatenate split pad transpose rev "  # noqa: SIM905
    "tile stack unstack".split()
)
RESHAPING = frozenset(("reshape", "squeeze", "copy", "convert_element_type"))
PIECEWISE = frozenset(("select_n", "max", "min", "abs", "clamp"))
ADDING = frozenset(("add", "add_any", "sub", "neg"))
CURVED = frozenset(
    "exp exp2 expm1 log log1p logistic sqrt rsqrt cbrt square pow integer_pow sin cos tan asin "  # noqa: SIM905
    "acos atan atan2 sinh cosh tanh asinh acosh atanh erf erfc erf_inv lgamma digamma polygamma "
    "igamma igammac regularized_incomplete_beta bessel_i0e bessel_i1e rem custom_jvp_call".split()
)
ELEMENTWISE = PIECEWISE | ADDING | CURVED | {"mul", "div"}
REDUCING = frozenset(("reduce_sum", "reduce_max", "reduce_min"))
PRODUCTS = frozenset(("mul", "dot_general"))
LINEAR = COPYING | RESHAPING | PIECEWISE | ADDING | REDUCING
LINEAR |= {"broadcast_in_dim", "scatter-add", "cumsum"}
# They are linear in the input at this place.
LINEAR_IN = {"div": 0, "triangular_solve": 1}
# A running sum is zero where it has fallen to this share of its last step.
CANCELLED = 1e-9


class DenseSum(graphs.TooDense):
    """`steps` is the Jacobian of a running sum's steps, with each line of `length` in its order."""

    def __init__(self, steps: Any, length: int) -> None:
        super().__init__("a running sum couples all of its steps")
        self.steps, self.length = steps, length


class Slopes:
    """Of the moving steps of `program`, at one point."""

    def __init__(self, program: Program, point: Sequence[Any], longest_row: int) -> None:
        self.program, self.longest_row = program, longest_row
        behind = program.behind(program.outputs)
        self.steps = [step for step in behind if not program.moving.isdisjoint(step.outputs)]
        # One compilation finds all the indices and coefficients.
        found = jax.device_get(jax.jit(self._readings)(*point))
        self._found = dict(zip(self.steps, found, strict=True))
        self._rng = np.random.default_rng(0)

    def places(self, step: Step) -> list[int]:
        return [place for place, value in enumerate(step.inputs) if value in self.program.moving]

    def is_linear(self, step: Step) -> bool:
        """Whether it has no curvature, kinks apart."""
        places = self.places(step)
        alone = step.name in PRODUCTS and len(places) == 1
        return step.name in LINEAR or alone or places == [LINEAR_IN.get(step.name)]

    def through(self, step: Step, known: Mapping[int, Any], signed: bool) -> list[Any]:
        """The Jacobians of the step's outputs, from those of its inputs."""
        if step.name == "cumsum":
            return [self._running_sum(step, known[step.inputs[0]])]
        results = []
        for output in range(len(step.outputs)):
            parts = [self.reaching(step, at, known, signed, output) for at in self.places(step)]
            results.append(sum(parts[1:], parts[0]))
        return results

    def reaching(
        self, step: Step, place: int, known: Mapping[int, Any], signed: bool, output: int = 0
    ) -> Any:
        """The part of an output's Jacobian that comes through one input."""
        given = known[step.inputs[place]]
        transposes = step.name == "reshape" and step.params["dimensions"] is not None
        if step.name in RESHAPING and not transposes:
            return given
        if not given.nnz:
            return sparse.csr_array((self.program.size(step.outputs[output]), given.shape[1]))
        local = self._local(step, place, output)
        return graphs.product(local if signed else abs(local), given)

    def _readings(self, *point: Any) -> list[Any]:
        program = self.program
        values = program.run(program.given(*point), program.outputs)
        found = []
        for step in self.steps:
            inputs = [*map(values.get, step.inputs)]
            found.append({place: self._reading(step, place, inputs) for place in self.places(step)})
        return found

    def _reading(self, step: Step, place: int, inputs: list[Any]) -> Any:
        """Entries are numbered from one, and the step's own derivative carries their numbers."""

        def of_one(value: Any) -> Sequence[Any]:
            return step(*inputs[:place], value, *inputs[place + 1 :])

        def numbered(value: int) -> Any:
            shape, dtype = self.program.shape(value), self.program.avals[value].dtype
            return jnp.arange(1, self.program.size(value) + 1, dtype=dtype).reshape(shape)

        if step.name in COPYING or (step.name == "reshape" and step.params["dimensions"]):
            return jax.jvp(of_one, [inputs[place]], [numbered(step.inputs[place])])[1]
        if step.name == "scatter-add":
            return jax.vjp(of_one, inputs[place])[1]([numbered(step.outputs[0])])[0]
        if step.name in {*PRODUCTS, "div"} and self.is_linear(step):
            return inputs[1 - place]
        return None

    def _local(self, step: Step, place: int, output: int) -> Any:
        name, found, program = step.name, self._found[step][place], self.program
        inward = _numbers(program, step.inputs[place])
        outward = _numbers(program, step.outputs[output])
        weights: Any = 1.0
        if name in COPYING or name == "reshape":
            rows, columns = outward, np.nan_to_num(found[output]).astype(int) - 1
        elif name == "scatter-add":
            rows, columns = found.astype(int) - 1, inward
        elif name == "broadcast_in_dim":
            new = set(range(outward.ndim)) - set(step.params["broadcast_dimensions"])
            rows, columns = outward, np.expand_dims(inward, tuple(new))
        elif name in REDUCING:
            rows, columns = np.expand_dims(outward, step.params["axes"]), inward
        elif name == "dot_general":
            rows, columns, weights = self._contraction(step, place, found)
        elif name == "triangular_solve" and place == 1:
            along = inward.swapaxes(-1, -2) if step.params["left_side"] else inward
            graphs.require_sparse(along.size * along.shape[-1], "the Hessian's pattern")
            rows, columns, weights = along[..., None], along[..., None, :], None
        elif self.is_elementwise(step):
            rows, columns, weights = outward, inward, _coefficients(name, place, found)
        else:
            graphs.require_sparse(inward.size * outward.size, "the Hessian's pattern")
            rows, columns, weights = outward.reshape(-1, 1), inward.ravel(), None
        if weights is None:
            weights = self._rng.uniform(1, 2, np.broadcast_shapes(rows.shape, columns.shape))
        rows, columns, weights = (a.ravel() for a in np.broadcast_arrays(rows, columns, weights))
        kept = (rows >= 0) & (columns >= 0) & (weights != 0)
        weights = np.nan_to_num(weights[kept].astype(float), nan=1, posinf=1, neginf=1)
        return sparse.csr_array((weights, (rows[kept], columns[kept])), (outward.size, inward.size))

    def is_elementwise(self, step: Step) -> bool:
        shape = self.program.shape(step.outputs[0])
        return step.name in ELEMENTWISE and all(
            len(given) in (0, len(shape))
            and all(a in (1, b) for a, b in zip(given, shape, strict=False))
            for given in map(self.program.shape, step.inputs)
        )

    def factors(self, step: Step) -> list[Array]:
        """The numbers of the entries of a matrix product's inputs, as (batch, free, summed)."""
        return [_arranged(step, at, _numbers(self.program, v)) for at, v in enumerate(step.inputs)]

    def _contraction(self, step: Step, place: int, other: Array | None) -> tuple[Array, Array, Any]:
        left, right = self.factors(step)
        own = (left, right)[place]
        flat = np.arange(len(left) * left.shape[1] * right.shape[1])
        outward = flat.reshape(len(left), left.shape[1], -1).swapaxes(1, 1 + (place == 0))
        shape = (right, left)[place].shape
        known = np.ones(shape) if other is None else _arranged(step, 1 - place, other)
        batch, free, summed = np.nonzero(known)
        graphs.require_sparse(len(batch) * own.shape[1], "the Hessian's pattern")
        weights = None if other is None else known[batch, free, summed][:, None]
        return outward[batch, free], own[batch, :, summed], weights

    def _running_sum(self, step: Step, given: Any) -> Any:
        lines = np.moveaxis(_numbers(self.program, step.inputs[0]), step.params["axis"], -1)
        order = (lines[..., ::-1] if step.params["reverse"] else lines).ravel()
        length = lines.shape[-1]
        steps = sparse.csc_array(given[order])
        steps.sort_indices()
        rows, columns = steps.indices, np.repeat(np.arange(steps.shape[1]), np.diff(steps.indptr))
        first = np.r_[True, (np.diff(columns) > 0) | (np.diff(rows // length) > 0)][: len(rows)]
        totals = np.cumsum(steps.data)
        totals -= (totals - steps.data)[first][np.cumsum(first) - 1]
        ends = np.where(np.roll(first, -1), (rows // length + 1) * length, np.roll(rows, -1))
        runs = (ends - rows) * (np.abs(totals) > CANCELLED * np.abs(steps.data))
        if runs.sum() > self.longest_row * len(order):
            raise DenseSum(steps, length)
        filled = np.repeat(rows - np.cumsum(runs) + runs, runs) + np.arange(runs.sum())
        entries = np.repeat(totals, runs), (order[filled], np.repeat(columns, runs))
        return sparse.csr_array(entries, given.shape)


def _numbers(program: Program, value: int) -> Array:
    return np.arange(program.size(value)).reshape(program.shape(value))


def _coefficients(name: str, place: int, found: Array | None) -> Any:
    if name in ADDING:
        return -1.0 if name == "neg" or (name, place) == ("sub", 1) else 1.0
    with np.errstate(divide="ignore"):
        return found if found is None or name == "mul" else 1 / found


def _arranged(step: Step, place: int, array: Array) -> Array:
    summed, batch = (list(axes[place]) for axes in step.params["dimension_numbers"])
    free = [axis for axis in range(array.ndim) if axis not in summed + batch]
    sizes = [int(np.prod([array.shape[axis] for axis in axes])) for axes in (batch, free, summed)]
    return array.transpose(batch + free + summed).reshape(sizes)
