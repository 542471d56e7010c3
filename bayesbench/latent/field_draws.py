"""The joint posterior that an outer rule and a field's conditional Gaussians stand for."""

from functools import cached_property, lru_cache

import numpy as np

from bayesbench.core.density import Density
from bayesbench.core.gaussians import Mixture
from bayesbench.core.posteriors import Quadrature
from bayesbench.latent import expansion
from bayesbench.latent.hamiltonian import Chains, Sampler, fresh, mirrored, transition
from bayesbench.latent.joint import JointPosterior, power_of_two
from bayesbench.latent.marginal import Marginal
from bayesbench.numerics import Array, weighted
from bayesbench.numerics.weighted import Moments, Sample

# Mirrored pairs of chains at each anchor. Each pair belongs to its own block of the draws.
PAIRS = 8
ANCHORS, JOINT_ANCHORS = 128, 1024


@lru_cache(maxsize=4)
def _balanced(rows: int, size: int, seed: int) -> Array:
    """(rows, PAIRS, size) standard normal points. Each block's mean square is the identity."""
    rng = np.random.default_rng(seed)
    if rows < size:
        return rng.standard_normal((rows, PAIRS, size))
    basis = expansion.directions(rows, size, seed)
    blocks = [
        basis[rng.permutation(rows)][:, rng.permutation(size)] * rng.choice([-1, 1], size)
        for _ in range(PAIRS)
    ]
    return np.stack(blocks, axis=1)


class FieldPosterior(JointPosterior):
    """Draws from each anchor's shifted Gaussian, which `sampler`'s transitions may then correct.

    Each anchor has `rounds` times 16 draws. The anchors are few, so their conditional moments are
    compared with those over the whole outer rule, and the difference is taken out.
    """

    def __init__(
        self, marginal: Marginal, outer: Quadrature | Mixture, sampler: Sampler, rounds: int
    ) -> None:
        super().__init__(marginal, outer)
        self.sampler, self.rounds = sampler, rounds

    @staticmethod
    def fewest_rounds(size: int) -> int:
        """Enough to balance each block, up to a point."""
        return power_of_two(2 * (size - 1) // ANCHORS, 2, 4)

    def _draw(self, anchors: Sample, rounds: int) -> tuple[Sample, Moments]:
        """The draws, block after block, and the stand-in moments over the same anchors."""
        marginal, size, count = self.marginal, self.marginal.split.blocks.size, len(anchors.weights)
        rng = np.random.default_rng(self.seed)
        half = _balanced(rounds * count, size, self.seed).reshape(count, rounds, PAIRS, size)
        values = np.empty((PAIRS, count, rounds, 2, marginal.layout.size))
        means, variances = np.empty((2, count, marginal.layout.size))
        weights = anchors.weights.copy()
        for rows in marginal.batches(count, 2 * PAIRS * rounds):
            points = anchors.values[rows]
            summits = marginal.summits(points)
            weights[rows] *= np.isfinite(summits.heights)
            field = expansion.Whitened(marginal.blocks, points, summits)
            if not marginal.split.quadratic:
                field = field.shifted(half[rows, 0])
            standard = self._corrected(field, mirrored(half[rows]), rng)
            latent = field.place(standard.reshape(len(points), -1, size))
            found = marginal.blocks.scalars(points, latent)
            values[:, rows] = np.moveaxis(found.reshape(len(points), rounds, PAIRS, 2, -1), 2, 0)
            means[rows], variances[rows] = marginal.moments_given(
                points, marginal.stand_ins(summits)
            )
        if not (kept := weights > 0).all():
            values, means, variances, weights = (
                values[:, kept],
                means[kept],
                variances[kept],
                weights[kept],
            )
        weights /= weights.sum()
        each = np.tile(np.repeat(weights, 2 * rounds), PAIRS) / (2 * rounds * PAIRS)
        sample = Sample(values.reshape(len(each), -1), each)
        return sample, weighted.moments([Sample(means, weights, variances)])

    def _corrected(
        self, field: expansion.Whitened, momenta: Array, rng: np.random.Generator
    ) -> Array:
        """(rows, rounds, chains, size): the momenta themselves, or the states that they lead to."""
        burn_in, steps = self.sampler
        if not burn_in:
            return momenta
        shape = momenta[:, 0].shape
        chains = Chains.at(field, fresh(rng, shape)[0])
        for _ in range(burn_in - 1):
            chains = transition(field, chains, *fresh(rng, shape), steps)
        for number in range(momenta.shape[1]):
            log_uniform = -rng.standard_exponential(shape[:2])
            chains = transition(field, chains, momenta[:, number], log_uniform, steps)
            momenta[:, number] = chains.standard
        return momenta

    @cached_property
    def _drawn(self) -> tuple[Sample, Moments]:
        return self._draw(self.anchors(ANCHORS), self.rounds)

    def shape_sample(self, target: Density) -> Sample:
        return self._drawn[0]

    @cached_property
    def _moments(self) -> Moments:
        sample, at_anchors = self._drawn
        drawn, whole = weighted.moments([sample]), self.outer.moments(self.marginal)
        with np.errstate(all="ignore"):
            mean = drawn.mean + whole.mean - at_anchors.mean
            # The ratio is exact where the outer point sets only the scale, or only the mean.
            sd = drawn.sd * np.where(at_anchors.varying, whole.sd / at_anchors.sd, 1)
        return Moments(
            np.where(self.is_outer, whole.mean, mean), np.where(self.is_outer, whole.sd, sd)
        )

    def moments(self, target: Density) -> Moments:
        return self._moments

    @cached_property
    def _joint(self) -> Sample:
        if not self.marginal.dim:
            return self._drawn[0]
        count = power_of_two(2**20 // self.marginal.layout.size, ANCHORS, JOINT_ANCHORS)
        return self._draw(self.anchors(count), 1)[0]

    def sample(self, target: Density) -> Sample:
        return self._joint
