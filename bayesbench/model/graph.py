"""A model's PyTensor graphs, as functions of one flat vector and of the model's data."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import pymc as pm
import pytensor.tensor as pt
from pymc.initial_point import make_initial_point_expression
from pymc.logprob import transforms
from pymc.pytensorf import find_rng_nodes
from pytensor.graph.op import HasInnerGraph
from pytensor.graph.replace import clone_replace, graph_replace
from pytensor.graph.traversal import ancestors, toposort
from pytensor.scalar import Cast, Cos, Sin, Tan
from pytensor.scan.op import Scan
from pytensor.tensor.elemwise import Elemwise

from bayesbench.core.errors import Unsupported
from bayesbench.core.layout import Layout
from bayesbench.discrete.families import is_discrete
from bayesbench.discrete.graphs import DiscreteGraphs, summed_out
from bayesbench.discrete.variables import Variables
from bayesbench.discrete.windows import Reach
from bayesbench.graphs.function import QUICK_MODE, Data, Function
from bayesbench.graphs.interpreter import Interpreter
from bayesbench.graphs.rewriting import (
    as_tensor,
    data_behind,
    following,
    plain,
    rebuilt,
    without_checks,
)
from bayesbench.model.frozen import Frozen, ModelCopy
from bayesbench.model.integrable import as_integrated
from bayesbench.numerics import Array

ELEMENTWISE = (transforms.LogTransform, transforms.LogOddsTransform, transforms.IntervalTransform)


@dataclass(frozen=True, eq=False)
class ModelGraph:
    """The `point` holds the continuous variables of `model`, which is the one that we integrate.

    `start` is PyMC's initial point for the first data. `variables` are reported under `names`.
    `walls` says that an Assert cuts the density. `normals` has the residuals and the sd of each
    observed normal whose entries all have one sd, by its place among the terms.
    """

    copy: ModelCopy
    model: pm.Model
    coordinates: Layout
    point: Any
    initial_values: Function
    start: Array
    terms: list[Any]
    term_names: list[str]
    variables: list[Any]
    names: list[str]
    walls: bool
    rugged: bool
    elementwise_names: list[str]
    normals: Mapping[int, list[Any]] = field(default_factory=dict)
    discrete: DiscreteGraphs | None = None

    @property
    def value_variables(self) -> list[Any]:
        return [self.model.rvs_to_values[self.model[name]] for name in self.coordinates.shapes]

    @property
    def value_names(self) -> dict[str, str]:
        pairs = zip(self.coordinates.shapes, self.value_variables, strict=True)
        return {name: value.name for name, value in pairs}

    @property
    def log_density(self) -> Any:
        return sum(term.sum() for term in self.terms)

    @property
    def shared(self) -> list[Any]:
        return data_behind([*self.terms, *self.variables])

    @property
    def rewritten(self) -> bool:
        """Whether PyMC's own samplers would take a point, or its density, to mean another thing."""
        return self.walls or self.model is not self.copy.model or self.discrete is not None

    def join(self, values: Mapping[str, Array]) -> Array:
        """One point, from PyMC's dict of transformed values."""
        return self.coordinates.join({n: values[value] for n, value in self.value_names.items()})

    def start_for(self, data: Data) -> Array | None:
        """PyMC's initial point. None if these data give the free variables other shapes."""
        values = _initial_point(self.copy, self.model, self.initial_values, data)
        fits = all(values[name].shape == shape for name, shape in self.coordinates.shapes.items())
        return self.coordinates.join(values) if fits else None

    def depends_on(self, names: Sequence[str]) -> list[bool]:
        """For each reported variable, whether it is computed from one of these free variables."""
        values = {self.model.rvs_to_values[self.model[name]] for name in names}
        return [not values.isdisjoint(ancestors([graph])) for graph in self.variables]

    def of_point(self, outputs: Sequence[Any], swaps: dict[Any, Any] | None = None) -> list[Any]:
        """Graphs of the value variables, as graphs of the flat point and of our own constants."""
        pieces = {
            value: value.type.filter_variable(self.point[part].reshape(shape))
            for value, part, shape in zip(
                self.value_variables,
                self.coordinates.slices.values(),
                self.coordinates.shapes.values(),
                strict=True,
            )
        }
        outputs = self.copy.detached(outputs)
        if swaps:
            outputs = clone_replace(outputs, swaps)
        return rebuilt(graph_replace(outputs, pieces, strict=False), in_double)


