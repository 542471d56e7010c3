"""Moments from Laplace integrals of the density times a power or an exponential of a scalar."""

from dataclasses import dataclass

import numpy as np

from bayesbench.core.errors import NotApplicable
from bayesbench.integrate.modes import Mode
from bayesbench.model.target import Target
from bayesbench.numerics import Array, newton, sobol
from bayesbench.numerics.weighted import Moments

MOST_DIMENSIONS, MOST_SCALARS = 60, 400
# The step of the differences of the cumulant function, over the scalar's sd.
TILT = 0.01
# Below this sd over the mean, E[h^2] - E[h]^2 is lost to rounding, and the two forms agree.
LEAST_VARIATION = 3e-3


def require_small(target: Target, scalars: int, advice: str) -> None:
    if target.dim > MOST_DIMENSIONS or scalars > MOST_SCALARS:
        raise NotApplicable(
            f"Each of {scalars:,} scalars needs mode searches in {target.dim:,} dimensions, and "
            f"the limits are {MOST_SCALARS} and {MOST_DIMENSIONS}. {advice}"
        )


@dataclass(frozen=True)
class _Tilted:
    """The densities g (h / origin)^power exp(rate (h - origin)), one for each entry.

    A point's last coordinate is the number of its density, so one ascent climbs them all.
    """

    target: Target
    columns: Array
    origins: Array
    powers: Array
    rates: Array

    def _tilt(self, which: Array, h: Array) -> tuple[Array, Array, Array]:
        """The log of the factor, and its first two derivatives with respect to h."""
        origin, power, rate = self.origins[which], self.powers[which], self.rates[which]
        base, unit = np.where(power == 0, 1, h), np.where(power == 0, 1, origin)
        log_factor = power * np.log(base / unit) + rate * (h - origin)
        return (
            np.where(np.isfinite(log_factor), log_factor, -np.inf),
            power / base + rate,
            -power / base**2,
        )

    def log_density(self, points: Array) -> Array:
        which, points = np.rint(points[:, -1]).astype(int), points[:, :-1]
        h = self.target.scalars(points)[np.arange(len(points)), self.columns[which]]
        return self.target.log_density(points) + self._tilt(which, h)[0]

    def derivatives(self, points: Array) -> tuple[Array, Array, Array]:
        from bayesbench.model.scalar_derivatives import scalar_derivatives

        which, points = np.rint(points[:, -1]).astype(int), points[:, :-1]
        values, gradients, hessians = self.target.derivatives(points)
        h, slopes, curvatures = scalar_derivatives(self.target, points, self.columns[which])
        log_factor, first, second = self._tilt(which, h)
        gradients = gradients + first[:, None] * slopes
        hessians = hessians + first[:, None, None] * curvatures
        hessians += np.einsum("n,ni,nj->nij", second, slopes, slopes)
        hessians = np.pad(hessians, ((0, 0), (0, 1), (0, 1)))
        hessians[:, -1, -1] = -1
        return values + log_factor, np.pad(gradients, ((0, 0), (0, 1))), hessians

    def log_integrals(self, mode: Mode) -> Array:
        """Laplace's, over that of g. NaN where there is no smooth peak."""
        count = len(self.columns)
        starts = np.column_stack([np.tile(mode.frame.centre, (count, 1)), np.arange(count)])
        ascent = newton.ascend(self, starts, 50)
        scale = mode.frame.scale
        eigenvalues = np.linalg.eigvalsh(-scale.T @ ascent.hessians[:, :-1, :-1] @ scale)
        with np.errstate(all="ignore"):
            logs = ascent.values - mode.log_density - np.log(eigenvalues).sum(axis=1) / 2
        return np.where(ascent.stationary, logs, np.nan)


def laplace_moments(target: Target, mode: Mode, columns: Array, by_ratio: Array) -> Moments:
    """The moments of the given scalars, and NaN for the others.

    Where `by_ratio` allows it and a scalar keeps its sign, they come from the integrals of h g and
    h^2 g. Otherwise they are the derivatives at zero of the log integral of exp(t h) g.
    """
    standard = sobol.normal(256, target.dim, target.context.stream(3))
    nearby = mode.frame.place(np.concatenate([0 * standard[:1], standard, 3 * standard]))
    inside = np.isfinite(target.log_density(nearby))
    values = target.scalars(nearby[inside])[:, columns]
    origins = values[0]
    with np.errstate(all="ignore"):
        low, high = np.quantile(values[: np.count_nonzero(inside[:257])], [0.16, 0.84], axis=0)
        spreads = (high - low) / 2
        constant = np.ptp(values, axis=0) <= 1e-13 * np.abs(origins)
        ratio = by_ratio & (values * origins > 0).all(axis=0)
        ratio &= spreads > LEAST_VARIATION * np.abs(origins)
        # A scalar that is mostly level, such as an indicator, has no Laplace approximation.
        smooth = ~constant & (spreads > 0) & (np.mean(values == origins, axis=0) < 0.1)
        steps = TILT / spreads

    moments = Moments(*np.full((2, target.layout.size), np.nan))
    moments.mean[columns[constant]], moments.sd[columns[constant]] = origins[constant], 0.0
    if smooth.any():
        columns, origins, ratio, steps = (a[smooth] for a in (columns, origins, ratio, steps))
        powers = np.outer([1.0, 2.0], ratio).ravel()
        rates = np.outer([1.0, -1.0], np.where(ratio, 0, steps)).ravel()
        tilted = _Tilted(target, np.tile(columns, 2), np.tile(origins, 2), powers, rates)
        one, two = tilted.log_integrals(mode).reshape(2, -1)
        with np.errstate(all="ignore"):
            means = np.where(ratio, origins * np.exp(one), origins + (one - two) / (2 * steps))
            variances = np.where(ratio, means**2 * np.expm1(two - 2 * one), (one + two) / steps**2)
            moments.mean[columns], moments.sd[columns] = means, np.sqrt(variances)
    return moments
