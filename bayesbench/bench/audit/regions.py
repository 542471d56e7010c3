"""Where in the parameter space a method is in trouble.

A data set is placed at its posterior medians, and not at the true values: given those, even exact
intervals cover too often or too seldom. A data set with no answer has no place.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.stats import hypergeom, norm

from bayesbench.bench.audit.calibration import FALSE_ALARMS

CUTS = np.arange(1, 10) / 10


@dataclass(frozen=True)
class Region:
    """A side of `cut`, with the trouble's mean there and elsewhere, and the chance of so much."""

    parameter: str
    side: str
    cut: float
    inside: float
    outside: float
    chance: float

    @property
    def is_clear(self) -> bool:
        return self.chance < FALSE_ALARMS


def places(estimates: pd.DataFrame) -> pd.DataFrame:
    """A row for each data set's number, and a column for each scalar that varies between them."""
    centres = estimates.assign(centre=estimates["q50"].fillna(estimates["mean"]))
    wide = centres.pivot(index="number", columns="parameter", values="centre")
    wide = wide[centres["parameter"].unique()].replace([np.inf, -np.inf], np.nan)
    return wide.loc[:, wide.nunique() > 1]


def gathering(places: pd.DataFrame, trouble: pd.Series) -> list[Region]:
    """Where flags gather, by Fisher's exact test."""

    def chance(counts: np.ndarray, sizes: np.ndarray, flags: np.ndarray) -> np.ndarray:
        return hypergeom.sf(counts - 1, len(flags), flags.sum(), sizes)

    return _regions(places, trouble, chance)


def shifting(places: pd.DataFrame, shifts: pd.Series) -> list[Region]:
    """Where the mean of `shifts` is not zero. For an exact method they are standard normal."""

    def chance(sums: np.ndarray, sizes: np.ndarray, values: np.ndarray) -> np.ndarray:
        return 2 * norm.sf(np.abs(sums) / np.sqrt(np.maximum(sizes, 1) * max(values.var(), 1)))

    return _regions(places, shifts, chance)


def _regions(
    places: pd.DataFrame, trouble: pd.Series, chance: Callable[..., np.ndarray]
) -> list[Region]:
    """The best cut of each scalar, the clearest first, with Bonferroni's correction."""
    found = []
    places = places[places.index.isin(trouble.index)]
    places = places.loc[:, places.nunique() > 1]
    tests = 2 * len(CUTS) * places.shape[1]
    for name, column in places.items():
        known = column.dropna()
        centres, values = known.to_numpy(), trouble[known.index].to_numpy(float)
        cuts = np.tile(np.quantile(centres, CUTS), 2)
        sides = np.repeat(["below", "above"], len(CUTS))
        within = (centres < cuts[:, None]) == (sides == "below")[:, None]
        sizes, sums = within.sum(axis=1), within @ values
        k = int(np.argmin(chances := chance(sums, sizes, values)))
        inside = sums[k] / max(sizes[k], 1)
        outside = (values.sum() - sums[k]) / max(len(values) - sizes[k], 1)
        found.append(Region(str(name), str(sides[k]), cuts[k], inside, outside, tests * chances[k]))
    return sorted(found, key=lambda region: region.chance)
