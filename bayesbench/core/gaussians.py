"""Posteriors that are a normal distribution on R^d, or a mixture of several."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import scipy

from bayesbench.core.density import Density
from bayesbench.core.errors import BayesBenchError
from bayesbench.core.posteriors import Posterior
from bayesbench.numerics import Array, sobol
from bayesbench.numerics.elliptical import Frame
from bayesbench.numerics.weighted import Sample

POINTS = 4096


class Mixture(Posterior):
    """Normal distributions on R^d, with `shares` that sum to one."""

    on_points = True

    def __init__(self, frames: Sequence[Frame], shares: Array) -> None:
        self.frames, self.shares = frames, shares
        self._sample: Sample | None = None

    def smooth(self, seed: int) -> Sample:
        """The same standard points in every Gaussian, whose mean and covariance are exact."""
        standard = sobol.balanced_normal(POINTS, len(self.frames[0].centre), seed)
        points = np.concatenate([frame.place(standard) for frame in self.frames])
        return Sample(points, np.repeat(self.shares / POINTS, POINTS))

    def fresh_points(self, count: int, seed: int) -> Sample:
        """`count` equally weighted points of R^d."""
        cube = sobol.uniform(count, len(self.frames[0].centre) + 1, seed)
        picks = np.searchsorted(np.cumsum(self.shares)[:-1], cube[:, 0])
        points = scipy.special.ndtri(cube[:, 1:])
        for component, frame in enumerate(self.frames):
            points[picks == component] = frame.place(points[picks == component])
        return Sample(points, np.full(count, 1 / count))

    def draws(self, target: Density, count: int, seed: int) -> Sample:
        drawn = self.fresh_points(count, seed)
        return target.sample_at(drawn.values, drawn.weights)

    def sample(self, target: Density) -> Sample:
        if self._sample is None:
            dense = self.smooth(target.context.stream(2))
            self._sample = target.sample_at(dense.values, dense.weights)
        return self._sample

    def quantiles(self, target: Density, probabilities: Array) -> Array:
        """Exact for scalars that follow one coordinate, and from the points for the others."""
        own = target.elementwise[target.elementwise >= 0]
        if len(own) < target.layout.size:
            result = super().quantiles(target, probabilities)
        else:
            result = np.empty((len(probabilities), len(own)))
        coordinates = self._coordinates_at(np.concatenate([probabilities, 1 - probabilities]))
        # A transform may be decreasing, so the side is found from the values.
        ends = target.scalars(coordinates)[:, own].reshape(2, len(probabilities), len(own))
        result[:, own] = np.where(probabilities[:, None] < 0.5, ends.min(axis=0), ends.max(axis=0))
        return result

    def exact_tails(self, target: Density) -> Array:
        return np.isin(np.arange(target.layout.size), target.elementwise)

    def _coordinates_at(self, probabilities: Array) -> Array:
        centres = np.array([frame.centre for frame in self.frames])[:, None]
        sds = np.array([frame.sd for frame in self.frames])[:, None]
        each = centres + sds * scipy.special.ndtri(probabilities[:, None])
        low, high = each.min(axis=0), each.max(axis=0)
        for _ in range(50 if len(self.frames) > 1 else 0):
            middle = (low + high) / 2
            cdf = np.tensordot(self.shares, scipy.special.ndtr((middle - centres) / sds), 1)
            low, high = np.where(cdf < probabilities[:, None], [middle, high], [low, middle])
        return low


class Gaussian(Mixture):
    """A normal distribution on a target's unconstrained space, for your own method to return.

    Args:
        mean: A vector of length `target.dim`.
        covariance: A positive definite matrix of that size.

    Example:
        >>> bb.Gaussian(mode, np.linalg.inv(-hessian))  # doctest: +SKIP
    """

    def __init__(self, mean: Any, covariance: Any) -> None:
        mean, covariance = np.atleast_1d(mean).astype(float), np.atleast_2d(covariance)
        if mean.ndim != 1 or covariance.shape != (len(mean), len(mean)):
            raise BayesBenchError(
                "Gaussian takes a vector and a square matrix of the same size, "
                f"and got shapes {mean.shape} and {covariance.shape}."
            )
        try:
            super().__init__([Frame(mean, np.linalg.cholesky(covariance))], np.ones(1))
        except np.linalg.LinAlgError:
            raise BayesBenchError("The covariance matrix is not positive definite.") from None
