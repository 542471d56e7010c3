"""A latent field: Laplace's method with a shift of the mean, and chains that measure its error."""

import math
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, Self

import jax
import numpy as np
from scipy import sparse

from bayesbench.core.findings import Check, Finding
from bayesbench.core.kernel import CHUNK_ELEMENTS
from bayesbench.core.limits import MOST_DENSE_DIMENSIONS
from bayesbench.integrate.propriety import require_falling
from bayesbench.nested.field import chains, tails
from bayesbench.nested.field.kernels import FieldKernels
from bayesbench.nested.inner import DEAR, Inner, Modes, Schedule, Simulation
from bayesbench.nested.split import structure_of
from bayesbench.numerics import Array
from bayesbench.numerics.product import batches_of
from bayesbench.numerics.weighted import Moments

# Points of a field are evaluated in bundles that share an outer point, and so share all the work
# that depends on it alone, such as the Cholesky factor of a Gaussian process.
# A long field has smaller bundles, of about so many numbers, which stay in the processor's cache.
BUNDLE, BUNDLE_ELEMENTS = 16, 2**18
SCHEDULES = (Schedule(2, 3, 3), Schedule(5, 6, 4), Schedule(12, 12, 6))
# The energy error grows with the root of a field's size, and falls to a third with one more step.
LONG_FIELD, GROWTH_A_STEP = 1000, 9
# Bundles of draws at an outer point without chains.
DIRECT_BUNDLES = 3
# A move with less chance than this may have scalars that overflow, so it counts only if it is made.
LEAST_CHANCE = 0.01
# Passes over the data in the sparse part of a Hessian.
SPARSE_PASSES = 8


@dataclass(frozen=True, eq=False)
class Plan:
    """What the data decide: the kernels, their pattern on the device, and the coordinates."""

    kernels: FieldKernels
    pattern: Any
    basis: Any
    # From the target's latent coordinates, in columns, to the field's own.
    solve: Callable[[Array], Array]


