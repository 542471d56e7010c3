"""Simulation-based calibration (Talts et al., 2018): are the ranks of the true values uniform?"""

import numpy as np
import pandas as pd
from arviz_stats.base import array_stats
from scipy.stats import binomtest, kstest

INTERVALS = {"coverage50": 0.5, "coverage90": 0.9}
# The chance that an exact method fails any of the tests.
FALSE_ALARMS = 0.01
# An error well within the promise moves a probability by this much, and enough data sets see it.
HARMLESS = 0.02
FEWEST_RANKS = 20
COLUMNS = ["parameter", "datasets", *INTERVALS, "largest_gap", "p_value", "miscalibrated"]


def calibration(estimates: pd.DataFrame) -> pd.DataFrame:
    """A row for each scalar, the worst first. `p_value` is corrected for the number of tests."""
    ranked = estimates.dropna(subset="rank").groupby("parameter", sort=False)["rank"]
    rows = [_tested(str(name), r.to_numpy()) for name, r in ranked if len(r) >= FEWEST_RANKS]
    table = pd.DataFrame(rows, columns=COLUMNS[:-1]).astype(dict.fromkeys(COLUMNS[1:-1], float))
    table = table.sort_values("p_value", kind="stable", ignore_index=True)
    table["p_value"] = np.minimum(1, table["p_value"] * len(table) * (1 + len(INTERVALS)))
    table["miscalibrated"] = (table["p_value"] < FALSE_ALARMS) & (table["largest_gap"] > HARMLESS)
    return table.astype({"datasets": int})


def covered(ranks: np.ndarray, probability: float) -> np.ndarray:
    return np.abs(ranks - 0.5) < probability / 2


def _tested(name: str, ranks: np.ndarray) -> list[object]:
    hits = {level: int(covered(ranks, level).sum()) for level in INTERVALS.values()}
    p_values = [binomtest(count, len(ranks), level).pvalue for level, count in hits.items()]
    p_values.append(float(array_stats.uniformity_test(ranks)[0]))
    shares = {level: count / len(ranks) for level, count in hits.items()}
    gaps = [kstest(ranks, "uniform").statistic, *(abs(s - level) for level, s in shares.items())]
    return [name, len(ranks), *shares.values(), max(gaps), min(p_values)]
