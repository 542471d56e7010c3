"""What the searches, rules and checks need of a density."""

from collections.abc import Callable, Hashable
from typing import Any, Protocol

from bayesbench.core.context import Context
from bayesbench.core.layout import Layout
from bayesbench.numerics import Array
from bayesbench.numerics.weighted import Sample


class Density(Protocol):
    """An unnormalised log density on R^dim, and the scalars whose moments are wanted.

    A model's target is one, and so is its marginal over the outer variables. The same points
    always give the same values. `context` is only told of the work that they cost.
    """

    dim: int
    context: Context
    # The free variables along a point, the scalars along a row, and those that are promised.
    coordinates: Layout
    layout: Layout
    covered: Array

    @property
    def starts(self) -> Array:
        """The initial point, then a seeded spread of others on the scale of the prior."""

    @property
    def transformed(self) -> Array:
        """Which coordinates belong to a variable that PyMC transforms."""

    @property
    def elementwise(self) -> Array:
        """For each coordinate, the scalar that is a monotone function of it alone, or -1."""

    @property
    def rugged(self) -> bool:
        """Whether the model has the kind of part that makes local modes likely."""

    @property
    def surely_proper(self) -> bool: ...

    def log_density(self, points: Array) -> Array: ...

    def derivatives(self, points: Array) -> tuple[Array, Array, Array]:
        """Log densities, gradients and Hessians."""

    def scalars(self, points: Array) -> Array: ...

    def sample_at(self, points: Array, weights: Array) -> Sample:
        """The scalars at the points that have weight, or their conditional moments there."""

    def cut_off(self, points: Array) -> Array:
        """Where the density is missing because it could not be computed, and not truly zero."""

    def culprit(self, point: Array) -> str:
        """The names of the model's terms that are not finite at `point`."""


class Compilable(Density, Protocol):
    """A density that JAX can differentiate and compile into other programs."""

    # The size of the largest array behind one evaluation.
    cost: int

    @property
    def program(self) -> tuple[Callable[[Any, Any], Any], Any]:
        """The log density as a function of (point, data), and the data."""

    def gradient(self, points: Array) -> tuple[Array, Array]:
        """Log densities and gradients."""

    def part[T](self, key: Hashable, build: Callable[[], T]) -> T:
        """What `build` compiles, made once for all data."""
