"""The error of Laplace's integral, which chains measure, as a polynomial in the outer point."""

from functools import partial

import numpy as np

from bayesbench.nested.marginal import Function
from bayesbench.nested.tally import Tally
from bayesbench.numerics import Array, weighted
from bayesbench.numerics.elliptical import Frame
from bayesbench.numerics.weighted import Sample

# In sds. Beyond this the polynomial is held level, where it would run away.
RANGE = 4.0
# Each coordinate has a slope, and a curvature unless points are few. Further terms need so many.
POINTS_A_TERM = 3


def _polynomial(frame: Frame, coefficients: Array, points: Array) -> Array:
    """It is zero at the frame's centre. The evidence gets its level apart."""
    return np.hstack(_terms(frame, points))[:, : len(coefficients)] @ coefficients


def _terms(frame: Frame, points: Array) -> list[Array]:
    scores = np.clip(frame.standardise(points), -RANGE, RANGE)
    first, second = np.triu_indices(scores.shape[1], 1)
    return [scores, scores**2, scores[:, first] * scores[:, second], scores**3]


def fitted_correction(tally: Tally, pool: Sample) -> tuple[Function, float, float]:
    """With two standard errors of what it does to an outer mean or sd, and its own sd.

    `pool` is of the outer posterior under the tally's present correction.
    """
    mean, covariance = weighted.covariance(pool)
    frame, rows = Frame(mean, np.diag(np.sqrt(np.diag(covariance)))), tally.rows
    own, partners = (_terms(frame, points) for points in (rows.points, rows.partners))
    ends = np.cumsum([part.shape[1] for part in own])
    least = ends[int(2 * ends[1] <= len(tally))]
    count = max([least, *ends[POINTS_A_TERM * ends <= len(tally)]])
    design = (np.hstack(partners) - np.hstack(own))[:, :count]
    if not np.isfinite(rows.rises).all() or np.linalg.matrix_rank(design) < least:
        return partial(_polynomial, frame, np.zeros(count)), np.inf, 0.0
    inverse = np.linalg.pinv(design)
    correction = partial(_polynomial, frame, coefficients := inverse @ rows.rises)
    leverages = np.minimum(np.einsum("ij,ji->i", design, inverse), 0.99)
    misses = (rows.rises - design @ coefficients) / np.sqrt(1 - leverages)

    values = correction(pool.values)
    before = tally.correction(pool.values) if tally.correction else 0
    weights, _ = weighted.normalise(np.log(pool.weights) + values - before)
    centre, sd = weighted.moments([Sample(pool.values, weights)])
    scores = (pool.values - centre) / sd
    # A small change in the log density moves a mean by its covariance with what is averaged.
    averaged = np.hstack([scores, (scores**2 - 1) / 2])
    effects = (averaged.T * weights) @ np.hstack(_terms(frame, pool.values))[:, :count] @ inverse
    error = 2 * np.sqrt(np.square(effects * misses).sum(axis=1).max())
    return correction, float(error), float(np.sqrt(weights @ (values - weights @ values) ** 2))
