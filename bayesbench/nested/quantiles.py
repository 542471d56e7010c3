"""Quantiles of the latent scalars: those of a mixture of Gaussians, skewed as the draws show.

The 5% and 95% points hardly depend on a fourth cumulant, so Cornish and Fisher's first term serves
wherever the third and the fourth fit it. Any other scalar is read off its draws and their twins.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from bayesbench.nested.marginal import Marginal
from bayesbench.nested.tally import Tally
from bayesbench.numerics import Array, weighted
from bayesbench.numerics.coupled_quantiles import TAIL_SCORE, mixture_quantiles, read_off
from bayesbench.numerics.weighted import Moments, Sample
from bayesbench.verdict import thresholds as limit

# The promised probabilities, with one on either side for the slope.
STEP = 0.02
LEVELS = (np.array([[0.05], [0.95]]) + STEP * np.arange(-1, 2)).ravel()
# In sds, what moves those quantiles: a unit of skewness; and beyond the first term, a unit of its
# square, of kurtosis that the term does not explain, and of the log of a change in the sd.
BY_SKEW, BY_SQUARED_SKEW, BY_KURTOSIS, BY_WIDTH = 0.28, 0.03, 0.08, 0.2
# A scalar has no use for its twins where they have less than this share of its variance.
SLIGHT = 1e-3


class Quantiles(NamedTuple):
    """`errors` of the promised ones are in sds. More draws lessen only their `noises`."""

    values: Array
    errors: Array
    noises: Array


def _shape(raw: Array) -> tuple[Array, Array, Array, Array]:
    """The mean, the sd, and the standardised third and fourth moments."""
    mean, second, third, fourth = raw
    sd = np.sqrt(second - mean**2)
    skew = (third - 3 * mean * second + 2 * mean**3) / sd**3
    return mean, sd, skew, (fourth - 4 * mean * third + 6 * mean**2 * second - 3 * mean**4) / sd**4


@np.errstate(all="ignore")
def latent_quantiles(
    part: Marginal, mixture: Sample, tally: Tally, known: Sequence[Moments], probabilities: Array
) -> Quantiles:
    """Of the scalars that `part` watches. `known` are the moments of the twins and the scalars."""
    columns, given = part.columns, part.sample_at(mixture.values, mixture.weights)
    gaussian, moments = (Moments(mean[columns], sd[columns]) for mean, sd in known)
    origin, scale, weights = tally.units.origin[columns], tally.units.scale[columns], given.weights
    means, variances = (given.values - origin) / scale, given.variances / scale**2
    squares, sds = means**2, np.sqrt(variances)
    powers = means, squares + variances, means * (squares + 3 * variances)
    raw = weights @ np.array([*powers, squares * (squares + 6 * variances) + 3 * variances**2])
    centre, width, own_skew, own_fourth = _shape(raw)
    mean, sd, skew, fourth = _shape(raw + tally.excess[2:, columns])
    whole = raw[:2] + tally.excess[:2, columns]  # with nothing clipped

    # The map u + c (u^2 - 1 - u E u^3) changes the third moment, and to first order no lower one.
    spare, gain = np.maximum(own_fourth - 1 - own_skew**2, 0.5), skew - own_skew
    curve = gain / (3 * spare)
    scores = (mixture_quantiles(means, sds, weights, probabilities) - centre) / width
    scores += curve * (scores**2 - 1 - own_skew * scores)
    values = moments.mean + moments.sd * scores / np.sqrt(1 + curve**2 * spare)

    first, second, third = tally.terms(slice(2, 5), columns)
    of_third = tally.standard_error(third - 3 * mean * second + 3 * (mean**2 - sd**2) * first)
    noises = limit.QUANTILE_STANDARD_ERRORS * BY_SKEW * of_third / sd**3
    misfit = BY_KURTOSIS * np.abs(fourth - own_fourth - 4 / 3 * gain * (skew + own_skew))
    misfit += BY_SQUARED_SKEW * gain**2 + BY_WIDTH * np.abs(np.log(sd / width))
    misfit += TAIL_SCORE * np.abs(np.sqrt(whole[1] - whole[0] ** 2) / sd - 1)
    errors = np.nan_to_num(np.hypot(noises, misfit), nan=np.inf)

    # The mixture's few points miss the moments by a little, of which moving them mends a part.
    true_centre, true_width = (gaussian.mean - origin) / scale, gaussian.sd / scale
    missed = np.abs(centre - true_centre) + TAIL_SCORE * np.abs(width - true_width)
    missed *= limit.UNMENDED_SHARE * scale / moments.sd
    rough = np.flatnonzero((errors > limit.TRUSTED_ERROR) & np.isin(columns, tally.units.kept))
    failing = np.hypot(errors, missed) > limit.TRUSTED_QUANTILE_ERROR
    if len(rough):
        asked = np.r_[probabilities, LEVELS]
        levels = mixture_quantiles(means[:, rough], sds[:, rough], weights, asked)
        levels = true_centre[rough] + (true_width / width)[rough] * (levels - centre[rough])
        useful = (weights @ variances > SLIGHT * (moments.sd / scale) ** 2)[rough]
        drawn, noise = _from_draws(tally, columns[rough], asked, np.where(useful, levels, np.nan))
        noise *= (scale / moments.sd)[rough]
        better = (noise < errors[rough]) | failing[rough]
        rough, drawn = rough[better], drawn[: len(probabilities), better]
        values[:, rough] = origin[rough] + scale[rough] * drawn
        errors[rough] = noises[rough] = noise[better]
    errors = np.hypot(errors, missed)
    return Quantiles(np.where(moments.varying, values, moments.mean), errors, noises)


def _from_draws(tally: Tally, columns: Array, asked: Array, levels: Array) -> tuple[Array, Array]:
    """Quantiles, and the noise of the promised ones. `levels` are the twins' quantiles, or NaN."""
    places = np.searchsorted(tally.units.kept, columns)
    draws, twins = (part[..., places] for part in (tally.rows.draws, tally.rows.twins))
    rows, each, _ = draws.shape
    weights = np.repeat(tally.weights[:rows] / tally.weights[:rows].sum() / each, each)
    flat_draws, flat_twins = (part.reshape(rows * each, -1).T.copy() for part in (draws, twins))
    found, plain = np.empty(levels.shape), np.isnan(levels).any(axis=0)
    if plain.any():
        found[:, plain] = weighted.quantiles(Sample(flat_draws[plain].T, weights), asked)
    found[:, ~plain] = read_off(flat_draws[~plain], flat_twins[~plain], weights, levels[:, ~plain])
    noises = []
    for below, at, above in -np.arange(len(LEVELS), 0, -1).reshape(2, 3):
        astray = (draws < found[at]).mean(axis=1) - (twins < levels[at]).mean(axis=1)
        noises.append(tally.standard_error(astray) * (found[above] - found[below]) / (2 * STEP))
    return found, limit.QUANTILE_STANDARD_ERRORS * np.max(noises, axis=0)
