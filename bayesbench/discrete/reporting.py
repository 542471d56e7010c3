"""The reported variables that follow discrete ones, as JAX functions of a point."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import pytensor.tensor as pt

from bayesbench.core.layout import Layout
from bayesbench.discrete import families
from bayesbench.discrete.elimination import picked
from bayesbench.discrete.summation import Summation
from bayesbench.discrete.variables import Variables


class Reporting:
    """`layout` lays those variables out. Their scalars are `exact` if a point gives their mean and
    variance: each follows one summed entry at most, or is a copy of a predicted one. The others,
    such as a total over many sites, have only draws to go by. `parents` has that one entry, or -1.
    """

    def __init__(
        self, variables: Variables, summation: Summation | None, graphs: dict[str, Any]
    ) -> None:
        self.variables, self.summation, model = variables, summation, variables.graph.model
        shapes = [variables.layout.shapes[rv.name] for rv in variables.predicted]
        parameters, means, variances = list[Any](), list[Any](), list[Any]()
        for rv, shape in zip(variables.predicted, shapes, strict=True):
            given = variables.written(model.replace_rvs_by_values(families.parameters(rv)))
            parameters += [pt.broadcast_to(parameter, shape) for parameter in given]
            wide = (parameter.astype("float64") for parameter in parameters[-len(given) :])
            mean, variance = families.MOMENTS[rv.owner.op.name](*wide)
            means, variances = [*means, mean], [*variances, variance]
        self._graphs = variables.of_point([*graphs.values(), *means, *variances, *parameters])
        self._quantities = count = len(self._graphs) - len(parameters)
        names = [*graphs, *2 * [rv.name for rv in variables.predicted]]
        scopes = variables.scopes(variables.interpreter(self._graphs[:count], names))
        self.layout = Layout({n: m.shape for n, m in zip(graphs, scopes.marks, strict=False)})

        # The quantities are the scalars, then the predicted entries' means, then their variances.
        marks, size = np.concatenate([mark.ravel() for mark in scopes.marks]), self.layout.size
        alone = scopes.alone(marks)
        self.parents = np.where(alone < variables.summed_entries, alone, -1)
        known = (marks == 0) | (self.parents >= 0)
        self.copied = scopes.copied(marks[:size])
        predicted = self.copied - variables.summed_entries
        self._sources = np.where(predicted >= 0, size + predicted, np.arange(size))
        self._is_predicted = predicted >= 0
        self._spreads = self._sources + self._is_predicted * (len(marks) - size) // 2
        self.exact = known[self._sources] & known[self._spreads]

    @cached_property
    def _function(self) -> Callable[..., Any]:
        return self.variables.to_jax(self._graphs)

    def _at(self, point: Any, values: Any) -> tuple[Any, Sequence[Any]]:
        given = self.variables.layout.split(values.astype(int)).values()
        found = [jnp.asarray(part, float) for part in self._function(point, *given)]
        count = self._quantities
        return jnp.concatenate([part.ravel() for part in found[:count]]), found[count:]

    def given(self, point: Any, values: Any) -> list[Any]:
        """The scalars at these values of the entries, then the predicted variables' parameters."""
        quantities, parameters = self._at(point, values)
        return [quantities[: self.layout.size], *parameters]

    def moments(self, point: Any) -> tuple[Any, Any]:
        """Each scalar's conditional mean and variance, or zeros if it is not `exact`."""
        means = self._at(point, jnp.asarray(self.variables.start))[0]
        variances = jnp.zeros_like(means)
        if self.summation is not None:
            elimination = self.summation.elimination
            marginals = elimination.marginals(self.summation.tables(point)[0])
            for size in np.unique(elimination.sizes[self.parents[self.parents >= 0]]):
                alike = [pair for pair in marginals if len(pair[1]) == size]
                entries = np.concatenate([entries for entries, _ in alike])
                columns = np.flatnonzero(np.isin(self.parents, entries))
                order = np.argsort(entries)
                places = order[np.searchsorted(entries[order], self.parents[columns])]
                masses = picked(jnp.concatenate([mass for _, mass in alike], axis=1), places)
                values = jnp.where(masses > 0, picked(self._in_states(point, size), columns), 0)
                # About the likeliest value, so that a constant has no variance from rounding.
                origin = jnp.take_along_axis(values, masses.argmax(axis=0)[None], axis=0)[0]
                mean = origin + (masses * (values - origin)).sum(axis=0)
                means = means.at[columns].set(mean)
                variances = variances.at[columns].set((masses * (values - mean) ** 2).sum(axis=0))
        variances = variances[self._sources] + jnp.where(
            self._is_predicted, means[self._spreads], 0
        )
        return jnp.where(self.exact, means[self._sources], 0), jnp.where(self.exact, variances, 0)

    def _in_states(self, point: Any, count: int) -> Any:
        """(count, quantities), with every summed entry in each of its states in turn."""
        assert self.summation is not None
        lower, sizes = (
            self.summation.each_entry(lambda w: w.lower),
            self.summation.elimination.sizes,
        )
        rest = self.variables.start[len(lower) :]

        def in_state(state: Any) -> Any:
            return self._at(point, jnp.concatenate([lower + jnp.minimum(state, sizes - 1), rest]))[
                0
            ]

        return jax.vmap(in_state)(jnp.arange(count))
