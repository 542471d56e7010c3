"""Interpolates a marginal through a few points, and tests the result at fresh, wide ones.

The log density and the latent moments are smooth in the outer point. So a polyharmonic spline can
answer for the thousands of points that a rule and its checks ask about.
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import special
from scipy.interpolate import RBFInterpolator

from bayesbench.core.context import Context
from bayesbench.integrate.importance.student_mixture import Proposal
from bayesbench.nested.marginal import Function, Marginal
from bayesbench.numerics import Array, sobol, weighted
from bayesbench.numerics.elliptical import Frame, squared_norm
from bayesbench.numerics.sizes import power_of_two
from bayesbench.numerics.weighted import Moments, Sample
from bayesbench.verdict.comparison import promised
from bayesbench.verdict.mass.rays import tails
from bayesbench.verdict.thresholds import NEGLIGIBLE_WEIGHT, TRUSTED_ERROR

MOST_DIMENSIONS, MOST_POINTS = 8, 1100
# A test at fewer points than is usual must be passed by a wider margin.
FEWEST_TESTS, USUAL_TESTS = 16, 32
# The first points fill this share of the reach. Tests come from a pool of a wider Student-t's.
BALL, WIDTH, DEGREES_OF_FREEDOM, POOL = 0.7, 1.2, 6.0, 4096
# Falls of the log density, and moments in sds, are compressed beyond these, so that a cliff far out
# does not ripple through the middle. No fall counts as deeper than the last.
STEEP, FAR, DEEPEST = 12.0, 4.0, 200.0
# The spline may miss a point by a little, and a deep one by more. Moments stop at some depth.
SMOOTHING, MOST_SMOOTHING, SHALLOW = 1e-5, 0.3, 14.0


@dataclass(frozen=True, eq=False)
class Surrogate:
    """Through `points` with log densities `heights`. Beyond `reach`, it falls like a Gaussian.

    Those points that are `detailed` have latent `means` and `sds` too.
    """

    context: Context
    frame: Frame
    points: Array
    heights: Array
    detailed: Array
    means: Array
    sds: Array

    @property
    def reach(self) -> float:
        return reach_in(len(self.frame.centre))

    def extended(self, points: Array, heights: Array, given: Sample | None) -> "Surrogate":
        near = squared_norm(self.frame.standardise(points)) < (1.3 * self.reach) ** 2
        new = [points, heights, near & (given is not None)]
        if given is not None and given.variances is not None:
            new += [given.values, np.sqrt(given.variances)]
        old = [self.points, self.heights, self.detailed, self.means, self.sds]
        longer = [np.concatenate([a, b[near]]) for a, b in zip(old, new, strict=False)]
        return Surrogate(self.context, self.frame, *longer, *old[len(new) :])

    @cached_property
    def _falls(self) -> Array:
        """From the first point, which is the centre."""
        return np.minimum(self.heights[0] - self.heights, DEEPEST)

    def _spline(self, rows: Array, values: Array) -> Function:
        """Held level beyond the reach."""
        scores = self.frame.standardise(self.points[rows])
        smoothing = np.minimum(SMOOTHING * np.exp(self._falls[rows] / 1.5), MOST_SMOOTHING)
        spline = RBFInterpolator(scores, values, smoothing=smoothing, kernel="quintic")

        def at(points: Array) -> Array:
            self.context.spend(0)
            scores = self.frame.standardise(points)
            beyond = np.maximum(1, np.sqrt(squared_norm(scores)) / self.reach)
            return spline(scores / beyond[:, None])

        return at

    def _gaussian(self, points: Array) -> Array:
        return np.arcsinh(squared_norm(self.frame.standardise(points)) / 2 / STEEP)

    @cached_property
    def _residual(self) -> Function:
        residuals = np.arcsinh(self._falls / STEEP) - self._gaussian(self.points)
        spline = self._spline(np.arange(len(residuals)), residuals)
        return lambda points: np.clip(spline(points), residuals.min() - 0.1, residuals.max() + 0.1)

    def log_density(self, points: Array) -> Array:
        return self.heights[0] - STEEP * np.sinh(self._gaussian(points) + self._residual(points))

    def moments_of(self, columns: Array) -> Function:
        rows = np.flatnonzero(self._falls[self.detailed] < SHALLOW + self.points.shape[1] / 2)
        values = np.stack([part[np.ix_(rows, columns)] for part in (self.means, self.sds)], axis=1)
        first = values[0].copy()
        with np.errstate(all="ignore"):
            values -= first
            unit = FAR * (np.median(np.abs(values[:, 0]), axis=0) + first[1])
            unit += 1e-12 * np.abs(first[0]) + 1e-100  # for a constant
            np.arcsinh(np.divide(values, unit, out=values), out=values)
        low, high = values.min(axis=0), values.max(axis=0)
        values[:, ~np.isfinite(high - low)] = 0
        spline = self._spline(np.flatnonzero(self.detailed)[rows], values)

        def moments(points: Array) -> Array:
            found = np.clip(spline(points), low - 1, high + 1)
            means, sds = (first + unit * np.sinh(found)).swapaxes(0, 1)
            return np.array([means, np.square(sds)])

        return moments


def reach_in(dim: int) -> float:
    return max(4.5, math.sqrt(dim) + 3)


def interpolated(
    marginal: Marginal, frame: Frame, tolerance: float, budget: int
) -> tuple[Marginal, float] | None:
    """The marginal with a surrogate as its source, and that one's error in sds.

    Points that test it then join it. None if it stays too far off, or a tail is beyond its reach.
    """
    context, dim, scalars = marginal.context, marginal.dim, marginal.layout.size
    count = power_of_two((dim + 1) * (dim + 4), FEWEST_TESTS)
    most = min(MOST_POINTS, (budget - context.evaluations) // marginal.inner.evaluations() // 2)
    if dim > MOST_DIMENSIONS or 4 * count > most:
        return None
    context.announce("fitting a surrogate for the outer density")
    wide = Proposal((frame.widened(WIDTH),), np.ones(1), DEGREES_OF_FREEDOM)
    plain = Marginal(replace(marginal.exact, eager=True), correction=marginal.correction)
    lean = Marginal(replace(marginal.exact, eager=False), correction=marginal.correction)
    points = frame.place(_first_scores(count, dim, context.stream(20)))
    blank = np.empty(0), np.empty(0, bool), *np.empty((2, 0, scalars))
    surrogate = Surrogate(context, frame, points[:0], *blank)
    surrogate = surrogate.extended(points, *_values(plain, points))
    if np.count_nonzero(surrogate.heights > surrogate.heights[0] - SHALLOW) < 0.75 * count:
        return None
    goal, error, left = min(tolerance, TRUSTED_ERROR / 2), np.inf, np.inf
    while True:
        guessed = Marginal(marginal.exact, surrogate, unseen=marginal.unseen)
        seed = context.stream(20 + count + len(surrogate.points))
        points, log_shares = _test_points(guessed, wide, count, seed)
        # Moments cost several times as much as the density, and are right much sooner.
        detailed = not left <= goal / 2
        heights, given = _values(plain, points) if detailed else (lean.log_density(points), None)
        parts = guessed.in_parts(guessed.columns, count)
        found = [_errors(part, points, log_shares, heights, given) for part in parts]
        errors = np.max([each for each, _ in found], axis=0)
        # The test was of half the points, so what is left is less than half of its figure.
        before, (error, of_moments) = error, errors * max(1, USUAL_TESTS / count) / 2
        error, left = (error, of_moments) if detailed else (error + left, left)
        if error > before:  # mass has turned up, where the moments have had no test
            left = np.inf
        surrogate = surrogate.extended(points, heights, given)
        count = power_of_two(len(surrogate.points) * 5 // 4)
        if error <= goal:
            break
        # At best, the error falls with the square of the number of points.
        have = len(surrogate.points)
        if have + count > most or not error * (have / most) ** 2 < tolerance:
            return None
    moments = Moments(*np.hstack([each for _, each in found]))
    if not tails(marginal, frame, moments, surrogate.reach).size < min(tolerance, TRUSTED_ERROR):
        return None
    return Marginal(marginal.exact, surrogate, unseen=marginal.unseen), error


def _first_scores(count: int, dim: int, seed: int) -> Array:
    """The centre, the ends of each axis, and a ball. A spline errs in the shell, not the middle."""
    normal = sobol.normal(count, dim, seed)
    squares = squared_norm(normal)
    radii = BALL * special.chdtr(dim, squares) ** (1 / min(dim, 2))
    ball = normal * (radii / np.sqrt(squares))[:, None]
    return reach_in(dim) * np.vstack([np.zeros(dim), np.eye(dim), -np.eye(dim), ball])


def _values(marginal: Marginal, points: Array) -> tuple[Array, Sample]:
    """A few at a time, so that the moments are still at hand when they are asked for."""
    heights, parts = np.empty(len(points)), []
    for rows in marginal.inner.batches(len(points)):
        heights[rows] = marginal.log_density(points[rows])
        parts.append(vars(marginal.sample_at(points[rows], np.ones(len(rows)))).values())
    return heights, Sample(*map(np.concatenate, zip(*parts, strict=True)))


def _test_points(guessed: Marginal, wide: Proposal, count: int, seed: int) -> tuple[Array, Array]:
    """Points, and the log of the volume that each stands for.

    Half go anywhere, to find mass that the surrogate lacks. The others go where it puts its
    variance, to find mass that it has made up.
    """
    pool, log_proposal = wide.draw(POOL, seed)
    leverages = 1 + squared_norm(wide.main_frame.standardise(pool)) / pool.shape[1]
    own, _ = weighted.normalise(guessed.log_density(pool) - log_proposal + np.log(leverages))
    chances = (own + 1 / POOL) / 2
    picks = weighted.stratified(Sample(pool, chances), count, seed)
    rows, times = np.unique(picks, return_counts=True)
    return pool[rows], np.log(times / chances[rows]) - log_proposal[rows]


def _errors(
    guessed: Marginal, points: Array, log_shares: Array, heights: Array, given: Sample | None
) -> tuple[Array, Moments]:
    """How far true values move a mean or an sd, plus two standard errors: all of them, and the
    `given` moments alone. Also the posterior's moments."""
    weights, log_total = weighted.normalise(heights + log_shares)
    with np.errstate(all="ignore"):
        own_weights = np.exp(guessed.log_density(points) + log_shares - log_total)
        own, heavy = guessed.sample_at(points, np.ones(len(points))), weights > NEGLIGIBLE_WEIGHT
        true, columns = own, guessed.columns
        if given is not None and given.variances is not None:
            variances = given.variances[:, columns] + guessed.unseen[columns]
            true = Sample(given.values[:, columns], weights, variances)
        parts = true.values[heavy], weights[heavy], true.variances[heavy]  # type: ignore[index]
        moments = weighted.moments([Sample(*parts)])

        def terms(sample: Sample, weights: Array) -> Array:
            scores = (sample.values - moments.mean) / moments.sd
            squares = sample.squared_offsets(moments.mean) / moments.sd**2
            both = np.hstack([scores, (squares - 1) / 2])[:, np.tile(promised(guessed, moments), 2)]
            # The last column is for the evidence.
            found = np.column_stack([both, np.full(len(both), 0.5)]) * weights[:, None]
            return np.where(weights[:, None] > NEGLIGIBLE_WEIGHT, found, 0)

        def error(gaps: Array) -> float:
            return (np.abs(gaps.sum(axis=0)) + 2 * np.sqrt(len(gaps)) * gaps.std(axis=0)).max()

        right = terms(true, weights)
        errors = [error(right - terms(own, each)) for each in (own_weights, weights)]
    return np.nan_to_num(errors, nan=np.inf), moments
