"""What a case is scored against: its exact answer, completed by its gold standard."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.optimize import brentq
from scipy.special import erf, ndtri

from bayesbench.bench.records import MCSE, QUANTILES, STATISTICS
from bayesbench.verdict.thresholds import NEARLY_CERTAIN

COLUMNS = [*STATISTICS, *MCSE]
# A perfect method's error is below the noise this often.
NOISE_PROBABILITY = 0.9
NORMAL_RANGE = float(ndtri(0.95) - ndtri(0.05))


@dataclass(frozen=True, eq=False)
class Truth:
    """`table` has a row for each scalar that varies. An exact figure's Monte Carlo error is 0.

    `kind` is "exact" if every figure behind `error` is, "mcmc" if a certified gold standard gave
    some, "uncertified" if another did, and empty if there is nothing to score against.
    """

    kind: str
    table: pd.DataFrame

    @cached_property
    def has_moments(self) -> pd.Series:
        return self.table["sd"].notna()

    @cached_property
    def units(self) -> pd.DataFrame:
        """What a difference in each statistic is divided by."""
        table = self.table
        robust = (table["q95"] - table["q05"]) / NORMAL_RANGE
        robust = robust.where(robust > 0, table["sd"])
        return pd.DataFrame(
            {name: robust if name in QUANTILES else table["sd"] for name in STATISTICS}
        )

    @cached_property
    def uncertainty(self) -> pd.DataFrame:
        """Monte Carlo errors, in the units of the scores."""
        return self.table[list(MCSE)].set_axis(STATISTICS, axis=1) / self.units

    def withholding(self, labels: Sequence[str]) -> "Truth":
        """As if these scalars had no mean or sd, so that their quantiles decide."""
        if not len(labels):
            return self
        table = self.table.copy()
        table.loc[table.index.isin(labels), ["mean", "sd", "mcse_mean", "mcse_sd"]] = np.nan
        return _scorable(table, certified=self.kind != "uncertified")

    def decisive(self, figures: pd.DataFrame) -> pd.Series:
        """Each scalar's worst figure: of its mean and sd, or of its quantiles if it has neither."""
        of_moments = figures[["mean", "sd"]].max(axis=1)
        return of_moments.where(self.has_moments, figures[list(QUANTILES)].max(axis=1))

    def noise(self, probability: float = NOISE_PROBABILITY) -> float:
        """The worst error of a perfect method, at this point of its distribution.

        It is taken over the means; over the sd where only that was sampled; and over the quantiles
        where there are no moments. Scalars count as independent, which errs on the high side.
        """
        if not self.kind:
            return np.nan
        sizes = self.uncertainty["mean"].where(
            lambda size: size > 0, self.decisive(self.uncertainty)
        )
        return _worst_of(sizes.to_numpy(), probability)

    def error_noise(self) -> float:
        """As `noise`, over every figure behind `error`. NUTS often knows sds worse than means."""
        if not self.kind:
            return np.nan
        moments = self.uncertainty.loc[self.has_moments, ["mean", "sd"]]
        quantiles = self.uncertainty.loc[~self.has_moments, list(QUANTILES)]
        return _worst_of(np.append(moments, quantiles), NOISE_PROBABILITY)


def _worst_of(sizes: np.ndarray, probability: float) -> float:
    """A quantile of the largest of independent normal errors with these sds."""
    sizes = sizes[sizes > 0]
    if not len(sizes):
        return 0.0

    def excess(bound: float) -> float:
        return np.prod(erf(bound / (np.sqrt(2) * sizes))) - probability

    return brentq(excess, 0, 10 * sizes.max())


def truth_from(exact: pd.DataFrame, gold: pd.DataFrame, certified: bool) -> Truth:
    """From two tables indexed by label, either of which may be partial or empty."""
    exact = exact.reindex(columns=list(STATISTICS))
    exact[list(MCSE)] = (exact.abs() * 0.0).to_numpy()
    table = exact.combine_first(gold.reindex(columns=COLUMNS))
    labels = gold.index.append(exact.index.difference(gold.index, sort=False))
    table = table.loc[labels, COLUMNS].astype(float)
    # A discrete variable that is all but certain counts as a constant, as it does in the promise.
    certain = (table["q05"] == table["q95"]) & (table["q50"] % 1 == 0)
    table = table[(table["sd"] != 0) & ~(certain & (table["sd"] < NEARLY_CERTAIN))]
    truth = _scorable(table, certified)
    if truth.kind == "exact" and not certified:
        # An exact truth must not borrow even its quantiles from draws that failed.
        return Truth("exact", exact.reindex(truth.table.index))
    return truth


def _scorable(table: pd.DataFrame, certified: bool) -> Truth:
    whole = Truth("mcmc" if certified else "uncertified", table)
    scorable = whole.decisive(table[list(STATISTICS)] / whole.units).notna()
    if not scorable.any():
        return Truth("", table.iloc[:0])
    is_sampled = (whole.decisive(whole.uncertainty) > 0).any()
    return Truth(whole.kind if is_sampled else "exact", table[scorable])


def truth_of(estimates: pd.DataFrame, certified: bool) -> Truth:
    """From one case's rows of the estimates table."""
    exact, gold = (
        estimates[estimates["method"] == method].set_index("parameter")
        for method in ("exact", "reference")
    )
    return truth_from(exact, gold, certified)
