"""A latent field as arrays see it: conditional modes, and points in standard coordinates."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import jax
import numpy as np
from scipy import sparse
from scipy.sparse.linalg import splu

from bayesbench.core.kernel import CHUNK_ELEMENTS
from bayesbench.model.target import Target
from bayesbench.nested.blocks import FieldSummits
from bayesbench.nested.field.directions import directions
from bayesbench.nested.field.kernels import FieldKernels
from bayesbench.nested.field.program import Program
from bayesbench.nested.field.sparsity import Sparsity
from bayesbench.nested.latent_density import LatentDensity
from bayesbench.numerics import Array

# Points of a field are evaluated in bundles that share an outer point, and so share all the work
# that depends on it alone, such as the Cholesky factor of a Gaussian process.
# A long field has smaller bundles, of about so many numbers, which stay in the processor's cache.
BUNDLE, BUNDLE_ELEMENTS = 16, 2**18
STAND_IN_PAIRS = 8
# The width of work that gains nothing from having several outer points in a vector.
ONE_AT_A_TIME = CHUNK_ELEMENTS


@dataclass(frozen=True)
class Expansion:
    """For each row. `slopes` are for `FieldDensity.linear`, whose exact `variances` these are."""

    outer_gradients: Array
    shifts: Array
    slopes: Array
    variances: Array


class FieldDensity(LatentDensity):
    """Centres are in the field's own coordinates. Standard points are (rows, points, size)."""

    def __init__(self, target: Target, outer: Array, latent: Array) -> None:
        super().__init__(target, outer, latent)
        self.program = target.part(("program", latent.tobytes()), self._traced)
        self.use(Sparsity.dense(), sparse.eye_array(latent.size, format="csr"))

    def _traced(self) -> Program:
        def everything(outer: Any, latent: Any, data: Any) -> list[Any]:
            whole = self._whole(outer, latent)
            return [*self._density(whole, data), *self.engine.variables(whole, data)]

        point = np.zeros(self.outer_size), np.zeros(self.latent.size)
        return Program(everything, *point, self.target.data)

    def use(self, plan: Sparsity, basis: Any) -> None:
        """`basis` takes the plan's coordinates to the latent variables."""
        self.plan, self.basis, self.kernels = plan, basis, FieldKernels(self.program, plan)
        self.size = self.kernels.standard_size
        self.is_sparse = plan.assembly is not None
        self._raises = self.is_sparse and plan.arrow.cholesky.raises  # type: ignore[union-attr]
        leaves, structure = jax.tree.flatten(plan)
        self.key = (self.latent.tobytes(), structure, *map(np.shape, leaves))
        sizes = [leaf.size for leaf in leaves]
        self._width = max(self.engine.width * (self.size - plan.sparse_size + 1), *sizes)
        # Doubles that one outer point holds.
        self.row_size = max(*sizes, self.size * (self.size - plan.sparse_size))
        self._plan = jax.device_put(jax.tree.map(_narrow, plan))
        self._solver = splu(sparse.csc_array(basis), "NATURAL") if self.is_sparse else None
        self.bind(self.target)

    def bind(self, target: Target) -> None:
        """For one fit, whose seed sets the stand-in draws."""
        self.target = target
        fixed = directions(STAND_IN_PAIRS, self.size, target.context.stream(4))
        self.data = [(self._plan, fixed), *target.data]

    def part_of(self, points: Array) -> Array:
        latent = super().part_of(points)
        return latent if self._solver is None else self._solver.solve(latent.T).T

    def join(self, outer: Array, latent: Array) -> Array:
        return super().join(outer, (self.basis @ latent.T).T if self.is_sparse else latent)

    def summits(self, outer: Array, starts: Array, converged: float, floor: float) -> FieldSummits:
        starts = np.broadcast_to(starts, (len(outer), self.latent.size))
        self.target.context.spend(0)
        if not self._raises:
            return self._climbed(outer, starts, converged, floor)
        rows = [self._guarded(outer[[k]], starts[[k]], converged, floor) for k in range(len(outer))]
        return FieldSummits(
            *map(np.concatenate, zip(*(vars(row).values() for row in rows), strict=True))
        )

    def _climbed(
        self, outer: Array, starts: Array, converged: float, floor: float, cautious: bool = False
    ) -> FieldSummits:
        settings = np.tile([converged, floor, cautious], (len(outer), 1))
        *found, iterations = self._run(self.kernels.climb, self._width, outer, starts, settings)
        self.target.context.spend(int(iterations.sum()))
        return FieldSummits(outer, *found)

    def _guarded(self, outer: Array, start: Array, converged: float, floor: float) -> FieldSummits:
        """CHOLMOD raises where the density is not concave, so a cautious climb then goes first."""
        with suppress(ValueError, jax.errors.JaxRuntimeError):
            return self._climbed(outer, start, converged, floor)
        with suppress(ValueError, jax.errors.JaxRuntimeError):
            near = self._climbed(outer, start, 1.0, floor, cautious=True)
            return self._climbed(outer, near.centres, converged, floor)
        return self._climbed(outer, start * np.nan, converged, floor)

    def bends_at(self, outer: Array, points: Array) -> Array:
        """The diagonal of minus the Hessian at some points, or zero where it is not finite."""
        bends = np.zeros(points.shape)
        for row, point in enumerate(points):
            with suppress(ValueError, jax.errors.JaxRuntimeError):
                bends[row] = self._climbed(outer, point[None], 1e300, -np.inf).bends
        return bends

    def expansion(self, summits: FieldSummits) -> Expansion:
        self.target.context.spend(len(summits.outer))
        given = summits.outer, summits.centres, summits.factors
        return Expansion(*self._run(self.kernels.expanded, ONE_AT_A_TIME, *given))

    def outer_gradients(self, summits: FieldSummits) -> Array:
        return self.expansion(summits).outer_gradients

    def remainder(self, summits: FieldSummits, standard: Array) -> tuple[Array, Array]:
        """The log density over the modal Gaussian of the same height, and its gradient."""
        self.target.context.spend(len(summits.outer) * standard.shape[-2])
        given = summits.outer, summits.centres, summits.factors
        values, gradients = self._bundled(self.kernels.remainder, given, standard)
        with np.errstate(invalid="ignore"):
            values -= summits.heights[:, None]
        return np.where(np.isfinite(values), values, -np.inf), gradients

    def scalars(self, summits: FieldSummits, standard: Array) -> list[Array]:
        """The scalars, and the offsets from the modes."""
        given = summits.outer, summits.centres, summits.factors
        return self._bundled(self.kernels.scalars, given, standard)

    def dispersed(self, summits: FieldSummits, vectors: Array) -> Array:
        """The dispersion times each vector."""
        return self._bundled(self.kernels.solved, (summits.outer, summits.factors), vectors)[0]

    def linear(self, slopes: Array, moves: Array) -> Array:
        """The scalars' changes to first order. Those that many variables move are taken as nil."""
        plan, border = self.plan.linearisation, moves[..., self.plan.sparse_size :]
        changes = border @ slopes[:, slopes.shape[1] - border.shape[2] :]
        for number, columns in enumerate(plan.columns if plan else ()):
            changes += moves[..., columns] * slopes[:, None, number]
        return changes

    def _bundled(
        self, one: Callable[..., Any], given: tuple[Array, ...], points: Array
    ) -> list[Array]:
        rows, (count, size) = len(given[0]), points.shape[-2:]
        points = np.broadcast_to(points, (rows, count, size))
        each = min(BUNDLE, 2 << (BUNDLE_ELEMENTS // size // 2).bit_length())
        if spare := -count % each:
            points = np.pad(points, ((0, 0), (0, spare), (0, 0)))
        if (bundles := (count + spare) // each) > 1:
            given = tuple(_Repeated(part, bundles) for part in given)  # type: ignore[misc]
        results = self._run(one, ONE_AT_A_TIME, *given, points.reshape(-1, each, size))
        return [part.reshape(rows, count + spare, *part.shape[2:])[:, :count] for part in results]


class _Repeated:
    """Rows that each appear `times` in turn, without the memory that large factors would take."""

    def __init__(self, rows: Array, times: int) -> None:
        self.rows, self.times, self.shape = rows, times, (len(rows) * times, *rows.shape[1:])

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, places: slice | int) -> Array:
        return self.rows[np.arange(len(self))[places] // self.times]


def _narrow(array: Array) -> Array:
    return array.astype(np.int32) if array.dtype.kind == "i" else array
