"""A gold standard's estimates, with their Monte Carlo errors and ArviZ's diagnostics."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from arviz_stats.base import array_stats

from bayesbench.bench.records import DIAGNOSTICS, MCSE, QUANTILES, STATISTICS
from bayesbench.bench.reference.scored import Scored
from bayesbench.numerics import Array

LOOSEST_SD = 10


def summarise(values: Array, scored: Scored, particles: bool = False) -> pd.DataFrame:
    """A row for each label of (chain, draw, label) values. NaN where a figure does not exist.

    With `particles`, each chain is a population whose members share one error, such as the weight
    of a mode. No autocorrelation shows that, so the spread between chains is a floor.
    """
    with np.errstate(all="ignore"):
        rows = [
            _row(np.ascontiguousarray(values[..., column]), particles)
            for column in range(values.shape[2])
        ]
    table = pd.DataFrame(rows, scored.labels, [*STATISTICS, *MCSE, *DIAGNOSTICS], dtype=float)
    table.loc[scored.no_moments, ["mean", "sd", "mcse_mean", "mcse_sd"]] = np.nan
    return table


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


def _row(draws: Array, particles: bool) -> dict[str, float]:
    if not np.isfinite(draws).all():
        return {}
    if is_constant(draws):
        return dict.fromkeys(STATISTICS, np.median(draws)) | dict.fromkeys(["sd", *MCSE], 0.0)
    row = {name: float(value) for name, value in _statistics(draws, axis=None).items()}
    # ArviZ takes any range below 1e-15 for a constant, and fourth powers can overflow.
    scale = np.ptp(draws)
    unit = (draws - row["q50"]) / scale
    row |= {
        "rhat": array_stats.rhat(unit),
        "ess_bulk": array_stats.ess(unit),
        "ess_tail": array_stats.ess(unit, method="tail", prob=(0.05, 0.95)),
        "mcse_mean": scale * array_stats.mcse(unit, method="mean"),
        "mcse_sd": scale * array_stats.mcse(unit, method="sd"),
    }
    for name, probability in QUANTILES.items():
        row[f"mcse_{name}"] = scale * array_stats.mcse(unit, method="quantile", prob=probability)
    if particles:
        for name, by_chain in _statistics(draws, axis=1).items():
            row[f"mcse_{name}"] = max(row[f"mcse_{name}"], np.sqrt(_variance_of_mean(by_chain)))
        row["ess_bulk"] = min(row["ess_bulk"], _ess_between_chains(draws < row["q50"]))
    return row


def _statistics(draws: Array, axis: int | None) -> dict[str, Array]:
    quantiles = np.quantile(draws, list(QUANTILES.values()), axis=axis)
    figures: list[Any] = [draws.mean(axis=axis), draws.std(axis=axis, ddof=1), *quantiles]
    return dict(zip(STATISTICS, figures, strict=True))


def _variance_of_mean(by_chain: Array) -> float:
    return by_chain.var(ddof=1) / len(by_chain)


def _ess_between_chains(draws: Array) -> float:
    return draws.var() / _variance_of_mean(draws.mean(axis=1))
