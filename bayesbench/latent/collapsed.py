"""A target over the outer variables alone, with the latent ones integrated out."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from bayesbench.core.context import Context
from bayesbench.core.layout import Layout
from bayesbench.latent.split import MANY_GROUPS, Split
from bayesbench.model.target import Target
from bayesbench.numerics import Array, blocks, hermite, product
from bayesbench.numerics.differences import Differences
from bayesbench.numerics.newton import Search
from bayesbench.numerics.weighted import Sample
from bayesbench.search.modes import Mode, finite_starts

# Doubles in the inner nodes of one batch of outer points, and in the batches that are kept.
BATCH_ELEMENTS, KEPT_ELEMENTS = 2**20, 2**23


@dataclass(frozen=True)
class Conditionals:
    """The latent variables given each outer point. `masses` is (points, nodes, groups)."""

    summits: blocks.Summits
    masses: Array
    log_marginal: Array


@lru_cache
def inner_rule(nodes: int, size: int) -> tuple[Array, Array]:
    """Standard nodes (nodes^size, 1, size) and their log weights. One node is Laplace's method."""
    roots, log_weights = hermite.rule(nodes)
    if nodes == 1:
        return np.zeros((1, 1, size)), size * log_weights
    points = product.ProductGrid([roots] * size)[:]
    return points[:, None], product.log_product_weights([log_weights] * size)


