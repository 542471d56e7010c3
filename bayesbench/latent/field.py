"""A latent field: a Gaussian at each outer point, corrected by importance weights.

The weights belong to whole points, so the answer converges to the exact posterior however poor
Laplace's method is, and their unevenness shows when it is poor.
"""

from collections.abc import Iterator

import numpy as np

from bayesbench.core.answer import Answer
from bayesbench.core.errors import NotApplicable
from bayesbench.core.limits import require_affordable
from bayesbench.importance.self_normalised import judge
from bayesbench.importance.student_mixture import adapt, proposal_at
from bayesbench.latent.collapsed import Collapsed
from bayesbench.latent.split import Split
from bayesbench.methods.refinement import rising
from bayesbench.model.target import Target
from bayesbench.numerics import Array, sobol
from bayesbench.numerics.elliptical import log_normal
from bayesbench.search.modes import find_modes
from bayesbench.verdict import checks

FEWEST_OUTER_POINTS = 256
# In a larger field, Sobol points do no better than seeded random ones, and cost more.
LARGEST_SOBOL_FIELD = 32
# Doubles in the set of whole points.
LARGEST_POINT_SET = 2**25


class LatentField:
    def __init__(self, full: Target, split: Split) -> None:
        self.full, self.size = full, split.blocks.size
        self.outer = outer = Collapsed(full, split, nodes=1)
        outer.arrived = 1e-8
        self.modes = find_modes(outer) if outer.dim else []
        # From here on the Gaussians are only proposals, and rough ones are cheaper.
        outer.arrived = 0.05
        outer.failures.clear()
        self.proposal = None
        if outer.dim:
            pilot = max(128, 1 << (24 * outer.dim).bit_length())
            self.proposal = adapt(outer.log_density, proposal_at(outer, self.modes), pilot, 4)
        self._other_summits = self._looks_elsewhere()

    def _looks_elsewhere(self) -> list[str]:
        """Climb the field from several starts at the outer mode: they should all meet."""
        point = self.modes[0].frame.centre[None] if self.modes else np.empty((1, 0))
        home = self.outer.summits(point)
        starts = self.full.starts[1:7][:, self.outer.split.blocks]
        starts = np.concatenate([starts, -home.centres, home.centres[..., ::-1]])
        points = np.repeat(point, len(starts), axis=0)
        others = self.outer.summits(points, starts)
        self.outer.failures.pop()  # a wild start may fail where the usual one does not
        gaps = np.linalg.solve(home.roots[0, 0], (others.centres - home.centres)[:, 0].T)
        heights = self.outer.integrate(points, others).log_marginal
        rival = heights > self.outer.integrate(point, home).log_marginal - 10
        if (others.converged & rival & (np.square(gaps).sum(axis=0) > 4)).any():
            return ["The latent variables have more than one mode."]
        return []

    def _weigh(self, count: int, each: int, skip: int) -> tuple[Array, Array]:
        """Whole points and their log weights, for outer points `skip` to `count`."""
        outer, log_outer = np.empty((count - skip, 0)), np.zeros(count - skip)
        if self.proposal is not None:
            outer, log_outer = self.proposal.draw(count, skip=skip)
        # Mirrored pairs cancel most of the error in the means.
        first, last = skip * each // 2, count * each // 2
        if self.size <= LARGEST_SOBOL_FIELD:
            halves = sobol.normal(last, self.size, seed=1)[first:]
        else:
            halves = np.random.default_rng(first).standard_normal((last - first, self.size))
        halves = halves.reshape(len(outer), each // 2, 1, self.size)
        points = np.empty((len(outer), each, self.full.dim))
        log_ratios = np.empty((len(outer), each))
        for rows in self.outer.batches(len(outer), each):
            summits = self.outer.summits(outer[rows])
            standard = np.concatenate([halves[rows], -halves[rows]], axis=1)
            latent = summits.place(standard).reshape(-1, 1, self.size)
            whole = self.outer.density.join(np.repeat(outer[rows], each, axis=0), latent)
            points[rows] = whole.reshape(-1, each, self.full.dim)
            log_proposal = (
                log_normal(standard[:, :, 0]) - summits.log_volumes + log_outer[rows, None]
            )
            log_ratios[rows] = self.full.log_density(whole).reshape(-1, each) - log_proposal
        log_ratios[np.isnan(log_ratios)] = -np.inf
        return points.reshape(-1, self.full.dim), log_ratios.ravel()

    def _judged(self, points: Array, log_ratios: Array, each: int) -> Answer:
        answer = judge(self.full, points, log_ratios, frame=None)
        doubts = self._other_summits + (checks.unfinished_search(self.modes) if self.modes else [])
        doubts += self.outer.lost_points(self.modes)
        if self.proposal is not None and not doubts and not answer.doubts:
            moments = answer.posterior.moments(self.full)
            doubts = checks.heavy_tails(self.outer, self.proposal.main_frame, moments, 3.5)
        return rising.noted(
            answer,
            doubts,
            chosen="nested",
            latent=list(self.outer.split.latent),
            field_size=self.size,
            points=len(points) // each,
            inner_points=each,
            modes=len(self.modes),
        )

    def inner_points(self) -> int:
        """Enough to cost about as much as the factorisation that they share."""
        return int(np.clip(1 << (self.size // 4).bit_length(), 16, 64))

    def most_outer_points(self) -> int:
        return LARGEST_POINT_SET // (self.inner_points() * self.full.dim)

    def fixed(self, count: int, budget: int) -> Answer:
        each = self.inner_points()
        require_affordable(count * each, budget)
        if count > (most := self.most_outer_points()):
            raise NotApplicable(f"With this field, the limit for points is {most:,}.")
        return self._judged(*self._weigh(count, each, 0), each)

    def rising(self, budget: int) -> Iterator[Answer]:
        each, count, done = self.inner_points(), FEWEST_OUTER_POINTS, 0
        points, log_ratios = np.empty((0, self.full.dim)), np.empty(0)
        while (
            count <= self.most_outer_points()
            and self.full.evaluations + (count - done) * each <= budget
        ):
            more, ratios = self._weigh(count, each, done)
            points, log_ratios = (
                np.concatenate([points, more]),
                np.concatenate([log_ratios, ratios]),
            )
            yield self._judged(points, log_ratios, each)
            if self._other_summits:
                return
            count, done = 2 * count, count
