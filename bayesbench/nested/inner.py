"""The integral over the latent variables at given outer points: what a field and groups share."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any, NamedTuple, Self

import jax.numpy as jnp
import numpy as np

from bayesbench.core.findings import Finding
from bayesbench.core.kernel import Kernel
from bayesbench.model.target import Target
from bayesbench.nested.newton import QUADRATIC
from bayesbench.nested.split import NO_GROUP, Split
from bayesbench.numerics import Array
from bayesbench.numerics.product import BATCH_ELEMENTS
from bayesbench.numerics.weighted import Moments

# A batch has at least so many outer points, to give each core some.
FEWEST_ROWS = 4
# In sds. The inner integral is examined at the outer mode, and this far from it along each axis.
AXIS_RADIUS = 2.0
# With less work at each outer point, a surrogate would cost more than it saves.
DEAR = 4000


@dataclass(frozen=True)
class Modes:
    """The conditional mode at each `outer` point, with its precision's factor and diagonal.

    `heights` are the log densities there, and `log_integrals` are Laplace's. Where a search failed,
    both are minus infinity, and the centre is the point at which it stopped.
    """

    outer: Array
    centres: Array
    factors: Array
    curvatures: Array
    heights: Array
    log_integrals: Array

    def __getitem__(self, rows: Array | slice | list[int]) -> Self:
        return type(self)(*(getattr(self, part.name)[rows] for part in fields(self)))

    def __setitem__(self, rows: Array, other: Self) -> None:
        for part in fields(self)[1:]:
            getattr(self, part.name)[rows] = getattr(other, part.name)

    def __len__(self) -> int:
        return len(self.outer)

    @property
    def found(self) -> Array:
        return np.isfinite(self.heights)


class Schedule(NamedTuple):
    """Of chains: the transitions that anneal them, those that give draws, and the steps in each."""

    temperatures: int
    draws: int
    steps: int
    # How many of those draws are set against a neighbouring outer point.
    bridged: int = 2


class Simulation(NamedTuple):
    """`draws` of the scalars are (rows, transitions, chains, scalars). Each has a Gaussian twin,
    which lies near it, and has exactly the `means` and `variances` of `Inner.moments`.

    The points `visited` have the draws' moments with less noise, each counting as `shares` draws.
    Chains measure the log of the true integral over Laplace's by their `log_weights`, and by their
    `ends`, which `Inner.rises` takes. Some may be `stuck` where they began.
    """

    draws: Array
    twins: Array
    means: Array
    variances: Array
    visited: Array
    shares: Array
    log_weights: Array
    stuck: Array
    ends: tuple[Array, ...] = ()

    @classmethod
    def direct(cls, draws: Array, twins: Array, means: Array, variances: Array) -> Self:
        shares, zeros = np.ones(draws.shape[:2]), np.zeros((len(draws), 1))
        return cls(draws[:, None], twins[:, None], means, variances, draws, shares, zeros, zeros)


@dataclass(frozen=True, eq=False)
class Inner(ABC):
    """Latent points are in its own coordinates, which `basis` takes to the target's."""

    target: Target
    split: Split

    @property
    @abstractmethod
    def basis(self) -> Any: ...

    @property
    @abstractmethod
    def work(self) -> int:
        """About how many numbers one Newton step at one outer point passes over."""

    @property
    @abstractmethod
    def converged(self) -> float:
        """The squared distance from a mode, in sds, that no longer changes its integral."""

    @property
    @abstractmethod
    def diagnostics(self) -> dict[str, Any]: ...

    @property
    def schedules(self) -> Sequence[Schedule]:
        """In order of cost. There are none if the integral and the draws need no chains."""
        return ()

    @property
    def exact(self) -> Array:
        """The scalars whose `moments` need no draws."""
        return self.split.scalar_groups == NO_GROUP

    @abstractmethod
    def evaluations(self, schedule: Schedule | None = None) -> int:
        """Of the target at one outer point, with a simulation if there is a schedule."""

    @abstractmethod
    def row_size(self, points: int) -> int:
        """The doubles that one outer point holds, with so many latent points."""

    @abstractmethod
    def _climbed(
        self, outer: Array, starts: Array, pinned: Array, within: float, floor: float
    ) -> list[Array]:
        """The fields of `Modes` after the first, and the iterations."""

    def climb(
        self, outer: Array, starts: Array, within: float, floor: float = -np.inf, pinned: Any = 0
    ) -> Modes:
        """Newton's method. Where Laplace's log integral is far below `floor`, it may stop early."""
        starts, pinned = (np.broadcast_to(a, (len(outer), self.size)) for a in (starts, pinned))
        within = max(within, QUADRATIC * self.split.quadratic)
        self.target.context.spend(0)
        *found, iterations = self._climbed(outer, starts, pinned, within, floor)
        self.target.context.spend(int(iterations.sum()))
        return Modes(outer, *found)

    def log_integrals(self, modes: Modes) -> Array:
        return modes.log_integrals

    @abstractmethod
    def moments(self, modes: Modes) -> tuple[Array, Array, Array]:
        """The log integrals, and each scalar's conditional mean and variance, with no draws."""

    @abstractmethod
    def simulate(self, modes: Modes, schedule: Schedule | None, rng: Any) -> Simulation: ...

    def rises(self, modes: Modes, *ends: Array) -> Array:
        """Of the log of the true integral over Laplace's, from each row to the next, in a ring."""
        return np.zeros(len(modes))

    @abstractmethod
    def draws(self, modes: Modes, each: int, schedule: Schedule | None, rng: Any) -> Array:
        """(rows, each, scalars), from the joint conditional posterior."""

    @abstractmethod
    def refined(self, homes: Modes, tolerance: float) -> tuple[Self, list[Finding]]:
        """The integral that serves at the outer mode and the points around it, and its error."""

    @abstractmethod
    def tails(self, homes: Modes, moments: Moments, among: Array) -> Iterator[list[Array]]:
        """For each search: each scalar's share of variance beyond the inner points, at each home.

        The first of the `homes` is at the outer mode, and only the scalars `among` matter.
        """

    @abstractmethod
    def coupling(self, home: Modes) -> Any:
        """A sparse matrix, with an entry for each pair of coordinates that meet in some term."""

    @abstractmethod
    def part_of(self, points: Array) -> Array:
        """The latent coordinates of whole points."""

    @property
    @abstractmethod
    def _arguments(self) -> tuple[Hashable, list[Any]]:
        """A key for all that the compiled code depends on, and its data, with the target's last."""

    @property
    def size(self) -> int:
        return self.split.blocks.size

    @cached_property
    def owners(self) -> Array:
        """For each coordinate, the place of its variable among the target's."""
        basis = self.basis.tocsc()
        firsts = basis.indices[basis.indptr[:-1]]
        return variable_numbers(self.target)[self.split.blocks.ravel()[firsts]]

    @cached_property
    def checked(self) -> Array:
        """The scalars that are promised, and the latent ones, on which the log integral rests."""
        checked = self.target.covered.copy()
        for name in self.split.latent:
            checked[self.target.layout.columns(name)] = True
        return checked

    def batches(self, count: int, points: int = 1, fewest: int = FEWEST_ROWS) -> list[Array]:
        rows = max(fewest, BATCH_ELEMENTS // self.row_size(points))
        return np.array_split(np.arange(count), -(-count // rows)) if count else []

    def join(self, outer: Array, latent: Array) -> Array:
        """Whole points, from one outer point and any number of latent ones."""
        points = np.empty((len(latent), self.target.dim))
        points[:, self.split.outer] = outer
        points[:, self.split.blocks.ravel()] = (self.basis @ latent.T).T
        return points

    def gradients(self, outer: Array, latent: Array) -> Array:
        _, gradients = self.target.gradient(self.join(outer, latent))
        return gradients[:, self.split.blocks.ravel()] @ self.basis

    def outer_scalars(self, outer: Array) -> Array:
        """Those that depend on no latent variable, at no cost for the others."""
        target, chosen = self.target, self.split.scalar_groups == NO_GROUP

        def outer_scalars(outer: Any, data: Sequence[Any]) -> list[Any]:
            point = whole_point(self.split, outer, jnp.zeros(self.size))
            variables = jax_engine(target).variables(point, data[1:])
            parts = zip(variables, target.layout.slices.values(), strict=True)
            values = [value.ravel().astype(float) for value, part in parts if chosen[part].all()]
            return [jnp.concatenate(values)]

        return self._run(outer_scalars, 1, outer)[0]

    def _run(self, function: Callable[..., Any], width: int, *inputs: Array) -> list[Array]:
        (key, data), shapes = self._arguments, tuple(array.shape[1:] for array in inputs)
        name = function.__name__, shapes, key
        kernel = self.target.part(name, lambda: Kernel(function, shapes, data, width))
        return kernel(inputs, data, lambda: self.target.context.spend(0))


def jax_engine(target: Target) -> Any:
    """A split is found only for a model that JAX can take."""
    return target.compiled.engine


def variable_numbers(target: Target) -> Array:
    sizes = [part.stop - part.start for part in target.coordinates.slices.values()]
    return np.repeat(np.arange(len(sizes)), sizes)


def whole_point(split: Split, outer: Any, latent: Any) -> Any:
    """Traced by JAX. Slices are much faster than a gather, above all in the gradient."""
    point = jnp.concatenate([outer, latent.ravel()])
    order = np.argsort(np.concatenate([split.outer, split.blocks.ravel()]))
    ends = (np.diff(order) != 1) | (order[1:] == len(split.outer))
    runs = np.split(order, np.flatnonzero(ends) + 1)
    if len(runs) > 2 * (len(split.latent) + 1):
        return point[order]
    return jnp.concatenate([point[run[0] : run[-1] + 1] for run in runs])