class Collapsed(Target):
    """Its density is the outer marginal, and its scalars are the full target's conditional means.

    Its own `evaluations` count outer points. The full target's count what they cost.
    """

    def __init__(self, full: Target, split: Split, nodes: int) -> None:
        from bayesbench.model.latent import BlockDensity

        super().__init__(full.model, full.compiled, Context(), None)
        shapes = full.coordinates.shapes
        self.coordinates = Layout({n: s for n, s in shapes.items() if n not in split.latent})
        self.dim = self.coordinates.size
        self.full, self.split = full, split
        self.density = BlockDensity(full, split.outer, split.blocks, split.term_groups)
        self._first_guess = finite_starts(full, 1)[0][split.blocks]
        # Each inner search starts from the modes at the highest outer point so far.
        self.guess, self._highest = self._first_guess, -np.inf
        self._differences = Differences(bend=0.05, first_step=0.02)
        self.search = Search(1e-2, (2.5, 1, 0.3), np.where(self.transformed, 3, np.inf), 1e-4)
        # Outer points at which an inner search failed, and which therefore got no weight.
        self.failures: list[Array] = []
        self.use_nodes(nodes)

    def use_nodes(self, nodes: int) -> None:
        self.nodes, size = nodes, self.split.blocks.shape[1]
        self.evaluations_each = nodes**size + 3
        self.cost = self.full.cost * (nodes**size + 6 * size)
        # A rule of several nodes hardly cares where it is centred. Laplace's determinant does.
        self.arrived = 1e-14 if nodes == 1 else 1e-2
        self._kept: dict[bytes, Conditionals] = {}

    @property
    def starts(self) -> Array:
        return self.full.starts[:, self.split.outer]

    def culprit(self, point: Array) -> str:
        return self.full.culprit(self.density.join(point[None], self.guess[None])[0])

    def batches(self, count: int, points_each: int = 1) -> list[slice]:
        groups, size = self.split.blocks.shape
        each = max(self.nodes**size, points_each) * max(self.full.dim, self.layout.size)
        most = min(512, max(1, BATCH_ELEMENTS // max(each, groups * size**2)))
        # A power of two, so that a longer run of Sobol points begins with the same batches.
        return list(product.batches(count, 1 << most.bit_length() - 1))

    def summits(self, points: Array, guess: Array | None = None) -> blocks.Summits:
        def climb(outer: Array, start: Array) -> blocks.Summits:
            def derivatives(rows: Array, latent: Array) -> tuple[Array, Array, Array]:
                values, gradients, hessians = self.density.derivatives(outer[rows], latent)
                return values[:, :-1], gradients, hessians

            starts = np.broadcast_to(start, (len(outer), *self.split.blocks.shape))
            return blocks.ascend(derivatives, starts, self.arrived)

        found = climb(points, self.guess if guess is None else guess)
        lost = ~found.converged
        if lost.any() and guess is None and self.guess is not self._first_guess:
            again = climb(points[lost], self._first_guess)
            rows = np.flatnonzero(lost)[again.converged]
            found.centres[rows] = again.centres[again.converged]
            found.roots[rows], found.converged[rows] = again.roots[again.converged], True
        self.failures.append(points[~found.converged])
        return found

    def integrate(self, points: Array, summits: blocks.Summits) -> Conditionals:
        standard, log_weights = inner_rule(self.nodes, self.split.blocks.shape[1])
        latent = summits.place(standard).reshape(-1, *self.split.blocks.shape)
        values = self.density.values(np.repeat(points, len(standard), axis=0), latent)
        values = values.reshape(len(points), len(standard), -1)
        values[~np.isfinite(values)] = -np.inf
        with np.errstate(all="ignore"):
            logs = values[:, :, :-1] + log_weights[:, None]
            peaks = logs.max(axis=1, keepdims=True)
            masses = np.exp(logs - peaks)
            totals = masses.sum(axis=1, keepdims=True)
            groups = (np.log(totals) + peaks)[:, 0] + summits.log_volumes
            log_marginal = groups.sum(axis=1) + values[:, :, -1].max(axis=1)
            masses /= totals
        log_marginal[~(np.isfinite(log_marginal) & summits.converged)] = -np.inf
        return Conditionals(summits, masses, log_marginal)

    def conditionals(self, points: Array) -> Conditionals:
        """For one of `batches`. Recent ones are kept, since moments follow densities."""
        key = points.tobytes()
        if key not in self._kept:
            found = self.integrate(points, self.summits(points))
            heights = found.log_marginal
            if heights.max() > self._highest:
                self.guess, self._highest = found.summits.centres[heights.argmax()], heights.max()
            size = found.masses.size + found.summits.roots.size
            while self._kept and (len(self._kept) + 1) * size > KEPT_ELEMENTS:
                del self._kept[next(iter(self._kept))]
            self._kept[key] = found
        return self._kept[key]

    def lost_points(self, modes: list[Mode]) -> list[str]:
        """A doubt if an inner search failed where the posterior has mass."""
        failures = np.concatenate(self.failures)
        near = [mode.squared_distance(failures) < 16 + self.dim for mode in modes[:1]]
        if np.any(near) if modes else len(failures):
            return ["The search for the modes of the latent variables failed at some outer points."]
        return []

    def log_density(self, points: Array) -> Array:
        self.context.spend(len(points))
        parts = [self.conditionals(points[rows]).log_marginal for rows in self.batches(len(points))]
        return np.concatenate([np.empty(0), *parts])

    def derivatives(self, points: Array) -> tuple[Array, Array, Array]:
        return self._differences(self.log_density, points)

    def scalars(self, points: Array) -> Array:
        return self.sample_at(points, np.ones(len(points))).values

    def sample_at(self, points: Array, weights: Array) -> Sample:
        parts = [
            self.moments_given(points[rows], self.conditionals(points[rows]))
            for rows in self.batches(len(points))
        ]
        means, variances = (np.concatenate(side)[weights != 0] for side in zip(*parts, strict=True))
        return Sample(means, weights[weights != 0], variances)

    def moments_given(self, points: Array, given: Conditionals) -> tuple[Array, Array]:
        """Each scalar's mean and variance. They are zero for one that depends on several groups."""
        standard, _ = inner_rule(self.nodes, self.split.blocks.shape[1])
        latent = given.summits.place(standard).reshape(-1, *self.split.blocks.shape)
        whole = self.density.join(np.repeat(points, len(standard), axis=0), latent)
        values = self.full.scalars(whole).reshape(len(points), len(standard), -1)
        groups = self.split.scalar_groups
        masses = given.masses[:, :, np.maximum(groups, 0)]
        with np.errstate(all="ignore"):
            middle = values[:, len(standard) // 2]
            offsets = np.where(masses > 0, values - middle[:, None], 0)
            shift = np.einsum("nks,nks->ns", masses, offsets)
            variances = np.einsum("nks,nks,nks->ns", masses, offsets, offsets) - shift**2
        shared = groups == MANY_GROUPS
        return np.where(shared, 0, middle + shift), np.where(shared, 0, np.maximum(variances, 0))
