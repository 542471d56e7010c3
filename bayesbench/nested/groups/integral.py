"""Independent groups: adaptive Gauss-Hermite quadrature within each, at each outer point."""

from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Any, Self

import numpy as np
from scipy import sparse, special

from bayesbench.core.errors import NotApplicable
from bayesbench.core.findings import Check, Finding
from bayesbench.integrate.importance.defensive import widened_copies
from bayesbench.integrate.propriety import require_falling
from bayesbench.nested.groups import rules
from bayesbench.nested.groups.kernels import GroupKernels
from bayesbench.nested.inner import AXIS_RADIUS, Inner, Modes, Schedule, Simulation, jax_engine
from bayesbench.nested.split import MANY_GROUPS
from bayesbench.numerics import Array, hermite
from bayesbench.numerics.elliptical import Frame
from bayesbench.numerics.product import batches_of
from bayesbench.numerics.weighted import Moments
from bayesbench.verdict.mass.rays import log_variance_density, share_beyond
from bayesbench.verdict.thresholds import FIELD_REACH
from bayesbench.verdict.trust import fails

# Nodes for each axis, by the size of a group.
ORDERS = {1: (5, 8, 12, 18, 27, 40, 60, 90), 2: (4, 6, 9, 13, 19), 3: (3, 5, 7, 10), 4: (3, 4, 6)}
# Where a pass over the data is this wide, the lower of two orders that agree is the one used.
COSTLY = 5_000
# An outer point this far below the highest has no mass, and its inner integral does not matter.
DEAD = 30.0
STRATA, WIDE_POINTS = 32, 2048


