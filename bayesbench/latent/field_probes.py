"""Measures a field's expansion against annealing, at outer points drawn from the posterior."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bayesbench.latent import expansion
from bayesbench.latent.annealing import Annealed, anneal
from bayesbench.latent.field_marginal import FieldMarginal
from bayesbench.latent.hamiltonian import Chains, fresh, transition
from bayesbench.latent.marginal import FOR_DERIVATIVES
from bayesbench.numerics import Array
from bayesbench.numerics.coupled_quantiles import TAIL_SCORE
from bayesbench.numerics.elliptical import Frame
from bayesbench.numerics.weighted import Moments, resample

CHAINS = 16
# Chains in all, and pairs of coupled draws, behind the comparison of the latent moments.
FEWEST_CHAINS, COUPLED_DRAWS = 256, 2048
# In sds. Beyond this the fitted correction is held level, where a polynomial would run away.
SURFACE_RANGE = 3.5
MOST_COMPARED = 1024
# The posterior mass beyond the outermost probes of each axis.
PROBED_TAIL = 0.01


def probe_rows(scores: Array, weights: Array, seed: int) -> Array:
    """About three weighted points for each coefficient of a surface.

    Two lie in the tails of each axis. A few random ones may all miss a tail, where a surface
    would then go unchecked and yet decide an sd.
    """
    order = np.argsort(scores, axis=0)
    below = np.cumsum(weights[order], axis=0) / weights.sum()
    ends = np.array([(below < share).sum(axis=0) for share in (PROBED_TAIL, 1 - PROBED_TAIL)])
    drawn = resample(weights, 4 * scores.shape[1] + 6, seed)
    return np.union1d(drawn, np.take_along_axis(order, ends, axis=0))


@dataclass(frozen=True)
class Surface:
    """A smooth function of the outer point: a quadratic along each axis, or a cubic on a line."""

    frame: Frame
    coefficients: Array

    @staticmethod
    def design(frame: Frame, points: Array) -> Array:
        scores = np.clip(frame.standardise(points), -SURFACE_RANGE, SURFACE_RANGE)
        powers = [scores, scores**2, scores**3][: 3 if scores.shape[1] == 1 else 2]
        return np.column_stack([np.ones(len(points)), *powers])

    @classmethod
    def fit(cls, frame: Frame, points: Array, values: Array) -> tuple["Surface", float]:
        """The surface, and its root mean square error at points that are left out in turn."""
        design = cls.design(frame, points)
        inverse = np.linalg.pinv(design)
        leverages = np.minimum(np.einsum("ij,ji->i", design, inverse), 1 - 1e-9)
        # Dividing by the root gives each residual the variance of the error, without the inflation
        # at the outermost points, which have little of the posterior around them.
        misses = (values - design @ inverse @ values) / np.sqrt(1 - leverages)
        enough = len(points) > design.shape[1] + 2
        return cls(frame, inverse @ values), float(
            np.sqrt(np.mean(misses**2))
        ) if enough else np.inf

    def __call__(self, points: Array) -> Array:
        return self.design(self.frame, points) @ self.coefficients


class FieldProbes:
    """A field at a few outer points, about its shifted modes."""

    def __init__(self, marginal: FieldMarginal, points: Array) -> None:
        self.marginal, self.points, self.size = marginal, points, marginal.field.size
        self.seed = marginal.context.stream(6)
        # With few points, each has more chains.
        self.chains = CHAINS * -(-FEWEST_CHAINS // (CHAINS * len(points)))
        summits = marginal.summits(points, FOR_DERIVATIVES)
        self.at_modes = expansion.Whitened(marginal.field, summits)
        self.field = self.at_modes.shifted()

    @cached_property
    def next_terms(self) -> Array:
        return expansion.next_term(self.at_modes, self.marginal.context.stream(4))

    def misfit(self) -> float:
        """The sd of the log weights of the Gaussian's own draws, or NaN."""
        momenta = fresh(np.random.default_rng(self.seed), (CHAINS, self.size))[0]
        with np.errstate(invalid="ignore"):
            return float(np.sqrt(self.field.remainder(momenta)[0].var(axis=1).mean()))

    def cost_of(self, transitions: int, steps: int) -> int:
        return len(self.points) * self.chains * transitions * steps

    def anneal(self, temperatures: int, steps: int) -> Annealed:
        return anneal(self.field, self.chains, temperatures, steps, self.seed + temperatures)

    @cached_property
    def compared(self) -> Array:
        """The covered scalars, or in a large model those that the shift moves most."""
        summits, covered = self.at_modes.summits, self.marginal.full.covered
        if covered.sum() <= MOST_COMPARED:
            return np.flatnonzero(covered)
        origin = np.zeros((1, self.size))
        moves = self.field.scalars(origin)[0][:, 0] - self.at_modes.scalars(origin)[0][:, 0]
        with np.errstate(all="ignore"):
            skews = np.nan_to_num(np.square(moves).sum(axis=0) / summits.variances.sum(axis=0))
        return np.sort(np.argsort(np.where(covered, -skews, 1), kind="stable")[:MOST_COMPARED])

    def _scalars(self, standard: Array) -> Array:
        return self.field.scalars(standard)[0][..., self.compared]

    def gaussian_errors(self, start: Chains, steps: int, enough: float) -> tuple[Array, Array]:
        """For each scalar, how far the shifted Gaussian is from long chains, and the noise of that.

        Each state is compared with the momentum that led to it, which is a draw of the Gaussian.
        The chains stop early if that is within twice `enough`, noise and all.
        """
        rng, shape = np.random.default_rng(self.seed + 1), start.standard.shape
        chains, states, momenta = start, [], []
        for number in range(max(2, COUPLED_DRAWS // (shape[0] * shape[1]))):
            momentum, log_uniform = fresh(rng, shape)
            chains = transition(self.field, chains, momentum, log_uniform, steps)
            states.append(self._scalars(chains.standard))
            momenta.append(self._scalars(momentum))
            if number in (1, 3):
                sizes, noise = _differences(np.array(states), np.array(momenta))
                if (sizes + noise).max() <= 2 * enough:
                    return sizes, noise
        return _differences(np.array(states), np.array(momenta))

    def remaining_errors(self, start: Chains, steps: int) -> Iterator[tuple[Array, Array]]:
        """The same after each transition of chains from the Gaussian, which share the momenta."""
        rng, shape = np.random.default_rng(self.seed + 2), start.standard.shape
        momentum, log_uniform = fresh(rng, shape)
        old, new = (
            transition(self.field, start, momentum, log_uniform, steps),
            Chains.at(self.field, momentum),
        )
        while True:
            numbers = fresh(rng, shape)
            old, new = (transition(self.field, chains, *numbers, steps) for chains in (old, new))
            yield _differences(self._scalars(old.standard)[None], self._scalars(new.standard)[None])


def _differences(right: Array, rough: Array) -> tuple[Array, Array]:
    """Of coupled scalars (rounds, rows, chains, scalars): the largest change in sds, and its noise.

    The changes are of the mean, the sd, and the 5% and 95% quantiles, which count for half as much.
    By Cornish and Fisher's expansion, those move with the mean, with 1.645 sds and with 0.28 skews.
    """
    with np.errstate(all="ignore"):
        moments = Moments(right.mean(axis=(0, 1, 2)), right.std(axis=(0, 1, 2)))
        a, b = ((values - moments.mean) / moments.sd for values in (right, rough))
        squares = a * a, b * b
        shift, spread = a - b, (squares[0] - squares[1]) / 2
        both_ends = shift + 0.28 * (a * squares[0] - b * squares[1] - 3 * shift)
        gaps = [shift, spread, *((both_ends + side * TAIL_SCORE * spread) / 2 for side in (-1, 1))]
        # A mirrored pair of chains, over all its rounds, is one independent unit.
        units = np.array([gap.mean(axis=0) for gap in gaps]).reshape(4, -1, 2, a.shape[-1]).mean(2)
        sizes, noise = np.abs(units.mean(axis=1)), units.std(axis=1) / np.sqrt(units.shape[1])
    return np.where(moments.varying, sizes, 0), np.where(moments.varying, noise, 0)
