"""Where in the parameter space a method is in trouble.

A data set is placed at its posterior medians, and not at the true values: given those, even exact
intervals cover too often or too seldom. A data set with no answer has no place.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.stats import hypergeom

from bayesbench.bench.audit.calibration import FALSE_ALARMS

CUTS = np.arange(1, 10) / 10


@dataclass(frozen=True)
class Region:
    """The side of `cut` on which trouble is the more frequent. `chance` is of so large a gap."""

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


def regions(places: pd.DataFrame, trouble: pd.Series) -> list[Region]:
    """The best cut of each scalar, the clearest first, by Fisher's exact test."""
    found = []
    tests = 2 * len(CUTS) * places.shape[1]
    for name, column in places.items():
        known = column.dropna()
        values, bad = known.to_numpy(), trouble[known.index].to_numpy(bool)
        cuts = np.tile(np.quantile(values, CUTS), 2)
        sides = np.repeat(["below", "above"], len(CUTS))
        within = (values < cuts[:, None]) == (sides == "below")[:, None]
        sizes, counts = within.sum(axis=1), (within & bad).sum(axis=1)
        chances = hypergeom.sf(counts - 1, len(bad), bad.sum(), sizes)
        k = int(np.argmin(chances))
        inside = counts[k] / max(sizes[k], 1)
        outside = (bad.sum() - counts[k]) / max(len(bad) - sizes[k], 1)
        found.append(Region(str(name), str(sides[k]), cuts[k], inside, outside, tests * chances[k]))
    return sorted(found, key=lambda region: region.chance)