def graph_of(frozen: Frozen, reaches: Mapping[str, Reach] | None = None) -> ModelGraph:
    """`reaches` sets how far the sums over discrete variables go."""
    own, model = frozen.model, as_integrated(frozen.model)
    initial_values = Function([], frozen.copy.detached(initial_graphs(model)), QUICK_MODE)
    start = _initial_point(frozen.copy, model, initial_values, frozen.data)
    continuous = [rv for rv in model.free_RVs if not is_discrete(rv)]
    coordinates = Layout({rv.name: start[rv.name].shape for rv in continuous})

    reported = [*own.free_RVs, *own.deterministics]
    names = [variable.name for variable in reported]
    term_names = [v.name for v in (*model.free_RVs, *model.observed_RVs, *model.potentials)]
    terms = frozen.copy.terms if model is own else model.logp(sum=False)
    graphs = [as_tensor(graph) for graph in (*terms, *model.replace_rvs_by_values(reported))]
    owners = [*term_names, *names]
    _require_fixed(graphs, owners)
    graphs, walls = _without_asserts(frozen.copy.detached(graphs), model.value_vars)

    graph = ModelGraph(
        copy=frozen.copy,
        model=model,
        coordinates=coordinates,
        point=pt.vector("point", shape=(coordinates.size,), dtype="float64"),
        initial_values=initial_values,
        start=coordinates.join(start),
        terms=[*graphs[: len(terms)], *(wall for _, wall in walls)],
        term_names=[*term_names, *(owners[index] for index, _ in walls)],
        variables=graphs[len(terms) :],
        names=names,
        walls=bool(walls),
        rugged=bool(model.potentials) or model is not own or _is_rugged(model),
        elementwise_names=[
            rv.name for rv in continuous if rv.name in names and _is_elementwise(model, rv)
        ],
    )
    if len(continuous) == len(model.free_RVs):
        return graph if graph.rewritten else replace(graph, normals=_normal_likelihoods(model))
    variables = dict(zip(names, graph.variables, strict=True))
    entries = Variables(graph, frozen.data, start)
    discrete = summed_out(entries, graph.term_names, variables, reaches or {})
    return replace(
        graph,
        discrete=discrete,
        terms=discrete.terms,
        term_names=discrete.term_names,
        variables=discrete.reported,
        rugged=graph.rugged or discrete.summation is not None,  # a sum over states is a mixture
    )


def initial_graphs(
    model: pm.Model, strategies: Data | None = None, transforms: Data | None = None
) -> list[Any]:
    """Of each free variable's transformed value. The arguments override the model's own."""
    graphs = make_initial_point_expression(
        free_rvs=model.free_RVs,
        rvs_to_transforms={**model.rvs_to_transforms, **(transforms or {})},
        initval_strategies={**model.rvs_to_initial_values, **(strategies or {})},
        return_transformed=True,
    )
    return list(graphs)


def _initial_point(
    copy: ModelCopy, model: pm.Model, initial_values: Function, data: Data
) -> dict[str, Array]:
    names = [rv.name for rv in model.free_RVs]
    try:
        return dict(zip(names, initial_values([], data), strict=True))
    except (IndexError, AssertionError, ValueError):
        # This raises the same fault under the variable's name.
        Interpreter([], plain(copy.detached(initial_graphs(model))), names)(data)
        raise


def _require_fixed(graphs: Sequence[Any], names: Sequence[str]) -> None:
    if find_rng_nodes(graphs):
        name = next(n for n, graph in zip(names, graphs, strict=True) if find_rng_nodes([graph]))
        raise Unsupported(
            f"{name!r} draws random numbers each time that it is evaluated, so it has no "
            "fixed value. Use free variables for what is random, and no minibatches."
        )


def _without_asserts(graphs: list[Any], values: Sequence[Any]) -> tuple[list[Any], list[Any]]:
    """There is no density where an Assert fails. JAX would drop it, and PyTensor stop."""
    moving = following(values, graphs)
    return without_checks(
        graphs,
        lambda node: (
            not getattr(node.op, "can_be_replaced_by_ninf", False)
            and not moving.isdisjoint(node.inputs[1:])
        ),
    )


def _normal_likelihoods(model: pm.Model) -> dict[int, list[Any]]:
    found = {}
    for place, variable in enumerate(model.observed_RVs, len(model.free_RVs)):
        node = variable.owner
        if isinstance(node.op, pm.Normal.rv_type):
            mean, sd = model.replace_rvs_by_values(node.op.dist_params(node))
            observed = as_tensor(model.rvs_to_values[variable]).astype("float64")
            if all(sd.broadcastable):
                found[place] = [observed - mean, sd.astype("float64").squeeze()]
    return found


def in_double(node: Any, inputs: list[Any]) -> list[Any] | None:
    """PyTensor keeps 2.5 as a float32 and 197 as an int16, and takes their logs in float32."""
    if isinstance(node.op, Elemwise) and _is_narrow(node):
        return node.op.make_node(*(given.astype("float64") for given in inputs)).outputs
    if isinstance(node.op, HasInnerGraph):  # its inner graph fixes the types that it takes
        pairs = zip(inputs, node.inputs, strict=True)
        inputs[:] = [new if new is old else new.astype(old.dtype) for new, old in pairs]
    return None


def _is_narrow(node: Any) -> bool:
    """JAX also takes float32 for a function of an int32, which is what pm.Data makes of counts."""
    dtype = node.outputs[0].dtype
    of_integers = not any(given.dtype.startswith("float") for given in node.inputs)
    is_cast = isinstance(node.op.scalar_op, Cast)
    return dtype in ("float16", "float32") or (dtype == "float64" and of_integers and not is_cast)


def _is_rugged(model: pm.Model) -> bool:
    """Whether the model has a mixture, a recursion or a periodic function."""
    ops = [node.op for node in toposort(model.basic_RVs)]
    ops += [op.scalar_op for op in ops if isinstance(op, Elemwise)]
    return any(isinstance(op, pm.Mixture.rv_type | Scan | Sin | Cos | Tan) for op in ops)


def _is_elementwise(model: pm.Model, variable: Any) -> bool:
    """Whether each entry is a monotone function of its own coordinate and of nothing else."""
    transform = model.rvs_to_transforms[variable]
    if transform is None:
        return True
    if not isinstance(transform, ELEMENTWISE):
        return False
    graph = transform.backward(model.rvs_to_values[variable], *variable.owner.inputs)
    return set(model.free_RVs).isdisjoint(ancestors([graph]))
