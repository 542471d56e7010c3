"""What follows the discrete variables, given points of the continuous ones."""

from collections.abc import Callable, Hashable, Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np
import pytensor.tensor as pt
from pytensor.graph.replace import graph_replace

from bayesbench.core.kernel import Kernel
from bayesbench.core.layout import Layout
from bayesbench.discrete import families
from bayesbench.discrete.elimination import Backward
from bayesbench.discrete.graphs import DiscreteGraphs
from bayesbench.graphs.conversions import to_jax
from bayesbench.graphs.rewriting import flattened
from bayesbench.numerics import Array
from bayesbench.numerics.product import batches
from bayesbench.numerics.weighted import Moments

# Doubles in the tables of one batch of points.
BATCH_ELEMENTS = 2**21
# The coordinate of a probability that is one rounding error from its bound.
AT_BOUND = 36.0


class Drawn(NamedTuple):
    """A row for each draw. `values` has the entries, and `scalars` the target's `columns`.

    `edges` is (2, draws, summed entries): the chance that each had of the lower and the upper edge
    of its window, and `ends` that of the very last state of each edge. A draw is not
    `usable` if its point has no density.
    """

    values: Array
    scalars: Array
    log_chances: Array
    edges: Array
    ends: Array
    usable: Array


class Compiler(Protocol):
    """A target, which keeps what is compiled for it and runs that on its own data."""

    dim: int
    coordinates: Layout
    layout: Layout

    def run(self, key: Hashable, build: Callable[[], Any], *inputs: Array) -> list[Array]: ...