@dataclass(frozen=True, eq=False)
class Field(Inner):
    """Standard points are (rows, points, size), with an entry for each hub too."""

    plan: Plan

    @property
    def basis(self) -> Any:
        return self.plan.basis

    @cached_property
    def _arguments(self) -> tuple[Hashable, list[Any]]:
        leaves, structure = jax.tree.flatten(self.plan.pattern)
        key = self.split.blocks.tobytes(), structure, *(leaf.shape for leaf in leaves)
        return key, [self.plan.pattern, *self.target.data]

    @cached_property
    def _entries(self) -> int:
        """In the factor and the lists that make it."""
        size, pattern = self.plan.kernels.standard_size, self.plan.pattern
        lists = [leaf.size for leaf in jax.tree.leaves(pattern)]
        return max(*lists, size * (size - pattern.sparse_size))

    @cached_property
    def work(self) -> int:
        size = self.plan.pattern.sparse_size
        passes = self.size - size + SPARSE_PASSES * bool(size)
        return self.target.cost * passes + SPARSE_PASSES * self._entries

    @property
    def _width(self) -> int:
        """Only tiny fields gain from several outer points in a vector, which compiles slowly."""
        return self.work if self.work < DEAR else max(self.work, CHUNK_ELEMENTS)

    @property
    def _bundle(self) -> int:
        """Where a gradient is dear, fewer chains start, and outer points are added if need be."""
        return BUNDLE if self.target.cost < DEAR else BUNDLE // 2

    @property
    def converged(self) -> float:
        """The determinant is from before the last step, and its errors add up over the field."""
        return 1e-4 / self.size

    @property
    def diagnostics(self) -> dict[str, Any]:
        inner = "exact" if self.split.quadratic else "laplace"
        is_sparse = self.plan.pattern.sparse_size > 0
        return {"inner": inner, "field_size": self.size, "sparse": is_sparse}

    @property
    def schedules(self) -> Sequence[Schedule]:
        more = max(0, int(math.log(self.size / LONG_FIELD, GROWTH_A_STEP)))
        longer = [schedule._replace(steps=schedule.steps + more) for schedule in SCHEDULES]
        return () if self.split.quadratic else longer

    def evaluations(self, schedule: Schedule | None = None) -> int:
        if schedule is None:
            return 2 if self.split.quadratic else 5
        transitions = schedule.temperatures + schedule.draws
        return self._bundle * (1 + transitions * schedule.steps + 2 * schedule.bridged)

    def row_size(self, points: int) -> int:
        scalars, border = self.target.layout.size, self.size - self.plan.pattern.sparse_size
        return max(points * self.size, max(points, border) * scalars, self._entries)

    def part_of(self, points: Array) -> Array:
        return self.plan.solve(points[:, self.split.blocks[0]].T).T

    def _climbed(
        self, outer: Array, starts: Array, pinned: Array, within: float, floor: float
    ) -> list[Array]:
        def run(rows: Any, starts: Array, within: float, cautious: bool = False) -> list[Array]:
            settings = np.tile([within, floor, cautious], (len(starts), 1))
            given = outer[rows], starts, pinned[rows], settings
            return self._run(self.plan.kernels.climb, self._width, *given)

        cholesky = self.plan.pattern.arrow.cholesky
        if cholesky is None or not cholesky.raises:
            return run(slice(None), starts, within)
        # CHOLMOD raises where the density is not concave, so a cautious climb then goes first.
        indefinite = suppress(ValueError, jax.errors.JaxRuntimeError)
        with indefinite:
            return run(slice(None), starts, within)
        found = run(slice(None), starts * np.nan, within)
        for row in np.arange(len(outer))[:, None]:
            self.target.context.spend(0)
            with indefinite:
                found[0][row] = run(row, starts[row], max(within, 1), True)[0]
                for whole, part in zip(found, run(row, found[0][row], within), strict=True):
                    whole[row] = part
        return found

    def _expanded(self, modes: Modes) -> tuple[Modes, Array, Array, Array]:
        """About the field's means, with the scalars' means, variances and slopes."""
        self.target.context.spend(len(modes))
        given = modes.outer, modes.centres, modes.factors
        kernel = self.plan.kernels.moments
        centres, means, variances, slopes = self._run(kernel, self._width, *given)
        return replace(modes, centres=centres), means, variances, slopes

    def moments(self, modes: Modes) -> tuple[Array, Array, Array]:
        return modes.log_integrals, *self._expanded(modes)[1:3]

    def remainder(self, modes: Modes, standard: Array) -> tuple[Array, Array]:
        """The log density over a Gaussian of the mode's height, and its gradient."""
        self.target.context.spend(len(modes) * standard.shape[1])
        given = modes.outer, modes.centres, modes.factors
        values, gradients = self._bundled(self.plan.kernels.remainder, given, standard)
        return np.where(np.isfinite(values), values - modes.heights[:, None], -np.inf), gradients

    def _scalars(self, modes: Modes, standard: Array) -> list[Array]:
        self.target.context.spend(0)
        given = modes.outer, modes.centres, modes.factors
        return self._bundled(self.plan.kernels.scalars, given, standard)

    def dispersed(self, home: Modes, vectors: Array) -> Array:
        """The dispersion at one mode, times each vector."""
        given = home.outer, home.factors
        return self._bundled(self.plan.kernels.solved, given, vectors[None])[0][0]

    def _linear(self, slopes: Array, moves: Array) -> Array:
        """The scalars' changes to first order. Those that many variables move are taken as nil."""
        pattern = self.plan.kernels.example
        border = moves[..., pattern.sparse_size :]
        changes = border @ slopes[:, slopes.shape[1] - border.shape[2] :]
        for number, columns in enumerate(own.columns if (own := pattern.linearisation) else ()):
            for row, move in enumerate(moves):
                changes[row] += move.take(columns, axis=1) * slopes[row, number]
        return changes

    def simulate(self, modes: Modes, schedule: Schedule | None, rng: Any) -> Simulation:
        modes, means, variances, slopes = self._expanded(modes)
        size = self.plan.kernels.standard_size
        if schedule is None:
            standard = chains.normal(rng, (len(modes), DIRECT_BUNDLES * BUNDLE, size), True)
            draws, moves, _ = self._scalars(modes, standard)
            twins = means[:, None] + self._linear(slopes, moves)
            return Simulation.direct(draws, twins, means, variances)
        remainder, shape = partial(self.remainder, modes), (len(modes), self._bundle, size)
        state, log_weights = chains.annealed(remainder, shape, schedule, rng, True)
        first, states, steps = self._scalars(modes, state.standard)[0], [], schedule.steps
        draws, twins = np.empty((2, len(modes), schedule.draws, *first.shape[1:]))
        visited = np.empty((len(modes), 1 + schedule.draws, *first.shape[1:]))
        visited[:, 0] = first
        shares, held = np.zeros(visited.shape[:3]), np.zeros(shape[:2], int)
        rows, members = np.indices(held.shape)
        for number in range(schedule.draws):
            momentum = chains.normal(rng, shape, True)
            moved, chances = chains.proposed(remainder, state, momentum, steps)
            rejected = rng.random(held.shape) >= chances
            # Both ends count, by their chances. Else rejections would make nearly all the noise.
            chances = np.where(chances > LEAST_CHANCE, chances, ~rejected)
            shares[:, number + 1] = chances
            shares[rows, held, members] += 1 - chances
            moved = moved.unless(chances == 0, state)
            visited[:, number + 1] = self._scalars(modes, moved.standard)[0]
            state, held = moved.unless(rejected, state), np.where(rejected, held, number + 1)
            if modes.outer.size and number >= schedule.draws - schedule.bridged:
                states.append(state[:2])
            draws[:, number] = visited[rows, held, members]
            moves = self._scalars(modes, momentum[:, ::2])[1]
            twins[:, number, ::2] = means[:, None] + (changes := self._linear(slopes, moves))
            twins[:, number, 1::2] = means[:, None] - changes
        both = visited.reshape(len(modes), -1, means.shape[1]), shares.reshape(len(modes), -1)
        ends = (modes.centres, *map(np.hstack, zip(*states, strict=True))) if states else ()
        return Simulation(draws, twins, means, variances, *both, log_weights, held == 0, ends)

    def rises(self, modes: Modes, *ends: Array) -> Array:
        if not ends:
            return super().rises(modes)
        return chains.rises(partial(self.remainder, replace(modes, centres=ends[0])), *ends[1:])

    def draws(self, modes: Modes, each: int, schedule: Schedule | None, rng: Any) -> Array:
        standard = rng.standard_normal((len(modes), each, self.plan.kernels.standard_size))
        if not self.split.quadratic:
            modes = self._expanded(modes)[0]
        if schedule is not None:
            remainder = partial(self.remainder, modes)
            state, _ = chains.annealed(remainder, standard.shape, schedule, rng, False)
            moved, chances = chains.proposed(remainder, state, standard, schedule.steps)
            standard = moved.unless(rng.random(chances.shape) >= chances, state).standard
        return self._scalars(modes, standard)[0]

    def refined(self, homes: Modes, tolerance: float) -> tuple[Self, list[Finding]]:
        """Where the graph says that Laplace's method is exact, the density must bear that out."""
        target, home = self.target, homes[:1]
        if not target.surely_proper:
            self._require_proper(home)
        if not self.split.quadratic:
            return self, []
        rng = np.random.default_rng(target.context.stream(6))
        standard = 2 * rng.standard_normal((1, BUNDLE, self.plan.kernels.standard_size))
        standard[0, 0] = 0
        _, [moves], [squares] = self._scalars(home, standard)
        heights = target.log_density(self.join(home.outer, home.centres + moves)) + squares / 2
        how = "between the Gaussian and the density"
        return self, [Finding(Check.INNER_ERROR, float(np.ptp(heights)), how=how)]

    def _require_proper(self, home: Modes) -> None:
        """A flat prior leaves a search to stop far out, where the density only seems to peak."""
        target = self.target
        names = [name for name in self.split.latent if name in structure_of(target).flat]
        flat = np.array([at for name in names for at in target.coordinates.columns(name).flat])
        if len(flat) <= MOST_DENSE_DIMENSIONS:
            [point] = self.join(home.outer, home.centres)
            for rows in batches_of(len(flat), 4 * target.dim):
                require_falling(target, point, flat[rows])

    def tails(self, homes: Modes, moments: Moments, among: Array) -> Iterator[list[Array]]:
        return tails.field_tails(self, homes, moments, among)

    def coupling(self, home: Modes) -> Any:
        """The border's part is from differences of the gradient, which keep its exact zeros."""
        pattern, shape = self.plan.kernels.example, (self.size, self.size)
        border = np.arange(pattern.sparse_size, self.size)
        steps = np.eye(len(border) + 1, self.size, pattern.sparse_size) / np.sqrt(home.curvatures)
        gradients = self.gradients(home.outer, home.centres + steps)
        changes = np.abs(gradients[:-1] - gradients[-1])
        rows, columns = np.nonzero(changes > 1e-9 * np.sqrt(home.curvatures))
        entries = np.array([border[rows], columns])
        if pattern.sparse_size:
            entries = np.hstack([entries, [pattern.arrow.rows, pattern.arrow.columns]])
        return sparse.csr_array((np.ones(entries.shape[1]), tuple(entries)), shape)

    def _bundled(
        self, one: Callable[..., Any], given: tuple[Array, ...], points: Array
    ) -> list[Array]:
        rows, count, size = points.shape
        fitting = min(self._bundle, 2 << (BUNDLE_ELEMENTS // size // 2).bit_length())
        each = 1 if count == 1 else fitting
        if spare := -count % each:
            points = np.pad(points, ((0, 0), (0, spare), (0, 0)))
        # The bundles of a lone outer point go as rows, so that the cores share them.
        if rows == 1:
            points = points.reshape(-1, each, size)
            given = tuple(np.broadcast_to(part, (len(points), *part.shape[1:])) for part in given)
        bundles = np.split(points, points.shape[1] // each, axis=1)
        results = [self._run(one, self._width * each, *given, bundle) for bundle in bundles]
        joined = results[0] if len(results) == 1 else map(np.hstack, zip(*results, strict=True))
        return [part.reshape(rows, count + spare, *part.shape[2:])[:, :count] for part in joined]
