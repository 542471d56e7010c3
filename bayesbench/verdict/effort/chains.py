"""Whether chains have drawn enough: their agreement, their divergences and their errors."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import scipy

from bayesbench.core.density import Density
from bayesbench.core.findings import Check, Finding
from bayesbench.integrate.chains.descent import QUORUM
from bayesbench.integrate.chains.tally import TAIL, Errors, Tally
from bayesbench.numerics import Array
from bayesbench.numerics.weighted import Moments, effective_size
from bayesbench.verdict import thresholds as limit
from bayesbench.verdict.comparison import promised, worst_of


def starts_agree(arrivals: int) -> Finding:
    """If few chains found the bulk by themselves, there may be a better one that none found."""
    if arrivals >= QUORUM:
        return Finding(Check.SEARCH, 0)
    defect = f"Only {arrivals} of the chains found the highest mode, so a higher may be missed."
    return Finding.failed(Check.SEARCH, defect)


@dataclass(frozen=True)
class Precision:
    """What a tally says of each scalar. `quantile_errors` are in the scalar's own units.

    `draws` is what the weighted draws would be worth if they were independent.
    """

    density: Density
    moments: Moments
    quantiles: Array
    errors: Errors
    quantile_errors: Array
    draws: float
    divergent: float
    r_hat_of_tilt: float

    @classmethod
    def of(cls, tally: Tally) -> "Precision":
        at, errors, weights = tally.quantiles(), tally.errors(), tally.points.weights
        with np.errstate(all="ignore"):
            # Exact for an exponential tail, and within 1% for a normal one.
            slopes = (at[[2, -1]] - at[[0, -3]]) / (np.log(4) * TAIL)
            # The quantiles of a count or an indicator move in steps, and have no slope.
            steps = (at == at.round()).all(axis=0) | tally.density.layout.is_whole
            noise = np.where(steps, 0, (slopes * errors.masses).max(axis=0))
        return cls(
            tally.density,
            tally.moments(),
            at,
            errors,
            noise,
            tally.count * effective_size(weights) / len(weights),
            tally.divergences / tally.count,
            tally.r_hat_of_tilt(),
        )

    @property
    def among(self) -> Array:
        return promised(self.density, self.moments)

    def weight_of_divergences(self, withheld: Array) -> float:
        """Each stands for a visit that was not made, and slow chains make long visits."""
        error = np.nan_to_num(self.errors.mean[self.among & ~withheld]).max(initial=0)
        return max(1.0, self.draws * float(error) ** 2 / limit.SHORT_VISIT)

    def _of_moments(self, withheld: Array) -> Array:
        errors = np.array([self.errors.mean, self.errors.sd])
        return (
            _bounds(np.where(self.among & ~withheld, errors, 0), limit.MOMENT_MULTIPLES).max(axis=0)
            / limit.PROMISE
        )

    def _of_quantiles(self, withheld: Array) -> Array:
        width = self.quantiles[-2] - self.quantiles[1]
        unit = np.where(withheld, width / 2, self.moments.sd)
        with np.errstate(all="ignore"):
            errors = np.where(
                self.among & (self.quantile_errors != 0), self.quantile_errors / unit, 0
            )
        return _bounds(errors, limit.QUANTILE_MULTIPLES) / limit.QUANTILE_PROMISE

    def shortfalls(self, tolerance: float, withheld: Array) -> Array:
        """How many times the present draws each scalar needs, for `tolerance` and for trust."""
        errors = np.maximum(self.errors.mean, self.errors.sd / limit.SD_OVER_MEAN_ERROR)
        ratios = np.where(self.among & ~withheld, errors / tolerance, 0)
        if tolerance <= limit.TRUSTED_ERROR:
            ratios = np.max([ratios, self._of_moments(withheld), self._of_quantiles(withheld)], 0)
        return np.square(np.nan_to_num(ratios, nan=1e50, posinf=1e50))

    def findings(self, withheld: Array) -> Iterator[Finding]:
        density, among = self.density, self.among
        worst = worst_of(Check.MIXING, density, self.errors.r_hat, among & ~withheld)
        if self.r_hat_of_tilt > worst.size:
            worst = Finding(Check.MIXING, self.r_hat_of_tilt, "the far tails")
        yield replace(worst, how=f"{worst.size:.3g}")
        missed = self.divergent * self.weight_of_divergences(withheld)
        yield Finding(Check.DIVERGENCES, missed, how=f"{self.divergent:.2%}")
        sizes, how = limit.TRUSTED_ERROR * self._of_moments(withheld), "going by the chains"
        yield worst_of(Check.SCATTER, density, sizes, among, how, confine=True)
        sizes = limit.TRUSTED_QUANTILE_ERROR * self._of_quantiles(withheld)
        yield worst_of(Check.QUANTILES, density, sizes, among, confine=True)


def _bounds(errors: Array, multiples: tuple[float, float]) -> Array:
    """What these standard errors all stay within. The k-th largest has k chances to stray."""
    flat, ranks = np.nan_to_num(errors.ravel(), nan=np.inf, posinf=np.inf), np.empty(errors.size)
    ranks[np.argsort(-flat)] = 1 + np.arange(len(flat))
    least, most = multiples
    each = np.minimum(-scipy.special.ndtri(scipy.special.ndtr(-least) / ranks), most)
    return (flat * each).reshape(errors.shape)
