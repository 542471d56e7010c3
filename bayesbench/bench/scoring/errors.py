"""How far an approximation's estimates lie from the truth. Scalars are joined by label."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import ndtri

from bayesbench.bench.records import QUANTILES, STATISTICS, Estimates
from bayesbench.bench.scoring.promise import PROMISE, QUANTILE_PROMISE
from bayesbench.bench.scoring.truth import NORMAL_RANGE, Truth


class Errors(NamedTuple):
    """Each is the worst over the scalars. `missing` counts those without an estimate."""

    error: float = np.nan
    mean_error: float = np.nan
    sd_error: float = np.nan
    quantile_error: float = np.nan
    answered_error: float = np.nan
    missing: int | None = None
    worst_parameter: str = ""
    breaks_promise: bool = False


def scalar_errors(truth: Truth, estimates: pd.DataFrame) -> pd.DataFrame:
    """Each statistic's error for each scalar, and `error`, the one that decides.

    NaN where the truth has no value, and infinite where only the estimate has none. The quantiles
    decide for a scalar that a column `withheld` marks.
    """
    truth = truth.withholding(_withheld(estimates))
    true = truth.table[list(STATISTICS)]
    given = estimates.reindex(index=true.index, columns=true.columns)
    errors = ((given - true).abs() / truth.units).fillna(np.inf).where((true / truth.units).notna())
    return errors.assign(error=truth.decisive(errors))


def _withheld(estimates: pd.DataFrame) -> list[str]:
    return list(estimates.index[estimates["withheld"]]) if "withheld" in estimates else []


def worst_errors(truth: Truth, estimates: pd.DataFrame) -> Errors:
    truth = truth.withholding(withheld := _withheld(estimates))
    if not truth.kind:
        return Errors()
    errors = scalar_errors(truth, estimates)
    given = estimates.reindex(index=errors.index, columns=list(STATISTICS))
    missing = truth.decisive((given.isna() & errors[given.columns].notna()).astype(float)) > 0
    quantiles = list(QUANTILES)
    return Errors(
        error=errors["error"].max(),
        mean_error=errors["mean"].max(),
        sd_error=errors["sd"].max(),
        quantile_error=errors[quantiles].max().max()
        if given[quantiles].notna().any(axis=None)
        else np.nan,
        answered_error=errors["error"][~missing].max(),
        missing=int(missing.sum()),
        worst_parameter=str(errors["error"].idxmax()),
        breaks_promise=_breaks_promise(truth, errors, withheld),
    )


def _breaks_promise(truth: Truth, errors: pd.DataFrame, withheld: list[str]) -> bool:
    """Whether an estimate is further off than `trusted` allows, beyond what noise explains."""
    if truth.kind == "uncertified":
        return False
    z = -ndtri(0.0025 / len(errors))
    excess = errors[list(STATISTICS)] - z * truth.uncertainty
    tails = excess.loc[excess.index.isin(withheld), ["q05", "q95"]] / (NORMAL_RANGE / 2)
    moments = excess[["mean", "sd"]]
    return bool((moments > PROMISE).any(axis=None) or (tails > QUANTILE_PROMISE).any(axis=None))


def correlation_error(true: Estimates, given: Estimates) -> float:
    """NaN if either side gives no correlations, and infinite if `given` leaves some out."""
    expected, found = (
        pd.DataFrame(side.correlation, side.correlation_labels, side.correlation_labels, float)
        for side in (true, given)
    )
    expected = expected.drop(index=given.withheld, columns=given.withheld, errors="ignore")
    found = found.reindex_like(expected).to_numpy()
    known = np.triu(expected.notna().to_numpy(bool), 1)
    if np.isnan(found[known]).all():
        return np.nan
    differences = np.abs(found - expected.to_numpy())[known]
    return float(np.where(np.isnan(differences), np.inf, differences).max())