@dataclass(frozen=True, eq=False)
class Groups(Inner):
    """One node is Laplace's method. `refined` chooses their number, unless it is `fixed`."""

    fixed: int | None = None
    nodes: int = 1

    @property
    def _each(self) -> int:
        """The coordinates in a group."""
        return int(self.split.blocks.shape[1])

    @cached_property
    def basis(self) -> Any:
        return sparse.eye_array(self.size, format="csr")

    @cached_property
    def _arguments(self) -> tuple[Hashable, list[Any]]:
        # The groups of the terms follow the data, so they are passed with it.
        key = self.split.blocks.shape, self.split.blocks.tobytes()
        return key, [self.split.term_groups.astype(np.int32), *self.target.data]

    @cached_property
    def _kernels(self) -> GroupKernels:
        target, engine = self.target, jax_engine(self.target)
        terms = target.part("jax terms", lambda: engine.function(engine.graph.terms))
        density = target.part("row by row", engine.row_by_row)
        return GroupKernels(self.split, density, terms, engine.variables)

    @property
    def work(self) -> int:
        return self.target.cost * self.evaluations()

    @property
    def converged(self) -> float:
        """A rule of several nodes hardly cares where it is centred. Laplace's determinant does."""
        return 1e-12 if self.nodes == 1 else 1e-3

    @property
    def diagnostics(self) -> dict[str, Any]:
        sizes = {"groups": len(self.split.blocks), "group_size": self._each}
        return {"inner": "quadrature", **sizes, "inner_nodes": self.nodes}

    @property
    def exact(self) -> Array:
        return self.split.scalar_groups != MANY_GROUPS

    def evaluations(self, schedule: Schedule | None = None) -> int:
        return 3 + int(self.nodes**self._each)

    def row_size(self, points: int) -> int:
        points = max(points, self.evaluations(), 256 * (points > 1 and self._each > 1))
        return points * max(self.target.dim, self.target.layout.size)

    def part_of(self, points: Array) -> Array:
        return points[:, self.split.blocks.ravel()]

    def _climbed(
        self, outer: Array, starts: Array, pinned: Array, within: float, floor: float
    ) -> list[Array]:
        blocks = (part.reshape(-1, *self.split.blocks.shape) for part in (starts, pinned))
        settings, width = np.full(len(outer), within), self.target.cost * self._each
        return self._run(self._kernels.climb, width, outer, *blocks, settings)

    def _values(self, outer: Array, latent: Array) -> Array:
        """(rows, points, groups + 1): each group's log density, then that of the other terms."""
        self.target.context.spend(len(outer) * latent.shape[1])
        values = self._at_each(self._kernels.sums, self.target.cost, outer, latent)
        return np.where(np.isfinite(values), values, -np.inf)

    def _scalars(self, outer: Array, latent: Array) -> Array:
        return self._at_each(self._kernels.scalars, 1, outer, latent)

    def _at_each(self, one: Callable[..., Any], width: int, outer: Array, latent: Array) -> Array:
        flat = latent.reshape(-1, *latent.shape[2:])
        [found] = self._run(one, width, np.repeat(outer, latent.shape[1], axis=0), flat)
        return found.reshape(*latent.shape[:2], found.shape[1])

    def _quadrature(self, modes: Modes) -> tuple[Array, Array, Array]:
        """The log integrals, the nodes, and their masses (rows, nodes, groups)."""
        standard, log_weights = rules.rule(self.nodes, self._each)
        latent = rules.place(modes, standard)
        values = self._values(modes.outer, latent)
        with np.errstate(all="ignore"):
            logs = values[:, :, :-1] + log_weights[:, None]
            peaks = logs.max(axis=1, keepdims=True)
            masses = np.exp(logs - peaks)
            totals = masses.sum(axis=1, keepdims=True)
            volumes = -np.log(np.diagonal(modes.factors, axis1=2, axis2=3)).sum(axis=(1, 2))
            whole = (np.log(totals) + peaks).sum(axis=(1, 2)) + values[:, :, -1].max(1) + volumes
            whole[~np.isfinite(whole + modes.heights)] = -np.inf
            return whole, latent, masses / totals

    def log_integrals(self, modes: Modes) -> Array:
        return modes.log_integrals if self.nodes == 1 else self._quadrature(modes)[0]

    def moments(self, modes: Modes) -> tuple[Array, Array, Array]:
        log_integrals, latent, masses = self._quadrature(modes)
        return log_integrals, *self._moments(modes, latent, masses)

    def _moments(self, modes: Modes, latent: Array, masses: Array) -> tuple[Array, Array]:
        """A scalar that depends on several groups is taken at their modes, and left to draws."""
        centres = rules.place(modes, np.zeros(self._each))
        values = self._scalars(modes.outer, np.hstack([centres, latent]))
        masses, middle = masses[:, :, np.maximum(self.split.scalar_groups, 0)], values[:, 0]
        with np.errstate(all="ignore"):
            offsets = np.where((masses > 0) & self.exact, values[:, 1:] - middle[:, None], 0)
            shift = np.einsum("nks,nks->ns", masses, offsets)
            variances = np.einsum("nks,nks,nks->ns", masses, offsets, offsets) - shift**2
        return middle + shift, np.maximum(variances, 0)

    def _drawn(self, modes: Modes, masses: Array, each: int, rng: Any) -> tuple[Array, Array]:
        """The scalars, and the levels (rows, groups, each), which are stratified in each group."""
        rows, groups = len(modes), len(self.split.blocks)
        strata = np.broadcast_to(np.arange(rows)[:, None], (rows, groups))
        offsets = (rng.permuted(strata, axis=0) + rng.random(strata.shape)) / rows
        levels = (np.arange(each) + offsets.reshape(-1, 1)) / each
        masses = np.nan_to_num(masses.swapaxes(1, 2).reshape(len(levels), -1), nan=1)
        seed = int(rng.integers(2**31)) * (self._each > 1)
        standard = rules.invert(masses, levels, self.nodes, self._each, seed)
        order = rng.random(levels.shape).argsort(axis=1)
        standard = np.take_along_axis(standard, order[..., None], axis=1)
        latent = rules.place(modes, standard.reshape(rows, groups, each, -1).swapaxes(1, 2))
        return self._scalars(modes.outer, latent), levels.reshape(rows, groups, each)

    def simulate(self, modes: Modes, schedule: Schedule | None, rng: Any) -> Simulation:
        _, latent, masses = self._quadrature(modes)
        means, variances = self._moments(modes, latent, masses)
        draws, levels = self._drawn(modes, masses, STRATA, rng)
        scores = special.ndtri(levels).swapaxes(1, 2)[..., np.maximum(self.split.scalar_groups, 0)]
        twins = means[:, None] + np.sqrt(variances)[:, None] * scores
        return Simulation.direct(draws, twins, means, variances)

    def draws(self, modes: Modes, each: int, schedule: Schedule | None, rng: Any) -> Array:
        return self._drawn(modes, self._quadrature(modes)[2], each, rng)[0]

    def refined(self, homes: Modes, tolerance: float) -> tuple[Self, list[Finding]]:
        """Raises the order until a higher one changes nothing.

        Small errors in each group add up, so the marginal density decides, and no single group.
        """
        self._require_independent(homes[:1])
        fixed = self.fixed
        orders = (fixed, max(3, -(-3 * fixed // 2))) if fixed else ORDERS[self._each]

        def outcome(nodes: int) -> list[Array]:
            other = replace(self, nodes=nodes)
            parts = [other.moments(homes[rows]) for rows in other.batches(len(homes))]
            return [*map(np.concatenate, zip(*parts, strict=True))]

        rough = outcome(orders[0])
        alive = rough[0] > rough[0].max() - DEAD
        for low, high in pairwise(orders):
            how, fine = f"between {low} and {high} nodes in each group", outcome(high)
            finding = self._change([a[alive] for a in rough], [a[alive] for a in fine], how)
            if agreed := finding.size <= tolerance / 2:
                break
            rough = fine
        if fails(finding) and finding.label is not None:
            group = self.split.scalar_groups[self.target.labels.index(finding.label)]
            [point] = self.join(homes.outer[:1], homes.centres[:1])
            require_falling(self.target, point, self.split.blocks[group])
        costly = self.target.cost * high ** (self._each - 1) >= COSTLY
        return replace(self, nodes=low if fixed or (costly and agreed) else high), [finding]

    def _change(self, rough: list[Array], fine: list[Array], how: str) -> Finding:
        """The larger of the changes in the outer density and in a scalar."""
        with np.errstate(all="ignore"):
            gaps, sds = fine[0] - rough[0], np.sqrt(fine[2])
            # A tilt of the log density by t for each sd moves a mean by t sds.
            outer = max(np.ptp(gaps) / AXIS_RADIUS, abs(gaps[0]) / 2) if len(gaps) else np.inf
            moves = np.maximum(np.abs(fine[1] - rough[1]), np.abs(sds - np.sqrt(rough[2]))) / sds
            moves[(sds <= 1e-12 * np.abs(fine[1])) | ~self.target.covered] = 0
            moves = np.nan_to_num(moves, nan=np.inf).max(axis=0, initial=0)
        worst = int(np.argmax(moves))
        size = max(float(np.nan_to_num(outer, nan=np.inf)), float(moves[worst]))
        label = self.target.labels[worst] if moves[worst] > size / 10 else None
        return Finding(Check.INNER_ERROR, size, label, how)

    def _require_independent(self, home: Modes) -> None:
        """Confirms at the mode what was found at the start: moving some groups leaves the rest."""
        groups, size = self.split.blocks.shape
        moved = np.random.default_rng(self.target.context.stream(7)).random(groups) < 0.5
        offsets = np.stack([np.zeros((groups, size)), np.outer(moved, np.ones(size))])
        before, after = self._values(home.outer, rules.place(home, offsets))[0]
        still = np.append(~moved, True)
        if np.isfinite(after).all() and not np.allclose(after[still], before[still], 1e-9, 1e-9):
            raise NotApplicable("The groups seemed independent at the start, but not at the mode.")

    def tails(self, homes: Modes, moments: Moments, among: Array) -> Iterator[list[Array]]:
        yield [self._beyond(homes[[row]], moments, among) for row in range(len(homes))]

    def _beyond(self, home: Modes, moments: Moments, among: Array) -> Array:
        """In all the groups at once: along rays, or in a curved arm, which wide points weigh."""
        [roots], size, reach = rules.roots_of(home), self._each, hermite.reach(self.nodes)
        centres, owners = home.centres.reshape(1, 1, -1, size), self.split.scalar_groups.clip(0)
        level = self._values(home.outer, centres)[0]

        def logs_at(latent: Array) -> Array:
            with np.errstate(all="ignore"):
                scores = (self._scalars(home.outer, latent)[0] - moments.mean) / moments.sd
                heights = (self._values(home.outer, latent)[0] - level)[:, owners]
                return log_variance_density(heights, np.square(scores), among)

        covariance = roots @ roots.swapaxes(1, 2)
        sd = np.sqrt(np.einsum("gii->gi", covariance))[..., None]
        rays = covariance / sd if size == 1 else np.hstack([covariance / sd, np.eye(size) * sd])
        rays = np.concatenate([rays, -rays], axis=1).swapaxes(0, 1)
        on_rays = share_beyond(lambda offsets: logs_at(centres + offsets), rays, reach, len(among))
        if size == 1 or self.split.quadratic:
            return on_rays
        wide = widened_copies(Frame(np.zeros(size), np.eye(size)))
        points, log_proposal = wide.draw(WIDE_POINTS, self.target.context.stream(120))
        far = np.abs(points).max(axis=1) > max(reach, FIELD_REACH)
        # The weights are over the mass of the Gaussian.
        log_weights = -log_proposal[far, None] - np.log(WIDE_POINTS) - size / 2 * np.log(2 * np.pi)
        points, in_arms = points[far, None], np.zeros(len(among))
        for rows in batches_of(len(points), len(among)):
            logs = logs_at(rules.place(home, points[rows])) + log_weights[rows]
            in_arms += np.exp(np.minimum(logs, 0)).sum(axis=0)
        return np.maximum(on_rays, in_arms)

    def coupling(self, home: Modes) -> Any:
        within = np.ones((self._each, self._each))
        return sparse.kron(sparse.eye_array(len(self.split.blocks)), within, format="csr")