class Conditionals:
    """`columns` are the target's scalars that follow a discrete variable."""

    def __init__(self, target: Compiler, discrete: DiscreteGraphs, engine: Any) -> None:
        self.target, self.engine, self.variables = target, engine, discrete.variables
        self.summation, self.reporting = discrete.summation, discrete.reporting
        self.columns = _columns(target, list(self.reporting.layout.shapes))
        self.exact = self.reporting.exact

    def moments(self, points: Array) -> tuple[Array, Array]:
        """The conditional mean and variance of every scalar of the target."""

        def moments(point: Any, data: Sequence[Any]) -> list[Any]:
            return [self.engine.computed_scalars(point, data), *self.reporting.moments(point)]

        means, own, spread = self._run(moments, 2 * self.engine.width, points)
        variances = np.zeros_like(means)
        means[:, self.columns], variances[:, self.columns] = own, spread
        return means, variances

    def draw(self, points: Array, owners: Array, rng: np.random.Generator) -> Drawn:
        """One joint draw for each of `owners`, which are rows of `points` in rising order."""
        count, first = len(owners), self.variables.summed_entries
        values = np.tile(self.variables.start, (count, 1))
        log_chances, (edges, ends) = np.zeros(count), np.zeros((2, 2, count, first))
        if (summation := self.summation) is not None:
            elimination, each = summation.elimination, summation.each_entry
            lower, sizes = each(lambda window: window.lower), elimination.sizes
            inner, outer = each(lambda window: window.core[0]), each(lambda window: window.core[1])

            def conditionals(point: Any, _: Sequence[Any]) -> list[Any]:
                return elimination.conditionals(summation.tables(point)[0])

            cells = sum(step.cells for step in elimination.steps)
            for rows in batches(len(points), max(1, BATCH_ELEMENTS // cells)):
                mine = slice(*np.searchsorted(owners, [rows.start, rows.stop]))
                tables = self._run(conditionals, self.engine.width, points[rows])
                found = Backward(elimination, tables, owners[mine] - rows.start, rng)
                values[mine, :first] = lower + found.states
                with np.errstate(divide="ignore"):
                    log_chances[mine] = np.log(found.chances_of(found.states)).sum(axis=1)
                if inner.any() or (outer < sizes).any():
                    edges[:, mine] = found.chances(0 * inner, inner), found.chances(outer, sizes)
                    ends[0, mine] = found.chances_of(0 * inner) * (inner > 0)
                    ends[1, mine] = found.chances_of(sizes - 1) * (outer < sizes)

        usable = np.isfinite(log_chances)
        if not self.variables.predicted and (copied := self.reporting.copied).min() >= 0:
            return Drawn(values, values[:, copied], log_chances, edges, ends, usable)
        scalars, *parameters = self._run(self._given, 1, points[owners], values)
        for rv in self.variables.predicted:
            own = [parameters.pop(0).reshape(count, -1) for _ in families.parameters(rv)]
            drawn, valid = families.draw(rv, own, rng)
            values[:, self.variables.layout.slices[rv.name]] = drawn
            usable &= valid.all(axis=1)
        if self.variables.predicted:
            scalars = self._run(self._given, 1, points[owners], values)[0]
        return Drawn(values, scalars, log_chances, edges, ends, usable)

    def growing(self, points: Array, moments: Moments, limit: float) -> list[str]:
        """The variables whose windows may cut off over `limit` of a Deterministic's variance."""
        parents = self.reporting.parents[: len(self.columns)]
        derived = np.flatnonzero((parents >= 0) & (self.reporting.copied < 0))
        if (summation := self.summation) is None or not len(derived):
            return []
        parents, sizes = parents[derived], summation.elimination.sizes
        drawn = self.draw(points, np.arange(len(points)), np.random.default_rng(0))
        mean, sd = (part[self.columns[derived]] for part in moments)
        heavy = np.zeros(len(derived), bool)
        for chances, state in zip(drawn.ends[..., parents], (0, sizes - 1), strict=True):
            if chances.any():
                drawn.values[:, : len(sizes)] = summation.each_entry(lambda w: w.lower) + state
                scalars = self._run(self._given, 1, points, drawn.values)[0][:, derived]
                with np.errstate(all="ignore"):
                    shares = np.nanmax(chances * ((scalars - mean) / sd) ** 2, axis=0, initial=0)
                heavy |= (shares * sizes[parents] > limit) & (sd > 0)
        return list(dict.fromkeys(map(self.variables.layout.name_at, parents[heavy])))

    def _given(self, point: Any, values: Any, _: Sequence[Any]) -> list[Any]:
        return self.reporting.given(point, values)

    def points_of(self, rows: Array) -> Array:
        """The points at which the continuous variables take their values in rows of scalars."""
        target = self.target
        names = [name for name in target.coordinates.shapes if name in target.layout.shapes]
        if not names:
            return np.zeros((len(rows), target.dim))
        columns = _columns(target, names)

        def build() -> Kernel:
            model = self.variables.graph.model
            row, swaps, graphs = pt.vector(shape=columns.shape, dtype="float64"), {}, []
            for name in names:
                rv, places = model[name], np.searchsorted(columns, target.layout.columns(name))
                swaps[rv] = rv.type.filter_variable(row[places])
                transform = model.rvs_to_transforms[rv]
                graphs.append(transform.forward(rv, *rv.owner.inputs) if transform else rv)
            swaps |= {rv: model.rvs_to_values[rv] for rv in model.observed_RVs}
            point = self.variables.of_point(graph_replace([flattened(graphs)], swaps, strict=False))
            forward = to_jax([row], [], point, singular=False)
            return Kernel(lambda row, _: list(forward(row)), [columns.shape], self.engine.data, 1)

        [points] = target.run("points of scalars", build, rows[:, columns])
        return np.nan_to_num(points, nan=np.nan, posinf=AT_BOUND, neginf=-AT_BOUND)

    def _run(self, function: Any, width: int, *inputs: Array) -> list[Array]:
        shapes = [array.shape[1:] for array in inputs]
        return self.target.run(
            ("discrete", function.__name__),
            lambda: Kernel(function, shapes, self.engine.data, width),
            *inputs,
        )


def _columns(target: Compiler, names: Sequence[str]) -> Array:
    return np.concatenate([target.layout.columns(name).ravel() for name in names])
