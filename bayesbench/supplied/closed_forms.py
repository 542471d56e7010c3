"""Distributions whose parameters vary by row, and the mixtures of their rows."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy

from bayesbench.numerics import Array, product
from bayesbench.numerics.elliptical import log_normal
from bayesbench.numerics.weighted import Moments

# PyMC's parameters as SciPy's arguments, by the name of the random variable's Op.
SCALAR_FAMILIES: dict[str, tuple[str, Callable[..., tuple[Any, ...]]]] = {
    "normal": ("norm", lambda mean, sd: (mean, sd)),
    "t": ("t", lambda dof, centre, scale: (dof, centre, scale)),
    "lognormal": ("lognorm", lambda mean, sd: (sd, 0, np.exp(mean))),
    "gamma": ("gamma", lambda shape, scale: (shape, 0, scale)),
    "invgamma": ("invgamma", lambda shape, scale: (shape, 0, scale)),
    "exponential": ("expon", lambda scale: (0, scale)),
    "beta": ("beta", lambda a, b: (a, b)),
}
JOINT_NORMAL = "multivariate_normal"


@dataclass(frozen=True)
class Independent:
    """Entries that are independent within a row. Each argument is (rows, entries)."""

    family: Any
    arguments: Sequence[Array]

    def moments(self) -> Moments:
        mean, variance = self.family.stats(*self.arguments, moments="mv")
        return Moments(mean, np.sqrt(variance))

    def log_density(self, values: Array) -> Array:
        return self.family.logpdf(values, *self.arguments).sum(axis=1)

    def place(self, cube: Array) -> Array:
        return self.family.ppf(cube, *self.arguments)

    def mean_covariance(self, weights: Array, entries: Array) -> Array:
        return np.equal.outer(entries, entries) * (weights @ self.moments().sd[:, entries] ** 2)

    def mixture_quantiles(self, weights: Array, entries: Array, probabilities: Array) -> Array:
        """(probabilities, entries), for the rows mixed by `weights`."""
        rows = np.flatnonzero(weights > 1e-11)
        wanted, entry = (
            grid.ravel() for grid in np.meshgrid(probabilities, entries, indexing="ij")
        )
        found = np.empty(len(wanted))
        for part in product.batches(len(wanted), max(1, 2**17 // len(rows))):
            arguments = [argument[np.ix_(rows, entry[part])] for argument in self.arguments]
            found[part] = _invert(self.family, arguments, weights[rows], wanted[part])
        return found.reshape(len(probabilities), len(entries))


@dataclass(frozen=True)
class JointNormal(Independent):
    """`arguments` are the margins' means and sds, and `factors` the Cholesky factors."""

    factors: Array

    def log_density(self, values: Array) -> Array:
        standard = np.linalg.solve(self.factors, (values - self.arguments[0])[..., None])[..., 0]
        return log_normal(standard) - np.log(np.einsum("nii->ni", self.factors)).sum(axis=1)

    def place(self, cube: Array) -> Array:
        return self.arguments[0] + np.einsum("nij,nj->ni", self.factors, scipy.special.ndtri(cube))

    def mean_covariance(self, weights: Array, entries: Array) -> Array:
        factors = self.factors[:, entries]
        return np.tensordot(weights, factors @ factors.swapaxes(1, 2), 1)


def closed_form(name: str, parameters: Sequence[Array], size: int) -> Independent:
    """Each parameter has a row for each distribution. Raises LinAlgError for a bad covariance."""
    rows = len(parameters[0])
    if name == JOINT_NORMAL:
        mean, covariance = parameters
        margins = [mean, np.sqrt(np.einsum("nii->ni", covariance))]
        return JointNormal(scipy.stats.norm, margins, np.linalg.cholesky(covariance))
    family, convert = SCALAR_FAMILIES[name]
    arguments = convert(*(parameter.reshape(rows, -1) for parameter in parameters))
    return Independent(
        getattr(scipy.stats, family), [np.broadcast_to(given, (rows, size)) for given in arguments]
    )


def mix(weights: Array, given: Moments) -> Moments:
    """The laws of total expectation and total variance."""
    with np.errstate(invalid="ignore", over="ignore"):
        mean = weights @ given.mean
        return Moments(mean, np.sqrt(weights @ (given.sd**2 + (given.mean - mean) ** 2)))


def _invert(family: Any, arguments: Sequence[Array], weights: Array, wanted: Array) -> Array:
    """Newton's method on each column's mixed CDF, kept within the bracket found so far."""
    heaviest = [argument[np.argmax(weights)] for argument in arguments]
    values, (low, high) = family.ppf(wanted, *heaviest), family.support(*heaviest)
    stride = family.ppf(0.9, *heaviest) - family.ppf(0.1, *heaviest)
    active = np.arange(len(wanted))
    with np.errstate(all="ignore"):
        for attempt in range(200):
            here, given = values[active], [argument[:, active] for argument in arguments]
            excess = weights @ family.cdf(here, *given) / weights.sum() - wanted[active]
            low[active] = below = np.where(excess < 0, here, low[active])
            high[active] = above = np.where(excess > 0, here, high[active])
            reach = stride[active] * 2.0**attempt
            newton = here - np.clip(excess / (weights @ family.pdf(here, *given)), -reach, reach)
            inside = (below <= newton) & (newton <= above)
            values[active] = np.where(inside, newton, (below + above) / 2)
            # The last step squares the error, so this leaves about ten digits.
            close = np.abs(excess) < 1e-5 * np.minimum(wanted[active], 1 - wanted[active])
            if not len(active := active[~(close & inside) & np.isfinite(excess)]):
                break
    values[active] = np.nan
    return values
