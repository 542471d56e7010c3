"""Measures a field's expansion against annealing, at outer points drawn from the posterior."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bayesbench.nested.field.annealing import Annealed, anneal
from bayesbench.nested.field.expansion import Whitened, next_term
from bayesbench.nested.field.hamiltonian import Chains, fresh, transition
from bayesbench.nested.field.marginal import FieldMarginal
from bayesbench.nested.marginal import FOR_DERIVATIVES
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
    """A field at a few outer points, about its shifted modes.

    The points are taken in batches, which bounds the memory.
    """

    def __init__(self, marginal: FieldMarginal, points: Array) -> None:
        self.marginal, self.points, self.size = marginal, points, marginal.field.size
        self.seed = marginal.context.stream(6)
        # With few points, each has more chains.
        self.count = CHAINS * -(-FEWEST_CHAINS // (CHAINS * len(points)))
        self.at_modes = [
            Whitened(marginal.field, marginal.summits(points[rows], FOR_DERIVATIVES))
            for rows in marginal.batches(len(points), self.count)
        ]
        self.fields = [field.shifted() for field in self.at_modes]
        self._chains: list[Chains] = []

    @cached_property
    def next_terms(self) -> Array:
        seed = self.marginal.context.stream(4)
        return np.concatenate([next_term(field, seed) for field in self.at_modes])

    def misfit(self) -> float:
        """The sd of the log weights of the Gaussian's own draws, or NaN."""
        momenta = fresh(np.random.default_rng(self.seed), (CHAINS, self.size))[0]
        logs = np.concatenate([field.remainder(momenta)[0] for field in self.fields])
        with np.errstate(invalid="ignore"):
            return float(np.sqrt(logs.var(axis=1).mean()))

    def cost_of(self, transitions: int, steps: int) -> int:
        return len(self.points) * self.count * transitions * steps

    def anneal(self, temperatures: int, steps: int) -> Annealed:
        """The chains stay where they end, as draws of the conditional posteriors."""
        self._chains, log_weights = [], []
        for field in self.fields:
            logs, chains = anneal(field, self.count, temperatures, steps, self.seed + temperatures)
            log_weights.append(logs)
            self._chains.append(chains)
        return Annealed(np.concatenate(log_weights))

    @cached_property
    def compared(self) -> Array:
        """The covered scalars, or in a large model those that the shift moves most."""
        covered = self.marginal.full.covered
        if covered.sum() <= MOST_COMPARED:
            return np.flatnonzero(covered)
        origin, (squares, variances) = np.zeros((1, self.size)), np.zeros((2, len(covered)))
        with np.errstate(all="ignore"):
            for field, at_mode in zip(self.fields, self.at_modes, strict=True):
                moves = field.scalars(origin)[0][:, 0] - at_mode.scalars(origin)[0][:, 0]
                squares += np.square(moves).sum(axis=0)
                variances += at_mode.summits.variances.sum(axis=0)
            skews = np.nan_to_num(squares / variances)
        return np.sort(np.argsort(np.where(covered, -skews, 1), kind="stable")[:MOST_COMPARED])

    def gaussian_errors(self, steps: int, enough: float) -> tuple[Array, Array]:
        """For each scalar, how far skewed draws are from annealed chains, and the noise of that.

        Each state is compared with the momentum that led to it, which is a draw of the Gaussian.
        The chains stop early if that is within twice `enough`, noise and all.
        """
        rng, states, skewed = np.random.default_rng(self.seed + 1), [], []
        for number in range(max(2, COUPLED_DRAWS // (len(self.points) * self.count))):
            right, rough = [], []
            for place, (field, numbers) in enumerate(self._with_numbers(rng)):
                self._chains[place] = transition(field, self._chains[place], *numbers, steps)
                right.append(self._scalars(field, self._chains[place].standard))
                rough.append(self._scalars(field, field.skewed(numbers[0])))
            states.append(np.concatenate(right))
            skewed.append(np.concatenate(rough))
            if number in (1, 3):
                sizes, noise = _differences(states, skewed)
                if (sizes + noise).max() <= 2 * enough:
                    return sizes, noise
        return _differences(states, skewed)

    def remaining_errors(self, steps: int) -> Iterator[tuple[Array, Array]]:
        """The same after each transition of chains from the Gaussian, which share the momenta."""
        rng, old, new = np.random.default_rng(self.seed + 2), self._chains, []
        for place, (field, numbers) in enumerate(self._with_numbers(rng)):
            old[place] = transition(field, old[place], *numbers, steps)
            new.append(Chains.at(field, numbers[0]))
        while True:
            found: tuple[list[Array], list[Array]] = [], []
            for place, (field, numbers) in enumerate(self._with_numbers(rng)):
                for chains, scalars in zip((old, new), found, strict=True):
                    chains[place] = transition(field, chains[place], *numbers, steps)
                    scalars.append(self._scalars(field, chains[place].standard))
            yield _differences([np.concatenate(found[0])], [np.concatenate(found[1])])

    def _with_numbers(
        self, rng: np.random.Generator
    ) -> Iterator[tuple[Whitened, tuple[Array, Array]]]:
        """Each batch, with random numbers of its own for one transition."""
        for field in self.fields:
            yield field, fresh(rng, (len(field.summits.outer), self.count, self.size))

    def _scalars(self, field: Whitened, standard: Array) -> Array:
        return field.scalars(standard)[0][..., self.compared]


def _differences(states: list[Array], others: list[Array]) -> tuple[Array, Array]:
    """Of coupled scalars (rounds, rows, chains, scalars): the largest change in sds, and its noise.

    The changes are of the mean, the sd, and the 5% and 95% quantiles, which count for half as much.
    By Cornish and Fisher's expansion, those move with the mean, with 1.645 sds and with 0.28 skews.
    """
    right, rough = np.array(states), np.array(others)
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
