"""Newton ascent of many small, independent problems at once."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import scipy

from bayesbench.numerics import Array, newton

MOST_ITERATIONS = 40


@dataclass(frozen=True)
class Summits:
    """For each row and group: the mode, and an upper triangular root of its dispersion."""

    centres: Array
    roots: Array
    converged: Array

    @property
    def log_volumes(self) -> Array:
        return np.log(np.diagonal(self.roots, axis1=-2, axis2=-1)).sum(axis=-1)

    def place(self, standard: Array) -> Array:
        """(rows, points, groups, size), from standard points that broadcast to that shape."""
        if self.centres.shape[-1] == 1:
            return self.centres[:, None] + self.roots[:, None, :, :, 0] * standard
        across = np.moveaxis(standard[(None,) * (4 - standard.ndim)], 1, -1)
        return self.centres[:, None] + np.moveaxis(self.roots @ across, -1, 1)


def _factor(precisions: Array) -> tuple[Array, Array]:
    """Cholesky factors, with negative curvature turned positive, and which needed none of that."""
    try:
        return np.linalg.cholesky(precisions), np.ones(precisions.shape[:-2], bool)
    except np.linalg.LinAlgError:
        units, eigenvalues, vectors = newton.curvature(-precisions)
        sizes = np.maximum(np.abs(eigenvalues), 1e-9 * np.abs(eigenvalues).max(-1, keepdims=True))
        mended = (vectors * np.maximum(sizes, 1e-9)[..., None, :]) @ vectors.swapaxes(-1, -2)
        return units[..., None] * np.linalg.cholesky(mended), eigenvalues[..., 0] > 0


def _roots(precisions: Array) -> tuple[Array, Array]:
    size = precisions.shape[-1]
    if size == 1:
        return np.maximum(np.abs(precisions), 1e-300) ** -0.5, precisions[..., 0, 0] > 0
    lower, concave = _factor(precisions)
    if size < 24:
        inverse = np.linalg.inv(lower)
    else:  # LAPACK's triangular inverse is several times cheaper, and has no batched form
        flat = [
            scipy.linalg.lapack.dtrtri(one, lower=1)[0] for one in lower.reshape(-1, size, size)
        ]
        inverse = np.reshape(flat, lower.shape)
    return inverse.swapaxes(-1, -2), concave


def ascend(
    derivatives: Callable[[Array, Array], Sequence[Array]], start: Array, arrived: float
) -> Summits:
    """`derivatives(rows, points)` gives values, gradients and Hessians for (rows, groups, size).

    A row stops once all its groups are within a squared distance `arrived` of the top, in sds, and
    then takes one last step. A group that lost height goes back most of the way.
    """
    count, groups, size = start.shape
    identity = np.eye(size)
    best, steps = start.copy(), np.zeros(start.shape)
    heights, decrements = np.full((count, groups), -np.inf), np.full((count, groups), np.inf)
    roots = np.tile(identity, (count, groups, 1, 1))
    concave = np.zeros((count, groups), bool)
    active = np.arange(count)
    with np.errstate(all="ignore"):
        for _ in range(MOST_ITERATIONS):
            rows = slice(None) if len(active) == count else active
            trial = best[rows] + steps[rows]
            values, gradients, hessians = derivatives(active, trial)
            squares = np.square(gradients)
            rose = np.isfinite(values + squares.sum(-1) + hessians.sum((-2, -1)))
            rose &= values >= heights[rows] - 1e-12 * np.abs(values) - 1e-12
            # The ridge bounds the step where the density is nearly linear.
            ridge = squares / (1e2 + 1e2 * np.abs(values))[..., None]
            precisions = np.negative(hessians, out=hessians)
            np.einsum("ngii->ngi", precisions)[...] += ridge
            precisions[~rose] = identity
            root, is_concave = _roots(precisions)
            slopes = np.einsum("ngij,ngi->ngj", root, gradients)
            step = np.einsum("ngij,ngj->ngi", root, slopes)

            best[rows] = np.where(rose[..., None], trial, best[rows])
            steps[rows] = np.where(rose[..., None], step, steps[rows] / 5)
            roots[rows] = root if rose.all() else np.where(rose[..., None, None], root, roots[rows])
            heights[rows] = np.where(rose, values, heights[rows])
            concave[rows] = np.where(rose, is_concave, concave[rows])
            decrements[rows] = np.where(rose, np.square(slopes).sum(-1), decrements[rows] / 25)
            hopeless = np.isinf(heights[rows]).any(axis=1)
            active = active[(decrements[rows] > arrived).any(axis=1) & ~hopeless]
            if not len(active):
                break
    return Summits(best + steps, roots, ((decrements <= arrived) & concave).all(axis=1))
