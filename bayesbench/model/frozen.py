"""A model as it was when it was fitted, whatever has been done to it or to its arrays since.

The nodes of a graph never change. What can are a model's lists of variables, its `pm.Data`, and
the arrays that constants hold, which may be the user's own. Those are copied. Shared variables
stay in the graphs as mere names for the data, and are read nowhere but here.
"""

from collections.abc import Iterator, Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pymc as pm
import scipy.sparse
from pymc.logprob.abstract import _logprob
from pytensor.graph import Variable
from pytensor.graph.basic import Constant, equal_computations
from pytensor.graph.traversal import ancestors, graph_inputs

from bayesbench.core.errors import BayesBenchError
from bayesbench.graphs.function import PYTENSOR, Data
from bayesbench.graphs.rewriting import as_tensor, data_behind, inner_variables, replaced
from bayesbench.model.integrable import check_integrable, copy_of
from bayesbench.model.normalised import has_users_logp

# Below this size, comparing bytes is quicker than comparing numbers.
SMALL = 1000

# An array that the user may edit, and our copy of it.
type Copied = tuple[Any, Any]


@dataclass(frozen=True, eq=False)
class ModelCopy:
    """All of a model but its data. `terms` are those of PyMC's log density.

    `shared` variables go by the container that their clones also have, and `constants` by the
    identity of their array. PyTensor gives no way to put a copy in the body of a scan, so
    `inner_constants` can only be watched. `hand_written` has the graphs that users' own functions
    gave, which may read anything.
    """

    model: pm.Model
    terms: list[Any]
    shared: Mapping[Any, Any]
    constants: Mapping[int, Copied]
    inner_constants: list[Copied]
    hand_written: Mapping[Any, Any]

    def describes(self, model: pm.Model) -> bool:
        old, new = _parts(self.model), _parts(model)
        return (
            len(old) == len(new)
            and all(one is other for one, other in zip(old, new, strict=True))
            and all(_same(*pair) for pair in (*self.constants.values(), *self.inner_constants))
            and all(_still_gives(*pair) for pair in self.hand_written.items())
        )

    def detached(self, graphs: Sequence[Any]) -> list[Any]:
        """Graphs of the model's variables, with our copies in place of the user's arrays."""
        if not all(_same(*pair) for pair in self.inner_constants):
            raise BayesBenchError(
                "An array inside a scan or a CustomDist was edited in place after this fit. "
                "Fit the model again."
            )
        copies = {
            root: type(root)(root.type, self.constants[id(root.data)][1], root.name)
            for root in _constants(graph_inputs(graphs))
            if id(root.data) in self.constants
        }
        originals = {root: self.shared.get(root.container, root) for root in data_behind(graphs)}
        return replaced(graphs, copies | originals)


@dataclass(frozen=True, eq=False)
class Frozen:
    """`data` has the value of each shared variable."""

    copy: ModelCopy
    data: Data
    coords: Mapping[str, Sequence[Any]]

    @property
    def model(self) -> pm.Model:
        """For its variables and their graphs. Its `pm.Data` may hold other values by now."""
        return self.copy.model


def freeze(model: pm.Model, last: Frozen | None = None, given: Data | None = None) -> Frozen:
    """It shares with `last` all that is unchanged. `given` data stand for the model's own."""
    if last is None or not last.copy.describes(model):
        check_integrable(model)
        with PYTENSOR:
            last = Frozen(_copied(model), {}, {})
    data = {}
    for shared in last.copy.shared.values():
        value = given[shared] if given and shared in given else shared.get_value(borrow=True)
        old = last.data.get(shared)
        data[shared] = old if old is not None and _same(value, old) else deepcopy(value)
    coords = {dim: values for dim, values in model.coords.items() if values is not None}
    return replace(
        last,
        data=last.data if _identical(data, last.data) else data,
        coords=last.coords if _identical(coords, last.coords) else coords,
    )


def _copied(original: pm.Model) -> ModelCopy:
    model = copy_of(original)
    terms = [as_tensor(term) for term in model.logp(sum=False)]
    own = [part for part in _parts(model) if isinstance(part, Variable)]
    graphs = [*terms, *own]
    inner = {id(root.data): root.data for root in _constants(inner_variables(ancestors(graphs)))}
    outer = {id(root.data): root.data for root in _constants(graph_inputs(graphs))}
    custom = [v for v in ancestors(model.basic_RVs) if v.owner and has_users_logp(v.owner.op)]
    written = {variable: _term(variable) for variable in custom if hasattr(variable, "dtype")}
    return ModelCopy(
        model,
        terms,
        {shared.container: shared for shared in (*data_behind(graphs), *data_behind(own))},
        {key: (array, deepcopy(array)) for key, array in outer.items()},
        [(array, deepcopy(array)) for array in inner.values()],
        # A function that makes a new Op at each call cannot be compared with itself.
        {rv: term for rv, term in written.items() if _still_gives(rv, term)},
    )


def _parts(model: pm.Model) -> list[Any]:
    return [
        *(*model.free_RVs, *model.observed_RVs, *model.potentials, *model.deterministics),
        *(*model.named_vars.values(), *model.named_vars_to_dims.values()),
        *(*model.rvs_to_values.values(), *model.rvs_to_transforms.values()),
        *(*model.rvs_to_initial_values.values(), *model.dim_lengths.values()),
    ]


def _term(variable: Any) -> Any:
    """With copies of its constants, so that it can be compared with a later one."""
    term = as_tensor(_logprob(variable.owner.op, (variable,), *variable.owner.inputs))
    roots = _constants(graph_inputs([term]))
    return replaced([term], {root: type(root)(root.type, root.data.copy()) for root in roots})[0]


def _still_gives(variable: Any, term: Any) -> bool:
    with PYTENSOR:
        return equal_computations([_term(variable)], [term])


def _constants(variables: Any) -> Iterator[Any]:
    for variable in variables:
        if isinstance(variable, Constant) and (
            isinstance(variable.data, np.ndarray) or scipy.sparse.issparse(variable.data)
        ):
            yield variable


def _identical(one: Mapping[Any, Any], other: Mapping[Any, Any]) -> bool:
    return len(one) == len(other) and all(other.get(key) is value for key, value in one.items())


def _same(one: Any, other: Any) -> bool:
    if one.shape != other.shape:
        return False
    if not isinstance(one, np.ndarray | np.generic):  # a sparse matrix
        return not (one != other).nnz
    if one.size < SMALL:
        return one.tobytes() == other.tobytes()
    return np.array_equal(one, other) or np.array_equal(one, other, equal_nan=True)
