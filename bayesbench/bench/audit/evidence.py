"""All that an audit found, as tables."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import pandas as pd
from scipy.special import ndtri

from bayesbench.bench.audit import regions
from bayesbench.bench.audit.calibration import calibration
from bayesbench.bench.audit.records import GoldCheck, Trial
from bayesbench.bench.records import STATISTICS

OF_FITS = ["number", "dataset", "answered", "trusted", "cause", "reason", "evaluations", "seconds"]


@dataclass(frozen=True, eq=False)
class Evidence:
    method: str
    simulated: bool
    trials: Sequence[Trial]
    checks: Sequence[GoldCheck]

    @cached_property
    def fits(self) -> pd.DataFrame:
        rows = [[getattr(trial, name) for name in OF_FITS] for trial in self.trials]
        return pd.DataFrame(rows, columns=OF_FITS)

    @cached_property
    def estimates(self) -> pd.DataFrame:
        rows = [
            (t.number, t.dataset, t.trusted, label, *values, t.truth.get(label), t.ranks.get(label))
            for t in self.trials
            for label, *values in zip(
                *(getattr(t.estimates, name) for name in ("labels", *STATISTICS)), strict=True
            )
        ]
        numbers = dict.fromkeys([*STATISTICS, "truth", "rank"], float)
        table = pd.DataFrame(rows, columns=["number", "dataset", "trusted", "parameter", *numbers])
        return table.astype({"trusted": bool, **numbers})

    @cached_property
    def golds(self) -> pd.DataFrame:
        rows = [check.model_dump() for check in self.checks if check.number is not None]
        table = pd.DataFrame(rows, columns=list(GoldCheck.model_fields))
        table = table.astype({"number": int, "certified": bool, "breaks_promise": bool})
        table = table.merge(self.fits[["number", "dataset", "trusted"]], on="number")
        return table.assign(wrongly_trusted=table["trusted"] & table["breaks_promise"])

    @cached_property
    def calibration(self) -> pd.DataFrame:
        return calibration(self.estimates)

    @cached_property
    def calibration_where_trusted(self) -> pd.DataFrame:
        """A verdict depends on the data alone, so choosing by it leaves exact ranks uniform."""
        if self.estimates["trusted"].all():
            return self.calibration
        return calibration(self.estimates[self.estimates["trusted"]])

    @property
    def trusted_share(self) -> float:
        return float(self.fits["trusted"].mean())

    @cached_property
    def places(self) -> pd.DataFrame:
        return regions.places(self.estimates)

    def ranks_of(self, *labels: str) -> pd.Series:
        rows = self.estimates[self.estimates["parameter"].isin(labels)]
        return rows.set_index("number")["rank"].dropna()

    @cached_property
    def shifts(self) -> pd.Series:
        """By data set: how many sds the least well calibrated scalar lies above its true value."""
        return -ndtri(self.ranks_of(*self.calibration["parameter"].head(1)))

    @property
    def misses(self) -> pd.Series:
        """By data set: whether that scalar's 90% interval misses the true value."""
        return self.shifts.abs() > ndtri(0.95)

    @cached_property
    def doubted_regions(self) -> list[regions.Region]:
        return regions.gathering(self.places, ~self.fits.set_index("number")["trusted"])

    @cached_property
    def missed_regions(self) -> list[regions.Region]:
        return regions.gathering(self.places, self.misses)

    @cached_property
    def shifted_regions(self) -> list[regions.Region]:
        return regions.shifting(self.places, self.shifts)
