"""A gold standard's estimates, with their Monte Carlo errors and ArviZ's diagnostics."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import pandas as pd
from arviz_stats.base import array_stats

from bayesbench.bench.records import DIAGNOSTICS, MCSE, QUANTILES, STATISTICS
from bayesbench.bench.reference.scored import Scored
from bayesbench.numerics import Array

LOOSEST_SD = 10

type Row = dict[str, float]


def estimate(values: Array, scored: Scored, particles: bool = False) -> pd.DataFrame:
    """A row for each label of (chain, draw, label) values. NaN where a figure does not exist.

    With `particles`, each chain is a population whose members share one error, such as the weight
    of a mode. No autocorrelation shows that, so the spread between chains is a floor.
    """
    table = pd.DataFrame(
        _rows(_estimates, values, particles), scored.labels, [*STATISTICS, *MCSE], dtype=float
    )
    table.loc[scored.no_moments, ["mean", "sd", "mcse_mean", "mcse_sd"]] = np.nan
    return table


def diagnose(values: Array, scored: Scored, particles: bool = False) -> pd.DataFrame:
    """R-hat and the ESS, likewise. They are all that an attempt which is not kept needs."""
    rows = _rows(_diagnostics, values, particles)
    return pd.DataFrame(rows, scored.labels, list(DIAGNOSTICS), dtype=float)


def _rows(row: Callable[[Array, bool], Row], values: Array, particles: bool) -> list[Row]:
    columns = map(np.ascontiguousarray, np.moveaxis(values, 2, 0))
    with np.errstate(all="ignore"):
        return [row(draws, particles) if np.isfinite(draws).all() else {} for draws in columns]


def correlations(values: Array, summary: pd.DataFrame, labels: list[str]) -> pd.DataFrame:
    """Between the scalars with these labels. NaN for one that is constant."""
    columns = summary.index.get_indexer(labels)
    rows = values[..., columns].reshape(values.shape[0] * values.shape[1], len(columns))
    with np.errstate(all="ignore"):
        matrix = np.corrcoef(rows.T)
    varies = summary["sd"].to_numpy()[columns] > 0
    return pd.DataFrame(np.where(varies[:, None] & varies, matrix, np.nan), labels, labels)


def caveats(summary: pd.DataFrame) -> Iterator[str]:
    """What a certificate, which looks at ranks alone, cannot show."""
    if len(undefined := summary.index[summary["q50"].isna()]):
        yield f"Scalars with draws that are not finite, such as {undefined[0]}, are not scored."
    # In units of a Gaussian's error at the same ESS, so that a short run is not taken for a tail.
    looseness = summary["mcse_sd"] / summary["sd"] * np.sqrt(2 * summary["ess_bulk"])
    if (looseness > LOOSEST_SD).any():
        yield (
            f"A few draws decide the sd of {looseness.idxmax()}. "
            "If it does not exist, list it in NO_MOMENTS."
        )


def is_constant(draws: Array) -> bool:
    """Whether the draws differ by rounding error at most."""
    size = np.abs(draws).max()
    if np.ptp(draws) <= 1e-14 * size:
        return True
    # What should be zero, such as the total of a ZeroSumNormal, is a few multiples of an ulp.
    return bool(size < 1e-11 and len(np.unique(draws)) < draws.size / 10)


def _in_unit_range(draws: Array) -> Array:
    """ArviZ takes any range below 1e-15 for a constant, and fourth powers can overflow."""
    return (draws - np.median(draws)) / np.ptp(draws)


def _estimates(draws: Array, particles: bool) -> Row:
    if is_constant(draws):
        return dict.fromkeys(STATISTICS, np.median(draws)) | dict.fromkeys(["sd", *MCSE], 0.0)
    row = {name: float(value) for name, value in _statistics(draws, axis=None).items()}
    unit, scale = _in_unit_range(draws), np.ptp(draws)
    for name in ("mean", "sd"):
        row[f"mcse_{name}"] = scale * array_stats.mcse(unit, method=name)
    for name, probability in QUANTILES.items():
        row[f"mcse_{name}"] = scale * array_stats.mcse(unit, method="quantile", prob=probability)
    if particles:
        for name, by_chain in _statistics(draws, axis=1).items():
            row[f"mcse_{name}"] = max(row[f"mcse_{name}"], np.sqrt(_variance_of_mean(by_chain)))
    return row


def _diagnostics(draws: Array, particles: bool) -> Row:
    if is_constant(draws):
        return {}
    unit = _in_unit_range(draws)
    most_ess = _ess_between_chains(unit < 0) if particles else np.inf
    return {
        "rhat": array_stats.rhat(unit),
        "ess_bulk": min(array_stats.ess(unit), most_ess),
        "ess_tail": array_stats.ess(unit, method="tail", prob=(0.05, 0.95)),
    }


def _statistics(draws: Array, axis: int | None) -> dict[str, Array]:
    quantiles = np.quantile(draws, list(QUANTILES.values()), axis=axis)
    figures: list[Any] = [draws.mean(axis=axis), draws.std(axis=axis, ddof=1), *quantiles]
    return dict(zip(STATISTICS, figures, strict=True))


def _variance_of_mean(by_chain: Array) -> float:
    return by_chain.var(ddof=1) / len(by_chain)


def _ess_between_chains(draws: Array) -> float:
    return draws.var() / _variance_of_mean(draws.mean(axis=1))
