"""A model's PyTensor graphs, as functions of one flat vector and of the model's data."""

from collections.abc import Mapping, Sequence
from typing import Any

import pymc as pm
import pytensor.tensor as pt
from pymc.initial_point import make_initial_point_expression, make_initial_point_fn
from pymc.logprob import transforms
from pytensor.compile import SharedVariable
from pytensor.graph.op import HasInnerGraph
from pytensor.graph.replace import clone_replace, graph_replace
from pytensor.graph.traversal import ancestors, graph_inputs, toposort
from pytensor.scalar import Cast, Cos, Sin, Tan
from pytensor.scan.op import Scan
from pytensor.tensor.elemwise import Elemwise
from pytensor.tensor.random.type import RandomType

from bayesbench.core.errors import ModelError
from bayesbench.core.layout import Layout
from bayesbench.discrete.families import is_discrete
from bayesbench.discrete.graphs import DiscreteGraphs
from bayesbench.discrete.windows import Reach
from bayesbench.graphs.interpreter import Interpreter
from bayesbench.graphs.rewriting import (
    as_tensor,
    flattened,
    following,
    plain,
    rebuilt,
    without_checks,
)
from bayesbench.model.point_masses import has_point_mass
from bayesbench.model.stand_in import stand_in_for
from bayesbench.numerics import Array

ELEMENTWISE = (transforms.LogTransform, transforms.LogOddsTransform, transforms.IntervalTransform)


def require_model(model: Any) -> None:
    # A frozen model shares only a base class with pm.Model, which older PyMC may lack.
    if not isinstance(model, getattr(pm.model.core, "BaseModel", pm.Model)):
        raise ModelError(f"Expected a pm.Model or a bambi.Model, and got {type(model).__name__}.")


def check_integrable(model: pm.Model) -> None:
    """Refuse what no method can take. This compiles nothing."""
    require_model(model)
    if not model.free_RVs:
        raise ModelError("The model has no free variable, so there is nothing to integrate.")
    for variable in model.free_RVs:
        dtype = model.rvs_to_values[variable].dtype
        if is_discrete(variable):
            continue
        if has_point_mass(variable):
            raise ModelError(
                f"The prior of {variable.name!r} puts mass on single points, which a density "
                "cannot show. Write a censored prior as pm.math.clip of a continuous variable, "
                "and sum a spike out in the likelihood, with pm.Mixture."
            )
        if dtype != "float64":
            raise ModelError(
                f"{variable.name!r} is {dtype}, which is too coarse for Hessians and evidences. "
                "Build the model with pytensor.config.floatX = 'float64'."
            )


