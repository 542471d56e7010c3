"""What a method sees of a model."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from copy import copy
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

import numpy as np

from bayesbench.core.context import Context
from bayesbench.core.errors import NotApplicable
from bayesbench.core.limits import require_dense
from bayesbench.numerics import Array
from bayesbench.numerics.weighted import Sample

if TYPE_CHECKING:
    import pymc as pm

    from bayesbench.core.meter import CompileMeter
    from bayesbench.discrete.conditionals import Conditionals
    from bayesbench.model.program import Bound
    from bayesbench.model.starts import Starts

# Numbers that are touched between two looks at a deadline.
UNINTERRUPTED = 2**24


class Target:
    """An unnormalised log density on R^dim, with the Jacobians of PyMC's transforms included.

    Points are the rows of an (n, dim) array. `coordinates` lays the free variables out along a
    point, and `layout` lays the free variables and Deterministics out along a row of scalars.

    `model` is the user's own, for methods that wrap other packages, and may change at any time.
    All else comes from `frozen`. `data` are the arguments of the compiled functions.
    """

    def __init__(
        self,
        model: "pm.Model",
        bound: "Bound",
        context: Context,
        variables: Sequence[str] | None,
        meter: "CompileMeter",
    ) -> None:
        self.model, self.bound, self.context, self.meter = model, bound, context, meter
        self.compiled, self.frozen, self.data = bound.compiled, bound.frozen, bound.arguments
        self.coordinates, self.layout = self.compiled.graph.coordinates, bound.layout
        self.dim = self.coordinates.size
        # The scalars that the summary and the promise cover.
        self.covered = np.full(self.layout.size, variables is None)
        for name in variables or ():
            self.covered[self.layout.columns(name)] = True
        # The size of the largest array behind one evaluation: a guide to its cost.
        self.cost = self.compiled.engine.width
        # The user's own starts, which are the first rows of `starts`.
        self.initvals = np.empty((0, self.dim))
        meter.parts[self.compiled] = self.compiled.seconds
        # The comparison with PyMC needs these, whatever the method.
        self.compiled.parts.charge(meter, "agreement", "density", "scalars")

    @property
    def labels(self) -> list[str]:
        return self.layout.labels

    @property
    def evaluations(self) -> int:
        return self.context.evaluations

    @property
    def starts(self) -> Array:
        """Any `initvals`, PyMC's initial point, then a fixed spread. The density may be zero."""
        return np.vstack([self.initvals, self._spread.points])

    @cached_property
    def _spread(self) -> "Starts":
        from bayesbench.model.starts import prior_draws

        source = self.part("prior draws", partial(prior_draws, self.compiled.graph))
        start, data, seed = self.bound.start, self.frozen.data, self.context.stream()
        # New observations leave the starts as they are. Keeping `used` keeps its identities valid.
        used = [data[shared] for shared in source.function.data]
        key = seed, start.tobytes(), *map(id, used)
        kept = self.compiled.start_points
        return kept.get(key, lambda: (source.starts(start, data, seed), used), self.meter)[0]

    def starting_from(self, initvals: Array) -> "Target":
        other = copy(self)
        other.initvals = initvals
        return other

    def leaving_out(self, columns: Array) -> "Target":
        """The same density, whose checks do not cover these scalars."""
        other = copy(self)
        other.covered = self.covered & ~np.isin(np.arange(self.layout.size), columns)
        return other

    @property
    def surely_proper(self) -> bool:
        """Whether every prior can be drawn from, with no Potential to undo that."""
        return not self.frozen.model.potentials and self._spread.all_drawn

    @property
    def rugged(self) -> bool:
        """Whether the model has the kind of part that makes local modes likely."""
        return self.compiled.graph.rugged

    def log_density(self, points: Array) -> Array:
        """Minus infinity wherever the model's density is not a finite number."""
        self.context.spend(len(points))
        [values] = self.run("density", self.compiled.engine.compile_density, points)
        return np.where(np.isfinite(values), values, -np.inf)

    def gradient(self, points: Array) -> tuple[Array, Array]:
        """Log densities and gradients, in any dimension. Each point counts as one evaluation."""
        self.context.spend(len(points))
        values, gradients = self.run("gradient", self.compiled.engine.compile_gradient, points)
        return np.where(np.isfinite(values), values, -np.inf), gradients

    @cached_property
    def jax_log_density(self) -> Callable[[Any], Any]:
        """A pure function of one point, for `jax.grad`, `jit` and `vmap`. Calls go uncounted."""
        return self.compiled.engine.log_density_of(self.data)

    @property
    def program(self) -> tuple[Callable[[Any, Any], Any], Any]:
        """The log density as a JAX function of (point, data), and this target's data."""
        return self.compiled.engine.log_density_with_data(), self.data

    @property
    def counted(self) -> bool:
        """Whether `evaluations` is the whole count."""
        return "jax_log_density" not in vars(self)

    def cut_off(self, points: Array) -> Array:
        """Where the density is missing only because log-gamma's argument is too large for us."""
        points = np.asarray(points, float)
        cut = np.zeros(len(points), bool)
        if not self.part("has cut", self.compiled.engine.has_cut):
            return cut
        missing = self.log_density(points) == -np.inf
        if missing.any():
            [uncut] = self.run("uncut", self.compiled.engine.compile_uncut, points[missing])
            cut[missing] = np.isfinite(uncut)
        return cut

    def derivatives(self, points: Array) -> tuple[Array, Array, Array]:
        """Log densities, gradients and Hessians. Each point counts as one evaluation."""
        require_dense(self.dim)
        self.context.spend(len(points))
        build = self.compiled.engine.compile_derivatives
        values, gradients, hessians = self.run("derivatives", build, points)
        return np.where(np.isfinite(values), values, -np.inf), gradients, hessians

    def scalars(self, points: Array) -> Array:
        """For each point, the value of every label on its own scale.

        A discrete variable has its conditional mean. What follows several of them at once is zero.
        """
        if self.conditionals is not None:
            return self.conditionals.moments(points)[0]
        [scalars] = self.run("scalars", self.compiled.engine.compile_scalars, points)
        return scalars[:, self.bound.columns]

    def sample_at(self, points: Array, weights: Array) -> Sample:
        """Points without weight are left out, because scalars there may not be finite."""
        if not (kept := weights != 0).all():
            points, weights = points[kept], weights[kept]
        if self.conditionals is None:
            return Sample(self.scalars(points), weights)
        means, variances = self.conditionals.moments(points)
        return Sample(means, weights, variances)

    @cached_property
    def conditionals(self) -> "Conditionals | None":
        """The discrete variables given a point, if the model has any."""
        if self.compiled.graph.discrete is None:
            return None
        from bayesbench.discrete.conditionals import Conditionals

        return Conditionals(self, self.compiled.graph.discrete, self.compiled.engine)

    def without_discrete(self) -> "Target":
        """The same density, whose scalars cost no sums. Those of discrete variables are zero."""
        other = copy(self)
        other.conditionals = None
        return other

    def require_continuous(self, what: str, advice: str = "Try `auto`.") -> None:
        if discrete := self.compiled.graph.discrete:
            raise NotApplicable(f"{what} cannot take the discrete {discrete.name!r}. {advice}")

    @cached_property
    def transformed(self) -> Array:
        """Which coordinates belong to a variable that PyMC transforms."""
        model = self.compiled.graph.model
        flags = [
            model.rvs_to_transforms[model[name]] is not None for name in self.coordinates.slices
        ]
        return np.repeat(
            flags, [part.stop - part.start for part in self.coordinates.slices.values()]
        )

    @cached_property
    def elementwise(self) -> Array:
        """For each coordinate, the scalar that is a monotone function of it alone, or -1."""
        columns = np.full(self.dim, -1)
        for name in self.compiled.graph.elementwise_names:
            columns[self.coordinates.slices[name]] = self.layout.columns(name).ravel()
        return columns

    def culprit(self, point: Array) -> str:
        """The names of the model's terms that are not finite at `point`."""
        graph = self.compiled.graph
        sums = self.evaluate("sums", lambda: [term.sum() for term in graph.terms], point[None])
        pairs = zip(graph.term_names, sums, strict=True)
        return ", ".join(repr(name) for name, value in pairs if not np.isfinite(value[0]))

    def evaluate(
        self, key: Hashable, graphs: Callable[[], Sequence[Any]], points: Array
    ) -> list[Array]:
        """Other graphs of the model's value variables at each point, compiled once by `key`."""
        return self.run(key, lambda: self.compiled.engine.compile_graphs(graphs()), points)

    def part[T](self, key: Hashable, build: Callable[[], T], of_data: bool = False) -> T:
        """What `build` makes, made once for the model; or for each set of data, if `of_data`.

        Other fits share it, so it must not change, nor hold a target.
        """
        return (self.bound if of_data else self.compiled).parts.get(key, build, self.meter)

    def run(self, key: Hashable, build: Callable[[], Any], *inputs: Array) -> list[Array]:
        kernel, rows = self.part(key, build), [np.asarray(given, float) for given in inputs]
        # PyTensor's engine may call a user's slow code for each row.
        step = max(1, UNINTERRUPTED // self.cost) if self.compiled.engine.name == "jax" else 1
        if not self.context.has_deadline or len(rows[0]) <= step:
            return kernel(rows, self.data)
        parts = []
        for start in range(0, len(rows[0]), step):
            self.context.spend(0)
            parts.append(kernel([given[start : start + step] for given in rows], self.data))
        return [np.concatenate(each) for each in zip(*parts, strict=True)]

    def compiling(self, part: Hashable) -> AbstractContextManager[None]:
        """For graphs and compiled code that no other fit will use."""
        from bayesbench.model.program import compiling

        return compiling(self.meter, part)

    @contextmanager
    def running_method(self) -> Iterator[None]:
        """Inside it JAX has our settings, and what a method compiles counts as compilation."""
        from bayesbench.core.jax_scope import jax_scope

        with jax_scope(), self.meter.watching_jax():
            yield

    def compile_seconds(self) -> float:
        """What the parts used so far cost to compile, whichever fit paid for them."""
        return sum(self.meter.parts.values())