class ModelGraph:
    """The point holds the continuous variables. `reaches` sets how far sums over the others go."""

    def __init__(self, model: pm.Model, reaches: Mapping[str, Reach] | None = None) -> None:
        reported = [*model.free_RVs, *model.deterministics]
        self.stand_in = stand_in_for(model)
        model = self.stand_in or model
        continuous = [rv for rv in model.free_RVs if not is_discrete(rv)]
        self.value_variables = [model.rvs_to_values[rv] for rv in continuous]
        self.initial_values = make_initial_point_fn(model=model, return_transformed=True)
        start = _initial_point(model, self.initial_values)
        self.value_names = {rv.name: model.rvs_to_values[rv].name for rv in continuous}
        self.coordinates = Layout(
            {name: start[value].shape for name, value in self.value_names.items()}
        )
        self.point = pt.vector("point", shape=(self.coordinates.size,), dtype="float64")
        self.start = self.join(start)

        self.names = [variable.name for variable in reported]
        self.variables = [as_tensor(graph) for graph in model.replace_rvs_by_values(reported)]
        self.terms = [as_tensor(term) for term in model.logp(sum=False)]
        self.term_names = [
            v.name for v in (*model.free_RVs, *model.observed_RVs, *model.potentials)
        ]
        self._honour_asserts(model.value_vars)
        self.elementwise_names = [
            rv.name for rv in continuous if rv.name in self.names and _is_elementwise(model, rv)
        ]
        self.rugged = bool(model.potentials or self.stand_in) or _is_rugged(model)

        graphs = [*self.terms, *self.variables]
        for name, graph in zip([*self.term_names, *self.names], graphs, strict=True):
            if any(isinstance(root.type, RandomType) for root in graph_inputs([graph])):
                raise ModelError(
                    f"{name!r} draws random numbers each time that it is evaluated, so it has no "
                    "fixed value. Use free variables for what is random, and no minibatches."
                )
        self.shared = [root for root in graph_inputs(graphs) if isinstance(root, SharedVariable)]

        self.discrete = None
        if len(continuous) < len(model.free_RVs):
            self.discrete = discrete = DiscreteGraphs(model, self, start, reaches or {})
            self.terms, self.term_names = discrete.terms, discrete.term_names
            self.variables, self.rewritten = discrete.reported, True
            self.rugged |= discrete.summation is not None  # a sum over states is a mixture
        # By their place among the terms, which a rewritten model has changed.
        self.normals = {} if self.rewritten else _normal_likelihoods(model)
        self.log_density = sum(term.sum() for term in self.terms)
        self.scalars = flattened(self.variables)

    def _honour_asserts(self, values: Sequence[Any]) -> None:
        """There is no density where an Assert fails. JAX would drop it, and PyTensor stop."""
        graphs, names = [*self.terms, *self.variables], [*self.term_names, *self.names]
        moving = following(values, graphs)
        graphs, walls = without_checks(
            graphs,
            lambda node: (
                not getattr(node.op, "can_be_replaced_by_ninf", False)
                and not moving.isdisjoint(node.inputs[1:])
            ),
        )
        self.terms, self.variables = graphs[: len(self.terms)], graphs[len(self.terms) :]
        self.terms += [wall for _, wall in walls]
        self.term_names += [names[index] for index, _ in walls]
        # Whether PyMC's own samplers would take a point, or its density, to mean something else.
        self.rewritten = bool(walls or self.stand_in)

    def join(self, values: dict[str, Array]) -> Array:
        """One point, from PyMC's dict of transformed values."""
        return self.coordinates.join({n: values[value] for n, value in self.value_names.items()})

    def depends_on(self, names: Sequence[str]) -> list[bool]:
        """For each reported variable, whether it is computed from one of these free variables."""
        values = {
            v for n, v in zip(self.value_names, self.value_variables, strict=True) if n in names
        }
        return [not values.isdisjoint(ancestors([graph])) for graph in self.variables]

    def of_point(self, outputs: Sequence[Any], replace: dict[Any, Any] | None = None) -> list[Any]:
        """Graphs of the value variables, rewritten as graphs of the flat point."""
        pieces = {
            value: value.type.filter_variable(self.point[part].reshape(shape))
            for value, part, shape in zip(
                self.value_variables,
                self.coordinates.slices.values(),
                self.coordinates.shapes.values(),
                strict=True,
            )
        }
        if replace:
            outputs = clone_replace(list(outputs), replace)
        return _in_double(graph_replace(list(outputs), pieces, strict=False))


def _normal_likelihoods(model: pm.Model) -> dict[int, list[Any]]:
    """The residuals and the sd of each observed normal whose entries all have one sd."""
    found = {}
    for place, variable in enumerate(model.observed_RVs, len(model.free_RVs)):
        node = variable.owner
        if isinstance(node.op, pm.Normal.rv_type):
            mean, sd = model.replace_rvs_by_values(node.op.dist_params(node))
            observed = as_tensor(model.rvs_to_values[variable]).astype("float64")
            if all(sd.broadcastable):
                found[place] = [observed - mean, sd.astype("float64").squeeze()]
    return found


def _in_double(outputs: list[Any]) -> list[Any]:
    """PyTensor keeps 2.5 as a float32 and 197 as an int16, and takes their logs in float32."""

    def widen(node: Any, inputs: list[Any]) -> list[Any] | None:
        if isinstance(node.op, Elemwise) and _is_narrow(node):
            return node.op.make_node(*(given.astype("float64") for given in inputs)).outputs
        if isinstance(node.op, HasInnerGraph):  # its inner graph fixes the types that it takes
            pairs = zip(inputs, node.inputs, strict=True)
            inputs[:] = [new if new is old else new.astype(old.dtype) for new, old in pairs]
        return None

    return rebuilt(outputs, widen)


def _is_narrow(node: Any) -> bool:
    """JAX also takes float32 for a function of an int32, which is what pm.Data makes of counts."""
    dtype = node.outputs[0].dtype
    of_integers = not any(given.dtype.startswith("float") for given in node.inputs)
    is_cast = isinstance(node.op.scalar_op, Cast)
    return dtype in ("float16", "float32") or (dtype == "float64" and of_integers and not is_cast)


def _initial_point(model: pm.Model, initial_values: Any) -> dict[str, Array]:
    try:
        return initial_values(0)
    except (IndexError, AssertionError, ValueError):
        expressions = make_initial_point_expression(
            free_rvs=model.free_RVs,
            rvs_to_transforms=model.rvs_to_transforms,
            initval_strategies=model.rvs_to_initial_values,
        )
        # This raises the same fault under the variable's name.
        Interpreter([], plain(expressions), [rv.name for rv in model.free_RVs])({})
        raise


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
